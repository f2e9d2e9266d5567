"""Runs inside Slicer: several patients in one scene, and the worklist. Each public function is a test."""

import csv
import shutil
from pathlib import Path
from unittest import mock

import hands
import numpy as np
import PIL.Image
import slicer
import walk
from hands import Module, choose, click, text

import RadiomicsViTLib as rv
from RadiomicsViTLib.imaging.reading import write_image

PICTURE_BOX = ((-39, -28, 0), (-67, -56, 0))  # in RAS, around the lesion of each bare picture


def _load(path):
    with hands.not_ours():
        return slicer.util.loadVolume(str(path), {"singleFile": True})


def _rows(manifest):
    with open(manifest, encoding="utf-8") as stream:
        return list(csv.DictReader(stream))


class _Hands:
    """What `walk.Walk` needs of the application."""

    click, type_into = staticmethod(hands.click), staticmethod(hands.type_into)

    def __init__(self, module, folder):
        self.module, self.folder, self.pause = module, Path(folder), module.pause

    def choose(self, control, item):
        """The panel may not take a node that is chosen."""
        if isinstance(item, str):
            choose(control, item)
        else:
            control.setCurrentNode(item)

    def visible_views(self):
        views = slicer.util.getNodesByClass("vtkMRMLSliceNode")
        return [view.GetLayoutName() for view in views if view.IsViewVisibleInLayout()]

    def load(self, image, name):
        if image.geometry.is_2d:
            PIL.Image.fromarray(image.array[0]).save(file := self.folder / f"{name}.png")
        else:
            write_image(image, file := self.folder / f"{name}.nrrd")
        return _load(file)

    def stroke(self, right, up):
        brush = self.module.tool("Paint") if self.tool() != "Paint" else self.module.panel.outline.editor.activeEffect()
        for name, value in (("BrushSphere", 1), ("BrushDiameterIsRelative", 0), ("BrushAbsoluteDiameter", 14)):
            brush.setCommonParameter(name, value)
        view = slicer.app.layoutManager().sliceWidget("Red").mrmlSliceNode()
        centre = slicer.util.arrayFromVTKMatrix(view.GetSliceToRAS())[:3, 3]
        hands.stroke(centre, centre + np.array([right, up, 0]))

    def undo(self):
        slicer.util.findChild(self.module.panel.outline.ui.toolRow, "UndoButton").click()

    def tool(self):
        effect = self.module.panel.outline.editor and self.module.panel.outline.editor.activeEffect()
        return effect.name if effect else ""

    def delete(self, node):
        slicer.mrmlScene.RemoveNode(node)

    def close_scene(self):
        with hands.not_ours():  # Slicer logs an error as it closes any scene with two segmentations
            slicer.mrmlScene.Clear()


def on_a_random_walk_all_that_is_shown_is_the_patients_in_view(folder, seeds=(0, 1)):
    module = Module()
    for seed in seeds:
        walker = walk.Walk(module.panel, _Hands(module, folder), seed)
        walker.take(60)
        assert walker.results_checked >= 3
        walker.close_the_scene()


def an_outline_that_is_drawn_on_one_sequence_is_measured_on_the_other(folder):
    module = Module()
    t1c = _load(Path(folder, "scan.nii.gz"))
    module.pause()
    hands.type_into(module.panel.predict.clinical.controls["age"], "63")
    flair = _load(Path(folder, "flair.nii.gz"))
    module.pause()
    click(module.inputs.samePatientButton)
    choose(module.inputs.volumeSelector, t1c)
    slicer.util.setSliceViewerLayers(background=flair)
    module.pause()
    click(module.inputs.outlineButton)
    threshold = module.tool("Threshold")
    threshold.setParameter("MinimumThreshold", 2000), threshold.setParameter("MaximumThreshold", 9000)
    threshold.self().onApply()
    module.pause()
    expected = rv.predict(Path(folder, "scan.nii.gz"), Path(folder, "parts.nii.gz"), clinical={"age": 63})
    assert text(module.predict.headlineLabel).endswith(expected.sentence)
    assert "flair" in hands.corner() and hands.coloured() > 200


def two_views_stand_side_by_side_and_each_takes_its_own_box(folder):
    module, files = Module(), [Path(folder, "pictures", f"case00{number}.png") for number in (0, 1)]
    first, second = map(_load, files)
    module.pause()
    choose(module.inputs.volumeSelector, first)
    choose(module.predict.modelBox, "breast-cem-malignancy")
    choose(module.panel.predict.views.rows[""].volume, second)
    click(module.inputs.outlineButton)
    module.tool("Box")
    for view, name in (("Red", "case000"), ("Yellow", "case001")):
        hands.stroke(*PICTURE_BOX, view)
        module.pause()
        assert name in hands.corner(view)
    outlines = [module.inputs.maskSelector.currentNode(), module.panel.predict.views.rows[""].mask.currentNode()]
    assert all(walk.voxels_of(*pair).sum() > 300 for pair in zip(outlines, (first, second), strict=True))
    assert "%" in text(module.predict.headlineLabel) and min(map(hands.coloured, ("Red", "Yellow"))) > 100


def the_panel_keeps_its_width_and_every_tool_fits_a_small_screen(folder):
    module = Module()
    _load(Path(folder, "scan.nii.gz"))
    module.pause()
    # The Data Probe is still as tall as an earlier test's mouse has made it, by resting on an outline.
    slicer.util.getNode("Crosshair").SetCursorPositionInvalid()
    slicer.modules.DataProbeInstance.infoWidget.displayableManagerInfo.hide()
    slicer.modules.sequences.setToolBarVisible(False)  # an earlier test's series has brought it out
    module.pause()
    views = slicer.app.layoutManager().viewport()
    width = views.width
    click(module.inputs.outlineButton)
    for name in module.panel.outline.editor.effectNameOrder():
        module.panel.outline.editor.setActiveEffectByName(name)
        module.pause()
        options = slicer.util.findChild(module.panel.outline.widget, "OptionsGroupBox")
        needed = min(options.sizeHint.height(), options.height)  # it may have been given room to spare
        assert options.visibleRegion().boundingRect().height() >= needed, name
        assert options.minimumSizeHint.width() <= options.width, name
        assert abs(views.width - width) <= 20, name  # a scroll bar may come


def next_saves_what_fill_between_slices_shows(folder):
    (cohort := Path(folder, "sparse")).mkdir()
    shutil.copy(Path(folder, "scan.nii.gz"), cohort)
    (cohort / "m.csv").write_text("patient_id,lesion_id,image\nA,1,scan.nii.gz\nA,2,scan.nii.gz\n")
    module = Module()
    module.logic.openWorklist(cohort / "m.csv")
    module.tab("Cohort")
    click(module.cases.drawButton)
    module.tool("Paint").setCommonParameter("BrushSphere", 0)
    for offset in (-4, 4):
        slicer.app.layoutManager().sliceWidget("Red").sliceLogic().SetSliceOffset(offset)
        hands.stroke((-18, 5, offset), (-18, 15, offset))
    module.tool("Fill between slices").self().onPreview()
    click(module.cases.nextButton)
    saved = rv.read_image(cohort / _rows(cohort / "m.csv")[0]["mask"]).array
    assert saved.any(axis=(1, 2)).sum() == 9 and len(slicer.util.getNodesByClass("vtkMRMLSegmentationNode")) == 1
    module.logic.closeCase()


def a_cases_sequences_share_an_outline_and_nothing_is_squeezed_by_a_message(folder):
    (cohort := Path(folder, "sequences")).mkdir()
    rows = [f"{patient},{view},../{view}.nii.gz" for patient in "AB" for view in ("scan", "flair")]
    (cohort / "m.csv").write_text("\n".join(["patient_id,view,image", *rows]))
    module = Module()
    module.logic.openWorklist(cohort / "m.csv")
    module.tab("Cohort")
    click(module.cases.drawButton)
    module.tool("Paint")
    hands.stroke((-18, 5, 0.5), (-18, 25, 0.5), "Yellow")
    (lock := cohort / "~$m.csv").touch()
    click(module.cases.nextButton)
    module.pause()
    for widget in (module.panel.outline.ui.toolRow, module.panel.outline.ui.optionsSlot, module.cases.caseTable):
        assert widget.height >= widget.minimumSizeHint.height(), widget.name
    assert module.cases.discardButton.visible and not module.cut_off() and "A flair" in hands.corner("Yellow")
    lock.unlink()
    click(module.cases.nextButton)
    assert [row["mask"] for row in _rows(cohort / "m.csv")] == ["outlines/A_mask.nrrd"] * 2 + [""] * 2
    module.logic.closeCase()


def a_refused_run_says_why_where_a_small_screen_shows_it(folder):
    (manifest := Path(folder, "unread.csv")).write_text("patient_id,image\nA,scan.nii.gz\n")
    module = Module()
    module.logic.openWorklist(manifest)
    module.tab("Cohort")
    module.pause()
    with mock.patch("slicer.util.confirmOkCancelDisplay", return_value=False):
        click(module.cohort.runButton)
    module.pause()
    assert hands.in_sight(module.cohort.messageLabel) and hands.in_sight(module.cohort.runButton)


def _finish(module, button):
    click(button)
    hands.wait_until(lambda: module.panel.cohort.job is None, 900)
    module.pause()
    assert not text(module.cohort.messageLabel), module.cohort.logText.plainText


def _outline_and_go_on(module, count):
    for _case in range(count):
        hands.stroke(*PICTURE_BOX)
        assert not hands.legends() and hands.in_sight(module.panel.outline.ui.optionsSlot)
        click(module.cases.nextButton)


def _before_the_restart(folder):
    hands.use_home(folder)
    module, files = Module(), mock.Mock()
    files.getExistingDirectory.return_value = str(Path(folder, "pictures"))
    files.getOpenFileName.return_value = str(Path(folder, "diagnoses.csv"))
    module.tab("Cohort")
    with mock.patch("qt.QFileDialog", files):
        _finish(module, module.cohort.draftButton)
    assert "malignant" not in module.cohort.logText.plainText
    click(module.cases.drawButton)
    _outline_and_go_on(module, 7)
    choose(module.cases.statusBox, "Excluded: poor image quality")
    click(module.cases.nextButton)
    hands.stroke(*PICTURE_BOX)  # and Slicer is closed


def _after_the_restart(folder):
    """It downloads the libraries for studies, into a home folder of its own."""
    hands.use_home(folder)
    module = Module()
    ui, cases = module.cohort, module.cases
    module.tab("Cohort")
    click(cases.drawButton)
    assert cases.caseLabel.text == "case008 (9/20)" and walk.voxels_of(*module.logic.caseImages()[0][::-1]).any()
    click(cases.nextButton)
    _outline_and_go_on(module, 11)
    choose(ui.taskBox, "Train and validate a classical model")
    assert hands.in_sight(ui.outcomeBox)
    choose(ui.outcomeBox, "diagnosis")
    ui.recipeBox.setEditText(str(Path(folder, "quick.json")))
    module.pause()
    with (
        mock.patch("qt.QDesktopServices") as browser,
        mock.patch("slicer.util.confirmOkCancelDisplay", return_value=True),
    ):
        _finish(module, ui.runButton)
    report = Path(browser.openUrl.call_args.args[0].toLocalFile()).read_text("utf-8")
    assert "19 patients" in text(ui.summaryLabel) and "poor image quality" in report
    assert hands.plotted().startswith("ROC")
    assert hands.in_sight(ui.manuscriptButton) and not ui.summaryLabel.visibleRegion().isEmpty()
    cases.caseTable.horizontalHeader().sectionClicked(4)
    module.pause()
    cases.caseTable.selectRow(0)
    module.pause()
    assert "case006" in hands.corner() and cases.caseTable.item(0, 2).text() == "malignant"

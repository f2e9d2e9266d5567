"""The volume and the segments, which the Predict and Features tabs share."""

from dataclasses import replace
from typing import Any

import slicer
from slicer.i18n import tr as _

from RadiomicsViTLib.errors import RadiomicsViTError

from .. import state
from ..case import RESULT_ATTRIBUTE, Case, attempt
from ..logic import RadiomicsViTLogic
from ..masks import drawnOn, segmentNames
from ..predicting import chooseCases
from ..volumes import Node, isPicture, isSeries, volumeGrid
from .controls import changeSignal, say, setChoices, setTicks, setValue, ticks, valueOf
from .panel import Panel

# Not currentNodeChanged: a selector also sends that when it moves on by itself, as after its node is deleted.
NODE_CHOSEN = "nodeActivated(vtkMRMLNode*)"


class InputsPanel(Panel):
    """`blocker` says why nothing can be run on the inputs, or is empty. `several` segments may be ticked."""

    def __init__(self, logic: RadiomicsViTLogic) -> None:
        super().__init__(logic)
        ui = self.ui
        self.blocker, self.several = "", False
        self._labels: tuple[object, dict[str, str] | RadiomicsViTError] = (None, {})
        self._fields = {"frame": ui.frameEdit, "pixelSize": ui.pixelSizeBox, "plane": ui.planeBox}
        self._fields["combine"] = ui.combineBox
        planes = {"axial": _("Axial"), "coronal": _("Coronal"), "sagittal": _("Sagittal"), "stored": _("As stored")}
        setChoices(ui.planeBox, {"": _("As the model or the settings ask"), **planes})
        setChoices(ui.combineBox, {"": _("Choose..."), "merged": _("Merged into one"), "each": _("Each in turn")})
        for selector, chosen in ((ui.volumeSelector, self._chooseVolume), (ui.maskSelector, self._chooseMask)):
            selector.setMRMLScene(slicer.mrmlScene)
            selector.connect(NODE_CHOSEN, self.slot(chosen))
        for control in self._fields.values():
            self.on(changeSignal(control), self._storeFields)
        self.on(ui.segmentList.itemChanged, lambda: self._change(segmentIDs=ticks(ui.segmentList)))
        self.on(ui.exampleButton.clicked, self._loadExample)

    def show(self) -> None:
        ui, case = self.ui, state.readCases()[0]
        ui.volumeSelector.setCurrentNode(case.volumeNode)
        ui.maskSelector.setCurrentNode(case.maskNode)
        for field, control in self._fields.items():
            setValue(control, getattr(case, field))
        found = self._segmentNames(case.maskNode)
        names = {} if isinstance(found, RadiomicsViTError) else found
        setTicks(ui.segmentList, names, case.segmentIDs)
        chosen = ticks(ui.segmentList)
        if names and case.segmentIDs is not None and set(chosen) != set(case.segmentIDs):
            self._change(segmentIDs=chosen)  # a ticked segment has been deleted

        self.several = len(chosen) > 1
        loaded = case.volumeNode is not None and not isinstance(attempt(volumeGrid, case.volumeNode), RadiomicsViTError)
        for name, visible in (
            ("frameEdit", bool(case.frame) or (loaded and isSeries(case.volumeNode))),
            ("pixelSizeBox", bool(case.pixelSize) or (loaded and isPicture(case.volumeNode))),
            ("planeBox", loaded and not volumeGrid(case.volumeNode).is_2d),
            ("segmentList", bool(names)),
            ("combineBox", self.several),
        ):
            getattr(ui, name).visible = getattr(ui, f"{name}Label").visible = visible
        foreign = case.volumeNode is not None and drawnOn(case.maskNode) not in (None, case.volumeNode)
        caution = _("The segmentation was drawn on another volume. Check that both are of the same patient.")
        say(ui.foreignMaskLabel, caution if foreign else "")
        self.blocker = str(attempt(_check, case, found, chosen) or "")

    def chooseObviousInputs(self) -> None:
        """If nothing is chosen and the scene has just one scan or one segmentation, choose it."""
        with self.reporting():
            case = state.readCases()[0]
            scans = slicer.util.getNodesByClass("vtkMRMLScalarVolumeNode")
            scans = [n for n in scans if not (n.GetAttribute(RESULT_ATTRIBUTE) or n.IsA("vtkMRMLLabelMapVolumeNode"))]
            segmentations = slicer.util.getNodesByClass("vtkMRMLSegmentationNode")
            if case.volumeNode is None and len(scans) == 1:
                self._change(volumeNode=scans[0], frame="", pixelSize=0.0)  # those were the last volume's
            if case.maskNode is None and len(segmentations) == 1:
                self._change(maskNode=segmentations[0])

    def cleanup(self) -> None:
        self.ui.volumeSelector.setMRMLScene(None)
        self.ui.maskSelector.setMRMLScene(None)

    def _chooseVolume(self) -> None:
        case = state.readCases()[0]
        if (volumeNode := self.ui.volumeSelector.currentNode()) is case.volumeNode:
            return
        own = [node for node in slicer.util.getNodesByClass("vtkMRMLSegmentationNode") if drawnOn(node) is volumeNode]
        if volumeNode is not None and len(own) == 1 and own[0] is not case.maskNode:
            case = Case(maskNode=own[0], plane=case.plane, view=case.view)
        # The frame, the pixel size and the other views belonged to the last volume.
        chooseCases([replace(case, volumeNode=volumeNode, frame="", pixelSize=0.0)])

    def _chooseMask(self) -> None:
        if (maskNode := self.ui.maskSelector.currentNode()) is not state.readCases()[0].maskNode:
            self._change(maskNode=maskNode, segmentIDs=None, combine="")

    def _storeFields(self) -> None:
        self._change(**{field: valueOf(control) for field, control in self._fields.items()})

    def _change(self, **changes: Any) -> None:
        first, *others = state.readCases()
        chooseCases([replace(first, **changes), *others])

    def _loadExample(self) -> None:
        with slicer.util.WaitCursor():
            self.logic.loadExample()

    def _segmentNames(self, maskNode: Node) -> dict[str, str] | RadiomicsViTError:
        if maskNode is None:
            return {}
        # Finding a labelmap's values means reading it, so that is done only after it has changed.
        voxels = maskNode.GetImageData() if maskNode.IsA("vtkMRMLVolumeNode") else None
        stamp = voxels and (maskNode.GetID(), maskNode.GetMTime(), voxels.GetMTime())
        if not stamp or stamp != self._labels[0]:
            self._labels = stamp, attempt(segmentNames, maskNode)
        return self._labels[1]


def _check(case: Case, names: dict[str, str] | RadiomicsViTError, chosen: tuple[str, ...]) -> None:
    case.checkNodes()
    volumeGrid(case.volumeNode)
    if isinstance(names, RadiomicsViTError):
        raise names
    if not names:
        raise RadiomicsViTError(_("There is no segment yet. Outline the lesion in Segment Editor."))
    if not chosen:
        raise RadiomicsViTError(_("Tick at least one segment."))

"""A manifest as a list of cases: outlines go in, and nothing else in it changes."""

import collections
import csv
import errno
import io
import os
import random
import shutil

import numpy as np
import openpyxl
import PIL.Image
import pytest
import SimpleITK as sitk

import RadiomicsViTLib as rv
from RadiomicsViTLib.cohort.left_out import Status
from RadiomicsViTLib.imaging.geometry import bounding_box
from RadiomicsViTLib.imaging.regions import load_lesion, load_lesions
from RadiomicsViTLib.worklist.cases import Drawing, Worklist
from RadiomicsViTLib.worklist.outline_files import SavedSegment
from RadiomicsViTLib.worklist.results import read_calibration, read_case_results, read_roc
from Testing.imaging import dicom_writing as dicom

NOISE = np.random.default_rng(0).integers(40, 200, (8, 30, 40), np.uint8)


def block(shape, start=5, size=9):
    inside = np.zeros(shape, bool)
    inside[: 1 if shape[0] == 1 else 4, start : start + size, start + 2 : start + 2 + size] = True
    inside[:, start, start + 2] = False  # so that no turn or flip gives the same
    return inside


def outline(inside, name="Lesion", value=1):
    box = bounding_box(inside)
    return SavedSegment(name, value, box, inside[box])


def draw(worklist, patient, *, start=5, finished=True):
    groups = worklist.open(worklist.find(patient))
    drawn = [block(images[0].grid.shape, start) for images in groups]
    worklist.save(groups, [Drawing([outline(inside)]) for inside in drawn], finished=finished)
    return drawn[0]


def measured(manifest, row=0, **options):
    case = rv.read_manifest(manifest, **options).cases[row]
    lesion = load_lesion(case.image, case.mask, **{**case.options, "plane": "stored"})
    whole = np.zeros(lesion.image.geometry.shape, bool)
    whole[lesion.box] = lesion.mask
    return whole


def write_volume(path, array, origin=(3, -20, 7.5)):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing((0.7, 0.8, 2)), image.SetOrigin(origin), image.SetDirection((0, 1, 0, 1, 0, 0, 0, 0, 1))
    sitk.WriteImage(image, path)


@pytest.fixture
def manifest(tmp_path):
    for number in range(3):
        PIL.Image.fromarray(NOISE[number]).save(tmp_path / f"{number}.png")
    (path := tmp_path / "manifest.csv").write_text("patient_id,image,mask\n007,0.png,\nB,1.png,\nC,2.png,\n")
    return path


def test_work_resumes_from_the_manifest_alone(manifest):
    worklist = Worklist(manifest)
    drawn = draw(worklist, "007")
    draw(worklist, "B", finished=False)
    worklist.set_status(worklist.find("C"), Status.EXCLUDED, reason="poor image quality", note="=Mrs Smith,\nmoved")

    again = Worklist(manifest)
    assert [entry.status for entry in again.entries] == ["done", "to do", "excluded"]
    assert (again.find("C").reason, again.find("C").note) == ("poor image quality", "=Mrs Smith, moved")
    assert ",=" not in manifest.read_text() and '"=' not in manifest.read_text()
    assert np.array_equal(measured(manifest), drawn)
    assert [str(case.set_aside or "") for case in rv.read_manifest(manifest).cases][1:] == [
        "not outlined yet",
        "excluded for poor image quality",
    ]
    groups = again.open(again.find("B"))
    assert [(saved.name, saved.inside.sum()) for saved in groups[0][0].outlines] == [("Lesion", drawn.sum())]
    again.save(groups, [None])
    again.set_status(again.find("C"), Status.TO_DO)
    assert [(entry.status, entry.reason) for entry in again.entries] == [("done", ""), ("done", ""), ("to do", "")]


@pytest.mark.parametrize("seed", range(25))
def test_no_other_byte_of_a_text_manifest_changes(manifest, seed):
    pick = random.Random(seed).choice
    delimiter, end, encoding = pick(",;\t"), pick(["\n", "\r\n"]), pick(["utf-8", "utf-8-sig", "cp1252", "utf-16"])
    notes = ["1.50", '"007"', '"two\r\nlines"', f'"a{delimiter} ""b"""', " Müller ", "", "=A1", '5" disc']
    rows = [["Patient ID", "Note", "Image", "Mask", "outline_status"]]
    rows += [[name, pick(notes), f"{number}.png", "", ""] for number, name in enumerate(["007", "B", '"C"'])]
    title, gap, last = pick(["", f"My cohort{end}"]), pick(["", end]), pick(["", end])

    def content():
        lines = [delimiter.join(row) for row in rows]
        return (title + end.join(lines[:2]) + end + gap + end.join(lines[2:]) + last).encode(encoding)

    manifest.write_bytes(content())
    row = pick([1, 2, 3])
    patient = rows[row][0].strip('"')
    draw(Worklist(manifest, encoding=encoding.removesuffix("-sig")), patient)
    rows[row][3:] = [f"outlines/{patient}_mask.png", "done"]
    assert manifest.read_bytes() == content()


@pytest.mark.parametrize(
    "text",
    [
        "patient_id,image\nA,0.png\nB,1.png",
        "patient_id;image;\r\nA;0.png;\r\nB;1.png;\r\n;;\r\n",
        "patient_id,image\nA,0.png\npatient_id,image\nB,1.png\n",
        '"patient_id"\t"image"\n"1"\t"A"\t"0.png"\n"2"\t"B"\t"1.png"\n',
    ],
)
def test_columns_are_added_to_a_manifest_that_has_none_for_masks(manifest, text):
    manifest.write_text(text, newline="")
    worklist = Worklist(manifest)
    drawn = draw(worklist, "B")
    assert [(entry.patient, entry.status) for entry in worklist.entries] == [("A", "to do"), ("B", "done")]
    assert np.array_equal(measured(manifest, 1), drawn)


def test_a_workbook_keeps_its_cells_and_one_with_formulas_is_refused_before_any_drawing(manifest):
    book, path = openpyxl.Workbook(), manifest.with_suffix(".xlsx")
    for row in (["Study"], ["patient_id", "image", "age"], [7, "0.png", 61.5], ["B", "1.png", None]):
        book.active.append(row)
    book.active["A3"].number_format = "000"
    book.create_sheet("Notes").append(["kept"])
    book.save(path)
    drawn = draw(Worklist(path), "007")
    book = openpyxl.load_workbook(path)
    assert [cell.value for cell in book.active[3]] == [7, "0.png", 61.5, "outlines/007_mask.png", "done"]
    assert book["Notes"]["A1"].value == "kept" and np.array_equal(measured(path), drawn)
    book.active["C4"] = "=C3+1"
    book.save(path)
    with pytest.raises(rv.RadiomicsViTError, match=r"formulas.*CSV"):
        Worklist(path).check_editable()


def test_a_brought_mask_is_never_changed_and_its_copy_keeps_its_labels(tmp_path):
    labels = block(NOISE.shape) * np.uint8(4) + block(NOISE.shape, 18) * np.uint8(2)
    write_volume(tmp_path / "scan.nii.gz", NOISE), write_volume(tmp_path / "seg.nii.gz", labels)
    (manifest := tmp_path / "m.csv").write_text("patient_id,image,mask,label\nA,scan.nii.gz,seg.nii.gz,4\n")
    brought, worklist = (tmp_path / "seg.nii.gz").read_bytes(), Worklist(manifest)
    for size in (6, 7):
        groups = worklist.open(worklist.entries[0])
        assert [shown.name for shown in groups[0][0].outlines] == ["4"]
        worklist.save(groups, [Drawing([outline(block(NOISE.shape, size=size), "4")])])
    assert np.array_equal(measured(manifest), block(NOISE.shape, size=7))
    assert (tmp_path / "seg.nii.gz").read_bytes() == brought and worklist.cells("mask_original") == ["seg.nii.gz"]
    assert len(list((tmp_path / "outlines").iterdir())) == 2  # nor is an earlier outline replaced
    case = worklist.manifest.cases[0]
    assert [lesion.name for lesion in load_lesions(case.image, case.mask)] == ["2", "4"]
    with pytest.raises(rv.RadiomicsViTError, match="'Extra' would not be measured"):
        worklist.save(groups, [Drawing([outline(labels == 4, "4", 4), outline(labels == 2, "Extra")])])


def test_named_segments_keep_their_names_and_may_overlap(tmp_path):
    write_volume(tmp_path / "scan.nrrd", NOISE)
    (manifest := tmp_path / "m.csv").write_text("patient_id,image\nA/1 ü,scan.nrrd\n", "utf-8")
    worklist = Worklist(manifest)
    drawn = [outline(block(NOISE.shape), "Ödem"), outline(block(NOISE.shape, 8), "core", 2)]
    worklist.save(worklist.open(worklist.entries[0]), [Drawing(drawn)])
    ((opened,),) = worklist.open(worklist.entries[0])
    assert worklist.cells("mask") == ["outlines/A_1_ü_mask.seg.nrrd"]
    assert len(opened.outlines) == 2 and all(map(SavedSegment.is_same, drawn, opened.outlines))


def turned_picture(path, orientation):
    (tags := PIL.Image.Exif())[0x0112] = orientation
    PIL.Image.fromarray(NOISE[0]).save(path.with_suffix(".jpg"), exif=tags)
    return path.with_suffix(".jpg").name


def dicom_series(path, slices, **fields):
    dicom.written(path, dicom.series(NOISE[:slices].astype(np.int16), **fields))
    return path.name


def four_dimensional(path):
    sitk.WriteImage(sitk.JoinSeries([sitk.GetImageFromArray(NOISE // gain) for gain in (2, 1)]), f"{path}.nii")
    return f"{path.name}.nii"


UNPLACED = {"ImagePositionPatient": None, "ImageOrientationPatient": None, "SliceThickness": None, "Modality": "MG"}
IMAGES = {
    "a picture with a pixel size": (lambda path: "0.png", ",0.07"),
    "a picture on its side": (lambda path: turned_picture(path, 6), ","),
    "a picture upside down": (lambda path: turned_picture(path, 3), ","),
    "a DICOM series": (lambda path: dicom_series(path, 8), ","),
    "a tilted series": (lambda path: dicom_series(path, 8, step=(0, 0.6, 2.5)), ","),
    "one DICOM slice": (lambda path: dicom_series(path, 1), ","),
    "a mammogram": (lambda path: dicom_series(path, 1, **UNPLACED), ","),
    "a subtraction": (four_dimensional, "1-0,"),
}


@pytest.mark.parametrize("kind", IMAGES)
@pytest.mark.parametrize("name", ["Lesion", "GTV"])
def test_a_run_measures_the_voxels_that_were_drawn_on(manifest, kind, name):
    write, cells = IMAGES[kind]
    manifest.write_text(f"patient_id,image,frame,pixel_size_mm\nA,{write(manifest.parent / 'scan')},{cells}\n")
    worklist = Worklist(manifest)
    groups = worklist.open(worklist.entries[0])
    shown, inside = groups[0][0].image, block(groups[0][0].grid.shape)
    worklist.save(groups, [Drawing([outline(inside, name)])])
    case = rv.read_manifest(manifest).cases[0]
    lesion = load_lesion(case.image, case.mask, **{**case.options, "plane": "stored"})
    assert np.array_equal(lesion.values[lesion.mask], shown.array[inside])
    assert lesion.image.geometry.spacing == shown.geometry.spacing


def test_sequences_on_one_grid_share_an_outline_and_pictures_do_not(manifest):
    folder = manifest.parent
    write_volume(folder / "t1.nrrd", NOISE), write_volume(folder / "flair.nrrd", NOISE)
    write_volume(folder / "adc.nrrd", NOISE, origin=(0, 0, 1))
    rows = ["A,t1,t1.nrrd", "B,CC,0.png", "A,flair,flair.nrrd", "A,adc,adc.nrrd", "B,MLO,1.png"]
    manifest.write_text("\n".join(["patient_id,view,image", *rows]))
    worklist = Worklist(manifest)
    draw(worklist, "A"), draw(worklist, "B")
    names = ["A_mask.nrrd", "B_CC_mask.png", "A_mask.nrrd", "A_adc_mask.nrrd", "B_MLO_mask.png"]
    assert worklist.cells("mask") == [f"outlines/{name}" for name in names]


def test_a_second_reader_starts_from_nothing_and_has_a_column_of_their_own(manifest):
    first = draw(Worklist(manifest), "007")
    reader = Worklist(manifest, mask_column="mask_2")
    assert reader.entries[0].status == "to do" and not reader.open(reader.entries[0])[0][0].outlines
    second = draw(reader, "007", start=7)
    assert np.array_equal(measured(manifest), first)
    assert np.array_equal(measured(manifest, mask_column="mask_2"), second)
    with pytest.raises(rv.RadiomicsViTError, match="first reader"):
        reader.set_status(reader.entries[1], Status.EXCLUDED, reason="other")
    for column in ("image", "patient_id", " "):
        with pytest.raises(rv.RadiomicsViTError, match="does not hold masks"):
            Worklist(manifest, mask_column=column)


def test_what_someone_else_has_changed_since_the_case_was_opened_is_kept(manifest):
    worklist = Worklist(manifest)
    groups = worklist.open(worklist.find("007"))
    manifest.write_text("age,patient_id,image,mask\n50,C,2.png,\n60,B,1.png,\n70,007,0.png,\n")
    worklist.save(groups, [Drawing([outline(block((1, 30, 40)))])])
    assert list(csv.reader(io.StringIO(manifest.read_text())))[1:] == [
        ["50", "C", "2.png", "", ""],
        ["60", "B", "1.png", "", ""],
        ["70", "007", "0.png", "outlines/007_mask.png", "done"],
    ]


def fail_on_call(number, original):
    calls = collections.Counter()

    def call(*arguments):
        calls["made"] += 1
        if calls["made"] == number:
            raise OSError(errno.ENOSPC, "No space left on device")
        return original(*arguments)

    return call


@pytest.mark.parametrize("trouble", ["Excel", "LibreOffice", "no room", "full at the mask", "full at the manifest"])
def test_a_save_that_cannot_be_made_says_why_and_changes_nothing(manifest, monkeypatch, trouble):
    locks = {"Excel": "~$manifest.csv", "LibreOffice": ".~lock.manifest.csv#"}
    if trouble in locks:
        manifest.with_name(locks[trouble]).touch()
    elif trouble == "no room":
        monkeypatch.setattr(shutil, "disk_usage", lambda path, usage=shutil.disk_usage: usage(path)._replace(free=0))
    else:
        monkeypatch.setattr(os, "fsync", fail_on_call(1 if trouble.endswith("mask") else 2, os.fsync))
    before = {file: file.read_bytes() for file in manifest.parent.rglob("*") if file.is_file()}
    with pytest.raises(rv.RadiomicsViTError, match=r"spreadsheet program|disk is full|No space"):
        draw(Worklist(manifest), "B")
    assert {file: file.read_bytes() for file in manifest.parent.rglob("*") if file.is_file()} == before


def test_a_mask_that_cannot_be_read_leaves_the_image_open_for_drawing(manifest):
    manifest.write_text("patient_id,image,mask\nA,0.png,gone.png\n")
    worklist = Worklist(manifest)
    assert "gone.png" in worklist.open(worklist.entries[0])[0][0].mask_problem
    assert np.array_equal(draw(worklist, "A"), measured(manifest))


def test_a_study_counts_the_exclusions_and_its_results_come_back_by_case(tmp_path):
    lines, noise = ["patient_id,image,diagnosis"], np.random.default_rng(1)
    for number in range(24):
        picture = noise.normal(120, 8 + 14 * (number % 2), (30, 40)).clip(0, 255).astype(np.uint8)
        PIL.Image.fromarray(picture).save(tmp_path / f"{number}.png")
        malignant = (number % 2 == 1) != (number == 6)
        lines.append(f"{number:03},{number}.png,{'malignant' if malignant else 'benign'}")
    (manifest := tmp_path / "m.csv").write_text("\n".join(lines))
    worklist = Worklist(manifest)
    for entry in worklist.entries[3:]:
        draw(worklist, entry.patient)
    for entry in worklist.entries[:2]:
        worklist.set_status(entry, Status.EXCLUDED, reason="no visible lesion", note="MARKER")
    recipe = tmp_path / "quick.json"
    recipe.write_text('{"extends": "ridge", "folds": 3, "repeats": 2}')
    findings = rv.run_study(
        rv.read_manifest(manifest), rv.OutcomeSpec(column="diagnosis"), output=tmp_path / "out", recipe=recipe
    )

    report = (tmp_path / "out" / "report.html").read_text("utf-8")
    assert "no visible lesion" in (tmp_path / "out" / "figures-and-tables" / "flow_chart.svg").read_text("utf-8")
    assert "MARKER" not in report
    results, held_out = read_case_results(tmp_path / "out", findings.model.target), findings.to_frame()
    means = held_out.groupby("patient_id")["probability"].mean()
    assert [results[patient, ""].probability for patient in means.index] == pytest.approx(means.tolist())
    assert (
        max(results, key=lambda key: results[key].miss or 0) == ("006", "")
        and results["006", ""].outcome == "malignant"
    )
    assert "no visible lesion" in results["000", ""].flag and "not outlined" in results["002", ""].flag
    (roc,), (calibration,) = read_roc(tmp_path / "out"), read_calibration(tmp_path / "out")
    assert np.trapezoid(roc.y, roc.x) == pytest.approx(findings.auc, abs=0.02) and calibration.low is not None

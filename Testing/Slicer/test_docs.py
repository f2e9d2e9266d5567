"""The Python in the docs, run as it is printed."""

import re
from pathlib import Path

import RadiomicsViTLib as rv
from Testing.Slicer import cohort_files, scenes
from Testing.Slicer.harness.application import REPOSITORY


def snippets(page):
    return re.findall(r"```python\n(.*?)```", (REPOSITORY / "docs" / page).read_text("utf-8"), re.DOTALL)


def quickly(example, folder):
    """`example`, with fewer folds in its study."""
    recipe = cohort_files.write_recipe(folder / "quick.json", cohort_files.QUICK_STUDY)
    return example.replace('outcome="diagnosis"', f'outcome="diagnosis", recipe={recipe!r}')


def test_the_console_examples_run(tmp_path):
    names, one_patient = {}, snippets("slicer-python.md")[0]
    (tmp_path / "home").mkdir()
    exec(one_patient, names)
    assert names["result"].probability == rv.predict(*scenes.phantom(), clinical={"age": 63}).probability
    assert {path.name for path in (tmp_path / "home").iterdir()} == {"prediction.csv", "case.html", "features.csv"}


def test_the_worklist_example_leads_from_bare_pictures_to_the_worst_miss(tmp_path, python_slicer):
    scans, outcomes = cohort_files.write_bare_pictures(tmp_path, 20)
    boxes = {f"case{number:03}": ((-39, -28, 0), (-67, -56, 0)) for number in range(1, 20)}
    names = {"scans": scans, "outcomes": outcomes, "manifest": scans / "manifest.csv", "boxes": boxes}
    exec(quickly(snippets("slicer-python.md")[2], tmp_path), names)
    assert names["worst"].patient == "case006" and names["study"].summary[0].startswith("19 patients")
    assert rv.read_manifest(names["manifest"]).table["outlined_by"].texts == ["", *["box"] * 19]


def test_the_cohort_example_leads_from_a_folder_to_a_model(tmp_path, logic, python_slicer):
    scans, outcomes = cohort_files.write_scans(tmp_path, 20)
    names = {"logic": logic, "scans": scans, "outcomes": outcomes, "manifest": scans / "manifest.csv"}
    exec(quickly(snippets("slicer-python.md")[1], tmp_path), names)
    study, files = names["study"], (scans / "007.nii.gz", scans / "007_mask.nii.gz")
    assert names["result"].probability == rv.predict(*files, model=study.model, clinical={"age": 63}).probability

    recipe = cohort_files.write_recipe(tmp_path / "training.json", cohort_files.QUICK_TRAINING)
    vvit = logic.runCohort("train", names["manifest"], outcome="diagnosis", clinicalColumns="age", recipe=recipe)
    for result in (study, vvit):
        assert Path(result.report).is_file() and len(result.cases) == 20
    assert logic.predict(*logic.loadCohortCase(0), model=vvit.model).probability_range

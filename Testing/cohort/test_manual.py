"""The commands and code of the manual's pages on inputs and cohorts."""

import re
import shlex
from pathlib import Path

import numpy as np
import PIL.Image
import SimpleITK as sitk

from RadiomicsViTLib.cli.main import main
from Testing.cohort.cohorts import read_rows, write_cohort, write_lines
from Testing.imaging.dicom_writing import rectangle, series, structure_set, written
from Testing.imaging.scenes import arrays, saved, volume

DOCS = Path(__file__).parents[2] / "docs"


def run_page(name):
    for language, code in re.findall(r"```(bash|python)\n(.*?)```", (DOCS / name).read_text("utf-8"), re.DOTALL):
        if language == "python":
            exec(code, {})
        for line in code.splitlines() if language == "bash" else ():
            try:
                status = main(shlex.split(line)[1:])
            except SystemExit as exit:
                status = exit.code
            assert status == 0, line


def test_the_page_on_inputs_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(write_cohort(tmp_path, 2).parent)
    values, inside = arrays()
    slices = series(values)
    structure_set(
        written(tmp_path / "ct", slices).with_name("ct_rtstruct.dcm"), slices, {"GTV": [rectangle(3, (2, 9), (2, 9))]}
    )
    saved(sitk.JoinSeries([volume(values), volume(values * 3)]), tmp_path / "dce.nii.gz")
    for array, name in ((values, "us.png"), (inside, "us_mask.png")):
        PIL.Image.fromarray(array[4].astype(np.uint8)).save(name)
    run_page("inputs.md")
    assert [len(read_rows(f"{name}.csv")) for name in ("features", "gtv", "uptake", "us")] == [5, 1, 11, 1]


def test_the_page_on_cohorts_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(write_cohort(tmp_path, 2).parent)
    write_lines(tmp_path / "clinic.csv", "patient_id,age", "000,61", "001,47")
    run_page("cohorts.md")
    assert [row["patient_id"] for row in read_rows("results/predictions.csv")] == ["000", "001"]
    assert (tmp_path / "features.parquet").exists()

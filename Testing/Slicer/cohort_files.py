"""A small synthetic cohort on disk."""

import json

import numpy as np
import SimpleITK as sitk

QUICK_STUDY = {"extends": "ridge", "folds": 3, "repeats": 2}
QUICK_TRAINING = {"training": {"epochs": 2}, "validation": {"folds": 2, "repeats": 1}}


def write_scans(folder, count):
    """`folder`/scans, in which malignant lesions are the rougher ones, and the spreadsheet of their outcomes."""
    (scans := folder / "scans ü").mkdir()
    random, lines = np.random.default_rng(0), ["patient_id;diagnosis;age"]
    z, y, x = np.ogrid[-4:5, -10:11, -10:11]
    for number in range(count):
        malignant, patient = number % 2, f"{number + 7:03}"
        mask = (2 * z) ** 2 + y**2 + x**2 < random.uniform(40, 70)
        image = 500 + 200 * mask + random.normal(0, 40 + 50 * malignant, mask.shape)
        for name, array in ((patient, image.astype(np.int16)), (f"{patient}_mask", mask.astype(np.uint8))):
            sitk.WriteImage(sitk.GetImageFromArray(array), scans / f"{name}.nii.gz")
        lines.append(f"{patient};{'malignant' if malignant else 'benign'};{random.integers(40, 80)},5")
    (folder / "outcomes.csv").write_text("\n".join(lines))
    return scans, folder / "outcomes.csv"


def write_manifest(folder, count):
    scans, outcomes = write_scans(folder, count)
    header, *rows = outcomes.read_text().splitlines()
    lines = [f"{header};image;mask", *(f"{row};{row[:3]}.nii.gz;{row[:3]}_mask.nii.gz" for row in rows)]
    (scans / "manifest.csv").write_text("\n".join(lines))
    return scans / "manifest.csv"


def write_recipe(path, recipe):
    path.write_text(json.dumps(recipe))
    return str(path)

"""Commands on a usual input and on one of ten times the size, to show what grows faster than its job.

    python -m Testing.Benchmarks.tenfold [JOB ...]

The data is synthetic. It needs GNU time and two idle cores. "Silent" is the longest wait between two lines of output.
"""

import itertools
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import SimpleITK as sitk
from PIL import Image

from Testing.features.regions import textured

STUDY = "study table.csv --exclude hospital --progress json -o study"
DIAGNOSIS = f"{STUDY} --outcome diagnosis"
WITH_DATES = "--join clinic.xlsx --start surgery --end death last_visit --event status --event-value dead --survival"


def write_volume(array, path):
    sitk.WriteImage(sitk.GetImageFromArray(array), path)


def scan(folder, times):
    """A lesion of 65,000 voxels in a scan of 2 million, with a normal tissue of label 2. Both grow."""
    side, radius = round(128 * times ** (1 / 3)), round(25 * times ** (1 / 3))
    offsets = np.ogrid[(slice(-side // 2, side // 2),) * 3]
    mask = (sum(offset**2 for offset in offsets) < radius**2).astype(np.uint8)
    write_volume((textured(mask.shape, spread=60) + 300.0 * mask).astype(np.int16), folder / "image.nii.gz")
    mask[5:15, 5:15, 5:15] = 2
    write_volume(mask, folder / "mask.nii.gz")
    middle, low, high = side // 2, side // 2 - radius, side // 2 + radius
    return {"box": f"{middle},{low},{low} {middle},{high},{high}"}


def metastases(folder, times):
    """20 separate lesions of 500 voxels."""
    mask = np.zeros((12 * times, 60, 80), np.uint8)
    for z, y, x in itertools.product(range(1, len(mask), 12), range(2, 60, 15), range(2, 80, 16)):
        mask[z : z + 8, y : y + 8, x : x + 8] = 1
    write_volume(textured(mask.shape).astype(np.int16), folder / "image.nii.gz")
    write_volume(mask, folder / "mask.nii.gz")
    return {}


def picture(folder, times):
    """500 x 500 pixels, with a dark lesion."""
    side = round(500 * times**0.5)
    inside = np.hypot(*np.ogrid[-1 : 1 : side * 1j, -1 : 1 : side * 1j]) < 0.3
    Image.fromarray((textured(inside.shape) / 4 - 70 * inside).clip(0, 255).astype(np.uint8)).save(folder / "image.png")
    Image.fromarray(inside).save(folder / "mask.png")
    low, high = round(0.35 * side), round(0.65 * side)
    return {"box": f"{low},{low} {high},{high}"}


def measurements(folder, times):
    """20 such pictures, each with a box."""
    ids, box = [f"P{number}" for number in range(20 * times)], picture(folder, 1)["box"]
    for name in ids:
        (folder / f"{name}.png").hardlink_to(folder / "image.png")
    rows = pd.DataFrame({"patient_id": ids, "image": [f"{name}.png" for name in ids], "box": box})
    rows.to_csv(folder / "boxes.csv", index=False)
    return {}


def table(folder, patients, features):
    """Features in five correlated families, and a clinical sheet with dates."""
    random = np.random.default_rng(0)
    factors, ids = random.normal(size=(patients, 5)), [f"P{number}" for number in range(patients)]
    values = factors[:, np.arange(features) % 5] + random.normal(size=(patients, features)) * 0.7
    rows = pd.DataFrame(values).add_prefix("original_glcm_F").round(5)
    is_malignant = factors[:, 0] + random.normal(size=patients) > 0
    rows = rows.assign(patient_id=ids, diagnosis=np.where(is_malignant, "malignant", "benign"))
    rows.assign(hospital=random.choice(["North", "South", "East"], patients)).to_csv(folder / "table.csv", index=False)
    surgery = pd.Timestamp("2015-01-01") + pd.to_timedelta(random.integers(0, 1000, patients), "D")
    death, last_visit = 1 + random.exponential(600 / np.exp(factors[:, 0])), random.uniform(200, 1800, patients)
    died, end = death < last_visit, surgery + pd.to_timedelta(np.minimum(death, last_visit).round(), "D")
    sheet = {"patient_id": ids, "age": random.integers(30, 90, patients), "status": np.where(died, "dead", "alive")}
    sheet |= {"surgery": surgery, "death": end.where(died), "last_visit": end}
    pd.DataFrame(sheet).to_excel(folder / "clinic.xlsx", index=False)
    return {}


def patients(folder, times):
    """200 patients with 200 features."""
    return table(folder, 200 * times, 200)


def features(folder, times):
    """200 features of 200 patients."""
    return table(folder, 200, 200 * times)


def bare_scans(folder, times):
    """500 patients' folders, and their sheet."""
    picture(folder, 0.1)
    table(folder, 500 * times, 1)
    for number in range(500 * times):
        (folder / "scans" / f"P{number}").mkdir(parents=True)
        (folder / "scans" / f"P{number}" / "image.png").hardlink_to(folder / "image.png")
    return {}


VOLUME = "image.nii.gz mask.nii.gz --label 1"
JOBS = {  # the input, and commands of which the last is timed
    "outline_picture": (picture, "outline image.png --box {box} -o outline.png"),
    "outline_volume": (scan, "outline image.nii.gz --box {box} -o outline.nii.gz"),
    "outline_list": (measurements, "outline --manifest boxes.csv -o cohort.csv"),
    "ibsi_set": (scan, f"extract {VOLUME} --feature-set ibsi -o f.csv"),
    "ibsi_filters": (scan, f"extract {VOLUME} --feature-set ibsi --ibsi-filters all -o f.csv"),
    "filter": (scan, "filter image.nii.gz --ibsi-filters log,laws -o filtered"),
    "n4": (scan, f"extract {VOLUME} --n4 -o f.csv"),
    "reference": (scan, f"extract {VOLUME} --reference 2 --bin-width 5 -o f.csv"),
    "split_extract": (metastases, f"extract {VOLUME} --split-lesions --mode volume -o f.csv"),
    "split_predict": (metastases, f"predict {VOLUME} --split-lesions --model glioma-survival"),
    "manifest": (bare_scans, "manifest scans --table clinic.xlsx -o cohort.csv"),
    "study": (patients, f"{DIAGNOSIS} --figures tiff"),
    "study_wide": (features, DIAGNOSIS),
    "dates": (patients, f"{STUDY} {WITH_DATES} --clinical-columns age"),
    "test_fraction": (patients, f"{DIAGNOSIS} --test-fraction 0.3"),
    "validate_by": (patients, f"{DIAGNOSIS} --validate-by hospital"),
    "cohorts": (patients, f"{DIAGNOSIS} --cohorts hospital --recipe ridge"),
    "clinical_only": (patients, f"{DIAGNOSIS} --join clinic.xlsx --clinical-columns age --clinical-only"),
    "logistic": (patients, f"{DIAGNOSIS} --recipe logistic"),
    "logistic_wide": (features, f"{DIAGNOSIS} --recipe logistic"),
    "rfe_wide": (features, f"{DIAGNOSIS} --selection rfe --classifier logistic"),
    "compare": (patients, f"{DIAGNOSIS} --recipe ridge -o first", f"{DIAGNOSIS} --recipe ridge --compare first"),
}


def run(command, folder):
    """Wall seconds, the longest silence, CPU seconds, and the peak MB of the largest process."""
    timed = ["/usr/bin/time", "-f", "%U %S %M", "-o", "usage", sys.executable, "-m", "RadiomicsViTLib"]
    moments, lines = [time.perf_counter()], []
    output = {"stdout": subprocess.PIPE, "stderr": subprocess.STDOUT, "text": True}
    with subprocess.Popen([*timed, *shlex.split(command)], cwd=folder, **output) as process:
        for line in process.stdout:
            moments.append(time.perf_counter())
            lines.append(line)
    moments.append(time.perf_counter())
    assert process.returncode == 0, "".join(lines[-20:])
    user, system, peak = map(float, (folder / "usage").read_text().split())
    return moments[-1] - moments[0], np.diff(moments).max(), user + system, peak / 1024


def measure(make, commands, times):
    with tempfile.TemporaryDirectory() as scratch:
        words = make(Path(scratch), times)
        return [run(command.format(**words), Path(scratch)) for command in commands][-1]


if __name__ == "__main__":
    print(f"{'':16}{'wall s':>16}{'silent s':>16}{'CPU s':>16}{'peak MB':>16}")
    for name in sys.argv[1:] or JOBS:
        make, *commands = JOBS[name]
        pairs = zip(*(measure(make, commands, times) for times in (1, 10)), strict=True)
        print(f"{name:16}", *(f"{usual:7.1f} {tenfold:7.1f}" for usual, tenfold in pairs), flush=True)

"""How a cohort's time and memory grow with its cases and workers, and a lesion's with the image around it.

    python -m Testing.Benchmarks.cohort_scaling [cases] [workers] [image]

The data is synthetic. It needs psutil, two idle cores, and 1 GB of disk.
"""

import contextlib
import os
import subprocess
import sys
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
import psutil
import SimpleITK as sitk

import RadiomicsViTLib as rv
from RadiomicsViTLib.imaging.geometry import Geometry, bounding_box
from RadiomicsViTLib.imaging.image import Image
from RadiomicsViTLib.imaging.phantom import tumour_phantom
from RadiomicsViTLib.imaging.reading import write_image
from Testing.imaging.scenes import arrays, saved, volume


def extract_cohort(folder, cases, workers):
    """Wall and CPU seconds, and the peak MB of all processes together, for one case listed `cases` times."""
    rows = (f"{number},image.nii.gz,mask.nii.gz\n" for number in range(cases))
    (folder / "cohort.csv").write_text("patient_id,image,mask\n" + "".join(rows))
    words = f"-m RadiomicsViTLib extract --no-cache --progress none --workers {workers}".split()
    command = [sys.executable, *words, "--manifest", folder / "cohort.csv", "-o", folder / "features.csv"]
    before, peak = os.times(), 0
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children())))
        time.sleep(0.05)
    assert process.returncode == 0
    after = os.times()
    return after.elapsed - before.elapsed, sum(after[2:4]) - sum(before[2:4]), peak / 1e6


def cases(folder):
    for array, name in zip(arrays(), ("image", "mask"), strict=True):
        saved(volume(array), folder / f"{name}.nii.gz")
    for count in (50, 500, 5000):
        print("{} small cases: {:.1f} s, {:.1f} CPU s, {:.0f} MB".format(count, *extract_cohort(folder, count, 2)))


def workers(folder):
    for image, name in zip(tumour_phantom(), ("image", "mask"), strict=True):
        write_image(image, folder / f"{name}.nii.gz")
    for count in (50, 500):
        one, two = np.min([[extract_cohort(folder, count, n)[0] for n in (1, 2)] for _ in range(2)], axis=0)
        print(f"{count} tumours: {one:.1f} s with one worker, {two:.1f} s with two: {one / two:.2f}x")


def image(folder):
    values, inside = arrays()
    for shape in ((40, 64, 64), (1000, 512, 512)):
        pads = [((size - own) // 2, (size - own + 1) // 2) for size, own in zip(shape, values.shape, strict=True)]
        pair = [Image(np.pad(array, pads), Geometry(shape, origin=(1, 2, 3))) for array in (values, inside)]
        sources = {"memory, cropped mask": (pair[0], pair[1].crop(bounding_box(pair[1].array))), "memory": pair}
        for ending in ("nii", "nii.gz"):
            sources[ending] = [folder / f"{name}.{ending}" for name in ("image", "mask")]
            for each, path in zip(pair, sources[ending], strict=True):
                sitk.WriteImage(each.to_sitk(), path)
        for name, source in sources.items():
            seconds = min(cpu_seconds(rv.extract, *source) for _ in range(3))
            tracemalloc.start()
            rv.extract(*source)
            megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            print(f"A small lesion in {shape[::-1]}, from {name}: {1000 * seconds:.0f} CPU ms, {megabytes:.1f} MB")


def cpu_seconds(function, *arguments):
    start = time.process_time()
    function(*arguments)
    return time.process_time() - start


if __name__ == "__main__":
    for job in (cases, workers, image):
        if job.__name__ in sys.argv[1:] or len(sys.argv) == 1:
            with tempfile.TemporaryDirectory() as scratch:
                job(Path(scratch))

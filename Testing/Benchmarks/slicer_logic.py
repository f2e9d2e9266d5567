"""The Slicer logic, from nodes to filled result nodes, on slicer-core.

Run: python -m Testing.Benchmarks.slicer_logic DATA
"""

import argparse
import statistics
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import slicer

from Testing.Slicer.harness import application

LARGE, SMALL = (1000, 512, 512), (72, 128, 112)


def medians(jobs, rounds):
    """Median CPU and wall seconds of each job. The jobs take turns, after one run each to warm up."""
    times = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            cpu, wall = time.process_time(), time.perf_counter()
            job()
            times[name].append((time.process_time() - cpu, time.perf_counter() - wall))
    return {name: tuple(map(statistics.median, zip(*runs[1:], strict=True))) for name, runs in times.items()}


def show(title, jobs, rounds):
    """Print each job's time, and its ratio to the first."""
    results = medians(jobs, rounds)
    print(f"\n{title}\n{'':58}{'CPU ms':>8}{'wall ms':>9}{'ratio':>7}")
    for name, (cpu, wall) in results.items():
        print(f"  {name:56}{cpu * 1000:8.1f}{wall * 1000:9.1f}{cpu / next(iter(results.values()))[0]:7.2f}")


def brats(logic, data, rounds):
    import RadiomicsViTLib as rv
    from RadiomicsViTLib.imaging.reading import read_image
    from Testing.Slicer import scenes

    for case in ("BraTS2021_01476", "Brats18_CBICA_AQQ_1"):
        files = [data / "glioma" / "whole" / f"{case}_{kind}.nii.gz" for kind in ("t1c", "mask")]
        image, mask = map(read_image, files)
        volume = scenes.load(files[0])
        nodes = volume, scenes.segmentation(volume, Tumour=mask.array > 0)
        with tempfile.TemporaryDirectory() as folder:
            jobs = {
                "the library alone, on arrays": lambda image=image, mask=mask: rv.predict(image, mask),
                "extract": lambda nodes=nodes: logic.extract(*nodes),
                "extract, 3D": lambda nodes=nodes: logic.extract(*nodes, mode="volume"),
                "predict": lambda nodes=nodes: logic.predict(*nodes),
                "isStale": logic.isStale,
                "saveCaseReport, with the explanation": lambda: logic.saveCaseReport(Path(folder, "case.html")),
            }
            voxels, slices = np.count_nonzero(mask.array), np.count_nonzero(mask.array.any(axis=(1, 2)))
            show(f"{case}: {voxels} voxels in {slices} slices", jobs, rounds)
        slicer.mrmlScene.Clear()


def small_lesion(logic, rounds):
    from Testing.Slicer import scenes

    z, y, x = np.ogrid[-36:36, -64:64, -56:56]
    ball = (z**2 + (y + 10) ** 2 + (x - 18) ** 2 < 10**2).astype(np.uint8)
    jobs = {}
    for shape in (SMALL, LARGE):
        inner = tuple(slice((size - part) // 2, (size + part) // 2) for size, part in zip(shape, SMALL, strict=True))
        image, mask = np.full(shape, 40, np.int16), np.zeros(shape, np.uint8)
        image[inner], mask[inner] = scenes.phantom()[0].array, ball
        volume = scenes.volume(image, np.eye(4))
        masks = {"segment": scenes.segmentation(volume, Lesion=mask), "labelmap": scenes.labelmap(mask, np.eye(4))}
        for kind, node in masks.items():
            name = f"{kind} in {' x '.join(map(str, shape[::-1]))}"
            jobs[name] = lambda volume=volume, node=node: logic.predict(volume, node)
    show(f"predict, on one lesion of {ball.sum()} voxels", jobs, rounds)


def large_lesions(logic):
    """What the nodes cost on top of the library, on inputs ten times the usual size."""
    import RadiomicsViTLib as rv
    from Testing.Slicer import scenes

    random = np.random.default_rng(0)
    z, y, x = np.ogrid[:600, :170, :170]
    masks = {
        "2 million voxels": (z - 85) ** 2 + (y - 85) ** 2 + (x - 85) ** 2 < 79**2,
        "600 slices": np.broadcast_to((y - 85) ** 2 + (x - 85) ** 2 < 20**2, (600, 170, 170)),
        "over 500 islands": (z % 60 < 5) & (y % 20 < 5) & (x % 20 < 5),
    }
    image = random.normal(600, 150, (600, 170, 170)).astype(np.int16)
    volume = scenes.volume(image, np.eye(4))
    for title, mask in masks.items():
        node = scenes.segmentation(volume, Lesion=mask)
        jobs = {
            "the library alone, on arrays": lambda mask=mask: rv.predict(image, mask, spacing=(1, 1, 1)),
            "predict": lambda node=node: logic.predict(volume, node),
            "isStale": logic.isStale,
        }
        show(title, jobs, rounds=1)


def tenfold_lesions(logic):
    """The outliner, IBSI's set and separate parts, each on a usual input and on one of ten times the size."""
    import RadiomicsViTLib as rv
    from Testing.Benchmarks import tenfold
    from Testing.Slicer import scenes

    for times in (1, 10):
        with tempfile.TemporaryDirectory() as scratch:
            files = Path(scratch, "image.nii.gz"), Path(scratch, "mask.nii.gz")
            box = [tuple(map(int, point.split(","))) for point in tenfold.scan(Path(scratch), times)["box"].split()]
            image, mask = map(rv.read_image, files)
            tenfold.metastases(Path(scratch), times)
            liver, parts = map(rv.read_image, files)
        volume, liver_volume = scenes.volume(image.array, np.eye(4)), scenes.volume(liver.array, np.eye(4))
        in_ras, lesion = [(-x, -y, z) for z, y, x in box], mask.array == 1
        nodes = volume, scenes.segmentation(volume, Lesion=lesion)
        part_nodes = liver_volume, scenes.segmentation(liver_volume, Lesion=parts.array)
        pairs = {
            "outline": (partial(rv.outline, image, box=box), partial(logic.outline, volume, box=in_ras)),
            "IBSI's set": (
                partial(rv.extract, image, mask, label=1, feature_set="ibsi"),
                partial(logic.extract, *nodes, featureSet="ibsi"),
            ),
            "features of separate parts": (
                partial(rv.extract, liver, parts, "volume", split_lesions=True),
                partial(logic.extract, *part_nodes, mode="volume", splitLesions=True),
            ),
        }
        for title, (library, in_slicer) in pairs.items():
            show(f"{title}, {times} times the usual size", {"the library alone": library, "logic": in_slicer}, rounds=2)
        slicer.mrmlScene.Clear()


def long_worklists(logic):
    """Next saves a new outline and opens the following picture."""
    from Testing.Slicer import cohort_files

    for count in (500, 5000):
        with tempfile.TemporaryDirectory() as scratch:
            manifest = cohort_files.write_bare_pictures(Path(scratch), count, manifest=True)[0] / "manifest.csv"
            logic.openWorklist(manifest)
            logic.openCase()

            def outline_and_go_on():
                volume = logic.caseImages()[0][0]
                logic.setCaseOutline(logic.outline(volume, box=((-39, -28, 0), (-67, -56, 0))))
                logic.nextCase()

            show(f"{count} cases", {"outline, and nextCase": outline_and_go_on}, rounds=5)
            logic.closeCase(save=False)
        slicer.mrmlScene.Clear()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds glioma/whole")
    parser.add_argument("--rounds", type=int, default=9)
    arguments = parser.parse_args()
    application.start()
    from RadiomicsViTSlicer.logic import RadiomicsViTLogic

    brats(RadiomicsViTLogic(), arguments.data, arguments.rounds)
    small_lesion(RadiomicsViTLogic(), arguments.rounds)
    slicer.mrmlScene.Clear()
    large_lesions(RadiomicsViTLogic())
    slicer.mrmlScene.Clear()
    tenfold_lesions(RadiomicsViTLogic())
    long_worklists(RadiomicsViTLogic())


if __name__ == "__main__":
    main()

"""One tool doing one job, in that tool's own environment. `peers.py` starts this file.

    python contestants.py TOOL JOB INPUT...

Each peer runs in the fastest way that we know of: its feature classes or low-level calls, on tight crops.
"""

import csv
import importlib
import json
import logging
import sys
import time

import numpy as np

TEXTURES = ["GLCM", "GLSZM", "GLRLM", "NGTDM", "GLDM"]
FULL = {
    "imageType": {"Original": {}, "LoG": {"sigma": [1.0, 2.0, 3.0, 4.0, 5.0]}, "Wavelet": {}},
    "setting": {"binWidth": 25},
}
MAP = {"featureClass": {"glcm": ["JointEntropy"]}, "setting": {"force2D": True}, "voxelSetting": {"kernelRadius": 2}}
ALL_MAPS = {
    "featureClass": {name.lower(): [] for name in ["firstorder", *TEXTURES]},
    "voxelSetting": {"maskedKernel": False},
}


def cropped(values, mask):
    used = [np.flatnonzero(mask.any(axis=tuple(set(range(mask.ndim)) - {axis}))) for axis in range(mask.ndim)]
    box = tuple(slice(indices[0], indices[-1] + 1) for indices in used)
    return np.ascontiguousarray(values[box], float), np.ascontiguousarray(mask[box]).view(np.uint8)


def region_by_region(features):
    def run(values, mask, by_slice):
        regions = (
            [pair for pair in zip(values, mask, strict=True) if np.count_nonzero(pair[1]) > 16]
            if by_slice
            else [(values, mask)]
        )
        return [features(*cropped(*region)) for region in regions]

    return run


def feature_classes(package, wrap, **options):
    names = ["FirstOrder", *TEXTURES, "Shape", "Shape2D"]
    modules = [importlib.import_module(f"{package}.{name.lower().replace('2d', '2D')}") for name in names]
    *common, solid, outline = (getattr(module, f"Radiomics{name}") for module, name in zip(modules, names, strict=True))
    logging.getLogger(package).setLevel(logging.ERROR)

    def features(values, mask):
        case = wrap(values), wrap(mask)
        classes = [*common, solid if mask.ndim == 3 else outline]
        return [
            float(value)
            for cls in classes
            for value in cls(*case, binWidth=25, spacing=(1.0,) * mask.ndim, **options).execute().values()
        ]

    return region_by_region(features)


def pyradiomics():
    import SimpleITK as sitk

    return feature_classes("radiomics", sitk.GetImageFromArray)


def flash():
    return feature_classes("flash_radiomics", np.asarray, backend="cpu", num_threads=1)


def pictologics():
    from pictologics.features.intensity import calculate_intensity_features
    from pictologics.features.texture import calculate_all_texture_features

    def features(values, mask):
        inside = values[mask > 0]
        levels = np.atleast_3d(np.where(mask, np.floor(values / 25) - (inside.min() // 25 - 1), 0).astype(np.int32))
        families = ["glcm", "glrlm", "glszm", "ngtdm", "ngldm"]
        texture = calculate_all_texture_features(levels, np.atleast_3d(mask), int(levels.max()), families=families)
        return [*calculate_intensity_features(inside).values(), *texture.values()]

    return region_by_region(features)


def ours(**choice):
    import RadiomicsViTLib as rv

    settings = rv.FeatureSettings(**choice)
    return lambda values, mask, by_slice: (
        rv.extract(values, mask, "slices" if by_slice else "volume", spacing=(1, 1, 1), params=settings).values
    )


def ours_common():
    """What pictologics is asked for: no shape and no MCC."""
    from RadiomicsViTLib.features.glcm import GLCM

    glcm = tuple(f"glcm_{feature.name}" for feature in GLCM.features if feature.name != "MCC")
    return ours(families=("firstorder", *map(str.lower, TEXTURES)), features=glcm)


def reading_only():
    return lambda *_: []


def warm(tool, by_slice, archive):
    """Prints the wall and CPU seconds of the best pass over the lesions in `archive`."""
    arrays = np.load(archive)
    lesions = [(arrays[f"values{n}"], arrays[f"mask{n}"]) for n in range(len(arrays) // 2)]
    run, passes, started = globals()[tool](), [], time.perf_counter()
    run(lesions[0][0][:9, :40, :40], np.ones_like(lesions[0][1][:9, :40, :40]), by_slice)
    while not passes or (len(passes) < 8 and time.perf_counter() - started < 8):
        before = np.array([time.perf_counter(), time.process_time()])
        assert all(len(run(*lesion, by_slice)) for lesion in lesions)
        passes.append(np.array([time.perf_counter(), time.process_time()]) - before)
    print(json.dumps(np.min(passes, axis=0).tolist()))


def slices_of_files(tool, image, mask):
    import SimpleITK as sitk

    image, mask = sitk.ReadImage(image), sitk.ReadImage(mask)
    return globals()[tool]()(*cropped(sitk.GetArrayViewFromImage(image), sitk.GetArrayViewFromImage(mask) > 0), True)


def table(tool, output, *files):
    """Slice features of each pair of files, on two cores if there are several."""
    cases = [(tool, *pair) for pair in zip(files[::2], files[1::2], strict=True)]
    if len(cases) > 1:
        import multiprocessing

        with multiprocessing.get_context("fork").Pool(2) as pool:
            results = pool.starmap(slices_of_files, cases, chunksize=1)
    else:
        results = [slices_of_files(*cases[0])]
    with open(output, "w", newline="") as stream:
        csv.writer(stream).writerows(row for rows in results for row in rows)


def execute(tool, params, image, mask):
    """A PyRadiomics script, which prints its seconds: from the files to a table, or from loaded images to maps."""
    import pywt  # noqa: F401  PyRadiomics loads these before the clock starts, so we do too
    import SimpleITK as sitk

    if params != "FULL":
        image, mask = sitk.ReadImage(image), sitk.ReadImage(mask)
    home = {"ours": "RadiomicsViTLib", "pyradiomics": "radiomics.featureextractor", "flash": "flash_radiomics"}[tool]
    options = {"backend": "cpu", "num_threads": 1} if tool == "flash" else {}
    extractor = importlib.import_module(home).RadiomicsFeatureExtractor(
        globals()[params], additionalInfo=False, **options
    )
    logging.disable(logging.WARNING)
    wall, cpu = time.perf_counter(), time.process_time()
    result = extractor.execute(image, mask) if params == "FULL" else extractor.execute(image, mask, voxelBased=True)
    assert len(result) > (1000 if params == "FULL" else 0)
    print(json.dumps([time.perf_counter() - wall, time.process_time() - cpu]))


if __name__ == "__main__":
    tool, job, *inputs = sys.argv[1:]
    if job in ("slices", "volume"):
        warm(tool, job == "slices", *inputs)
    else:
        {"table": table, "execute": execute}[job](tool, *inputs)

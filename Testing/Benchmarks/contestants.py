"""One tool doing one job, in that tool's own environment. `peers.py` starts this file.

    python contestants.py TOOL JOB INPUT...

Each peer runs in the fastest way that we know of: its feature classes or low-level calls, on tight crops.
"""

import csv
import functools
import importlib
import itertools
import json
import logging
import os
import sys
import time

import numpy as np

TEXTURES = ["GLCM", "GLSZM", "GLRLM", "NGTDM", "GLDM"]
MIRP_FAMILIES = ["statistics", "glcm", "glszm", "glrlm", "ngtdm", "ngldm"]
BANDS = ["".join(band) for band in itertools.product("LH", repeat=3)]
EXTRACTORS = {"ours": "RadiomicsViTLib.radiomics", "pyradiomics": "radiomics.featureextractor"}
MAP = {"featureClass": {"glcm": ["JointEntropy"]}, "setting": {"force2D": True}, "voxelSetting": {"kernelRadius": 2}}
ALL_MAPS = {
    "featureClass": {name.lower(): [] for name in ["firstorder", *TEXTURES]},
    "voxelSetting": {"maskedKernel": False},
}


def box_of(mask):
    used = [np.flatnonzero(mask.any(axis=tuple(set(range(mask.ndim)) - {axis}))) for axis in range(mask.ndim)]
    return tuple(slice(indices[0], indices[-1] + 1) for indices in used)


def cropped(values, mask):
    box = box_of(mask)
    return np.ascontiguousarray(values[box], float), np.ascontiguousarray(mask[box]).view(np.uint8)


def region_by_region(features):
    def run(values, mask, by_slice, spacing=(1.0, 1.0, 1.0)):
        regions = (
            [pair for pair in zip(values, mask, strict=True) if np.count_nonzero(pair[1]) > 16]
            if by_slice
            else [(values, mask)]
        )
        return [features(*cropped(*region), spacing[: region[1].ndim]) for region in regions]

    return run


def feature_classes(package, wrap, **options):
    names = ["FirstOrder", *TEXTURES, "Shape", "Shape2D"]
    modules = [importlib.import_module(f"{package}.{name.lower().replace('2d', '2D')}") for name in names]
    *common, solid, outline = (getattr(module, f"Radiomics{name}") for module, name in zip(modules, names, strict=True))
    logging.getLogger(package).setLevel(logging.ERROR)

    def features(values, mask, spacing):
        case = wrap(values, spacing), wrap(mask, spacing)
        classes = [*common, solid if mask.ndim == 3 else outline]
        return [
            float(value)
            for cls in classes
            for value in cls(*case, binWidth=25, spacing=spacing, **options).execute().values()
        ]

    return region_by_region(features)


def pyradiomics():
    import SimpleITK as sitk

    def wrap(array, spacing):
        image = sitk.GetImageFromArray(array)
        image.SetSpacing(spacing)
        return image

    return feature_classes("radiomics", wrap)


def flash():
    return feature_classes("flash_radiomics", lambda array, _: array, backend="cpu", num_threads=1)


def pictologics(width=25, shape=lambda *_: []):
    """It has no MCC."""
    from pictologics.features.intensity import calculate_intensity_features
    from pictologics.features.texture import calculate_all_texture_features

    def features(values, mask, spacing):
        inside = values[mask > 0]
        levels = np.atleast_3d(
            np.where(mask, np.floor(values / width) - (inside.min() // width - 1), 0).astype(np.int32)
        )
        families = ["glcm", "glrlm", "glszm", "ngtdm", "ngldm"]
        texture = calculate_all_texture_features(levels, np.atleast_3d(mask), int(levels.max()), families=families)
        return [*calculate_intensity_features(inside).values(), *texture.values(), *shape(mask, spacing)]

    return region_by_region(features)


def pictologics_shape():
    """With those parts of its morphology that give PyRadiomics' shape features. It has no diameters in planes."""
    from pictologics import Image
    from pictologics.features import morphology

    def shape(mask, spacing):
        region, padded = Image(mask, spacing[::-1], (0.0, 0.0, 0.0)), morphology._padded_roi(mask)
        mesh, *_ = morphology._get_mesh_features(region, tuple(slice(0, size) for size in mask.shape), padded=padded)
        size = mesh["volume_RNU0"], mesh["surface_area_C0JK"]
        axes, *_ = morphology._get_pca_features(region, *size)
        hull, _ = morphology._get_convex_hull_features(padded, np.zeros(3), *size, region.spacing)
        return (mesh | axes | hull).values()

    return pictologics(shape=shape)


def mirp_features(width, **options):
    from mirp import extract_features

    logging.disable(logging.WARNING)
    options |= {"base_feature_families": MIRP_FAMILIES, "ibsi_compliant": False, "write_features": False}
    options |= {
        "base_discretisation_method": "fixed_bin_size_pyradiomics",
        "base_discretisation_bin_width": float(width),
    }
    return lambda image, mask, **more: extract_features(
        image=image, mask=mask, export_features=True, **options, **more
    )[0]


def mirp():
    """By slice it takes the whole lesion in one call, and gives the mean over the slices."""
    run = mirp_features(25)
    return lambda values, mask, by_slice: run(values, mask.view(np.uint8), by_slice=by_slice)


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


def print_best_pass(job, seconds):
    """The wall and CPU seconds of the best of up to eight passes, started within `seconds`."""
    passes, started = [], time.perf_counter()
    while not passes or (len(passes) < 8 and time.perf_counter() - started < seconds):
        before = np.array([time.perf_counter(), time.process_time()])
        assert job()
        passes.append(np.array([time.perf_counter(), time.process_time()]) - before)
    print(json.dumps(np.min(passes, axis=0).tolist()))


def warm(tool, by_slice, archive):
    arrays = np.load(archive)
    lesions = [(arrays[f"values{n}"], arrays[f"mask{n}"]) for n in range(len(arrays) // 2)]
    np.zeros(
        (155, 240, 240), np.int16
    )  # as after reading a scan; until it has freed so large a block, glibc keeps none
    run = globals()[tool]()
    run(*min(lesions, key=lambda lesion: lesion[1].size), by_slice)
    print_best_pass(lambda: all(len(run(*lesion, by_slice)) for lesion in lesions), 3)


def pipeline(tool, params, image, mask):
    """From files to features, as a JSON parameter file says: resampling, and the original, LoG and wavelet images."""
    import pywt  # noqa: F401  every peer loads it before the clock starts

    with open(params) as stream:
        params = json.load(stream)
    logging.disable(logging.WARNING)
    if tool in ("ours", "pyradiomics"):
        run = importlib.import_module(EXTRACTORS[tool]).RadiomicsFeatureExtractor(params).execute
    else:
        run = globals()[f"{tool}_pipeline"](params["imageType"]["LoG"]["sigma"], params["setting"])
    if tool == "pictologics":
        run(image, mask)  # loads its compiled loops
    print_best_pass(lambda: len(run(image, mask)) > 1000, 4)


def pictologics_pipeline(sigmas, setting):
    """Without shape, and with the image cut to the lesion and its padding before anything else."""
    import pictologics as tool
    from pictologics.filters import laplacian_of_gaussian, wavelet_transform
    from pictologics.preprocessing import resample_image

    spacing, features = tuple(map(float, setting["resampledPixelSpacing"])), pictologics(setting["binWidth"])

    def run(image, mask):
        image, mask = tool.load_image(image, stored_type=True), tool.load_image(mask, stored_type=True)
        room = np.ceil(np.divide(spacing, image.spacing) * setting.get("padDistance", 5)).astype(int)
        box = tuple(
            slice(max(part.start - more, 0), part.stop + more)
            for part, more in zip(box_of(mask.array), room, strict=True)
        )
        values = image.array[box].astype(float)
        if setting.get("normalize"):
            values = (values - image.array.mean()) * (setting["normalizeScale"] / image.array.std())
        values = resample_image(tool.Image(values, image.spacing, image.origin), spacing, "cubic").array
        mask = resample_image(tool.Image(mask.array[box], image.spacing, image.origin), spacing, "nearest").array > 0
        images = itertools.chain(
            [values],
            (laplacian_of_gaussian(values, sigma, spacing, boundary="nearest") * sigma**2 for sigma in sigmas),
            (wavelet_transform(values, "coif1", 1, band, "periodic") for band in BANDS),
        )
        return [value for each in images for value in features(each, mask, False)[0]]

    return run


def mirp_pipeline(sigmas, setting):
    run = mirp_features(
        setting["binWidth"],
        new_spacing=float(setting["resampledPixelSpacing"][0]),
        anti_aliasing=False,
        crop_around_roi=True,
        crop_distance=float(setting.get("padDistance", 5) * setting["resampledPixelSpacing"][0]),
        intensity_normalisation="standardisation" if setting.get("normalize") else "none",
        intensity_scaling=float(setting.get("normalizeScale", 1)),
        tissue_mask_type="none",
        filter_kernels=["laplacian_of_gaussian", "separable_wavelet"],
        laplacian_of_gaussian_sigma=sigmas,
        separable_wavelet_families="coif1",
        separable_wavelet_set=[band.lower() for band in BANDS],
        separable_wavelet_rotation_invariance=False,
        response_map_feature_families=MIRP_FAMILIES,
        response_map_discretisation_method="fixed_bin_size_pyradiomics",
        response_map_discretisation_bin_width=float(setting["binWidth"]),
    )
    return lambda image, mask: run(image, mask).columns


@functools.cache
def prepared(tool):
    return globals()[tool]()


def features_of_files(tool, by_slice, image, mask):
    import SimpleITK as sitk

    image, mask = sitk.ReadImage(image, imageIO="NiftiImageIO"), sitk.ReadImage(mask, imageIO="NiftiImageIO")
    arrays = cropped(sitk.GetArrayViewFromImage(image), sitk.GetArrayViewFromImage(mask) > 0)
    return prepared(tool)(*arrays, by_slice, image.GetSpacing())


def table(tool, by_slice, output, *files):
    """The features of each pair of files, on two cores if there are several.

    The first is measured before the fork, so that the tool is loaded only once.
    """
    os.environ["NUMBA_THREADING_LAYER"] = "workqueue"  # with its default, a forked process ends at the first loop
    first, *others = [(tool, by_slice, *pair) for pair in zip(files[::2], files[1::2], strict=True)]
    results = [features_of_files(*first)]
    if others:
        import multiprocessing

        with multiprocessing.get_context("fork").Pool(2) as pool:
            results += pool.starmap(features_of_files, others, chunksize=len(others) // 50 + 1)
    with open(output, "w", newline="") as stream:
        csv.writer(stream).writerows(row for rows in results for row in rows)


def maps(tool, params, image, mask):
    """A PyRadiomics script, from loaded images to maps."""
    import SimpleITK as sitk

    image, mask = sitk.ReadImage(image), sitk.ReadImage(mask)
    extractor = importlib.import_module(EXTRACTORS[tool]).RadiomicsFeatureExtractor(
        globals()[params], additionalInfo=False
    )
    logging.disable(logging.WARNING)
    print_best_pass(lambda: extractor.execute(image, mask, voxelBased=True), 0)


if __name__ == "__main__":
    tool, job, *inputs = sys.argv[1:]
    if job in ("slices", "volume"):
        warm(tool, job == "slices", *inputs)
    elif job in ("slice_table", "volume_table"):
        table(tool, job == "slice_table", *inputs)
    else:
        {"maps": maps, "pipeline": pipeline}[job](tool, *inputs)

"""The engine's two calls, answered by PyRadiomics' feature classes. Tests and benchmarks use this as the oracle."""

import logging
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..arrays import Array, Bools, Floats
from ..errors import MissingDependencyError, RadiomicsViTError
from ..imaging.geometry import bounding_box
from .engine import Region
from .family import Family
from .settings import DEFAULT_BIN_WIDTH, FeatureSettings


def slice_features(
    regions: Sequence[Region], spacing: Sequence[float], families: Sequence[Family], settings: FeatureSettings
) -> list[Floats]:
    options = _options(settings)  # without force2D, which on a 2D image would silently drop directions

    def rows(values: Array, mask: Bools) -> Floats:
        boxes = [(index, box[1:]) for index in range(len(mask)) if (box := bounding_box(mask[index : index + 1]))]
        return np.array([_row(values[at][box], mask[at][box], spacing[:2], families, options) for at, box in boxes])

    return [rows(values, mask) for values, mask, _ in regions]


def volume_features(
    regions: Sequence[Region], spacing: Sequence[float], families: Sequence[Family], settings: FeatureSettings
) -> list[Floats]:
    planar = {"force2D": settings.planar_axis is not None, "force2Ddimension": settings.planar_axis or 0}
    return [
        np.array([_row(values, mask, spacing, families, _options(settings) | planar)]) for values, mask, _ in regions
    ]


def _options(settings: FeatureSettings) -> dict[str, Any]:
    own = settings.feature_set == "fusco" or settings.convention == "ibsi" or settings.average_slices
    if own or settings.bin_origin is not None:
        raise RadiomicsViTError(
            "PyRadiomics has neither the fusco features nor IBSI's conventions. Use the native engine."
        )
    return {
        "binWidth": settings.bin_width or DEFAULT_BIN_WIDTH,
        "binCount": settings.bin_count,
        "distances": list(settings.distances),
        "weightingNorm": settings.weighting,
        "gldm_a": settings.gldm_alpha,
        "voxelArrayShift": settings.voxel_shift,
    }


def _row(
    values: Array, mask: Bools, spacing: Sequence[float], families: Sequence[Family], options: dict[str, Any]
) -> list[float]:
    import SimpleITK as sitk

    classes = _feature_classes()
    # Under NumPy 2, PyRadiomics' bin edges overflow on small integer types.
    image, labels = sitk.GetImageFromArray(values.astype(float)), sitk.GetImageFromArray(mask.astype(np.uint8))
    image.SetSpacing(spacing)
    labels.SetSpacing(spacing)
    row = []
    for family in families:
        calculator = classes[family.name](image, labels, **options)
        for feature in family.features:
            calculator.enableFeatureByName(feature.name)
        results = calculator.execute()
        row += [float(results[feature.name]) for feature in family.features]
    return row


def _feature_classes() -> dict[str, Any]:
    try:
        import radiomics
    except ImportError as error:
        raise MissingDependencyError(
            "The pyradiomics engine needs PyRadiomics, which is not installed. On Python 3.11, run: "
            "pip install setuptools wheel, then pip install --no-build-isolation pyradiomics==3.0.1"
        ) from error
    logging.getLogger("radiomics").setLevel(logging.ERROR)  # else it warns of deprecated features for every slice
    return radiomics.getFeatureClasses()

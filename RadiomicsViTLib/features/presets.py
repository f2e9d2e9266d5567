"""Named settings, written as parameter files. docs/features.md gives the reasons."""

from typing import Any

PRESETS: dict[str, dict[str, Any]] = {
    "ct": {"binWidth": 25, "resampledPixelSpacing": [1, 1, 1], "interpolator": "sitkLinear", "voxelArrayShift": 1000},
    "mri": {"binCount": 32, "resampledPixelSpacing": [1, 1, 1], "interpolator": "sitkLinear"},
    "pet": {"binWidth": 0.25, "binOrigin": 0, "resampledPixelSpacing": [2, 2, 2], "interpolator": "sitkLinear"},
    "ultrasound": {"binWidth": 8},
    "mammography": {"binCount": 64},
    "ibsi": {"convention": "ibsi"},
    "ibsi-a": {
        "convention": "ibsi",
        "binWidth": 25,
        "resegmentRange": [-500, 400],
        "force2D": True,
        "averageSlices": True,
    },
    "ibsi-c": {
        "convention": "ibsi",
        "binWidth": 25,
        "resegmentRange": [-1000, 400],
        "resampledPixelSpacing": [2, 2, 2],
        "interpolator": "sitkLinear",
    },
}

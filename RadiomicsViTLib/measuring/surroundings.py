"""How a lesion meets the tissue around it, in one slice: the tokens `rim`, `margin`, `layering` and `depth`.

Medians, ranks and directions are used in place of sums, so that a caliper mark or a clip changes little.
No measure is of the outline's own shape or size.
"""

import numpy as np
from scipy import ndimage

from ..arrays import Bools, Floats
from .bands import ascending, mean, quantile, separation

_TINY = 1e-9
_FACING = 0.7  # the cosine of 45 degrees


def measure_surroundings(values: Floats, mask: Bools, width: int) -> dict[str, float]:
    """The measures for `values` and `mask` (y, x), with a rim of `width` pixels. NaN where the rim is off the image."""
    known = np.isfinite(values)
    if not known.all():  # continue the image past its edge, so that the edge is no gradient
        values = values[tuple(ndimage.distance_transform_edt(~known, return_distances=False, return_indices=True))]
    outward = np.where(mask, 0.5 - ndimage.distance_transform_edt(mask), ndimage.distance_transform_edt(~mask) - 0.5)
    normal = np.array(np.gradient(ndimage.gaussian_filter(outward, width / 5)))
    normal /= np.hypot(*normal) + _TINY
    distance = np.where(known, outward / width, np.nan)  # in rim widths, negative inside; NaN is in no band
    return {
        **_rim(values, distance),
        **_margin(values, distance, normal),
        **_layering(values, distance, normal, width),
        **_depth(values, distance, normal),
    }


def _rim(values: Floats, distance: Floats) -> dict[str, float]:
    """Brightness against the rim."""
    inside, rim = ascending(values, distance < 0), ascending(values, _band(distance, 0, 1))
    edge, near, far = (ascending(values, _band(distance, low, low + 0.5)) for low in (-0.5, 0, 0.5))
    core = ascending(values, distance <= np.median(distance[distance < 0]))
    return {
        "rim_Median": quantile(rim),
        "rim_Spread": quantile(rim, 0.75) - quantile(rim, 0.25),
        "rim_Contrast": quantile(inside) - quantile(rim),
        "rim_PeakContrast": quantile(inside, 0.9) - quantile(rim),
        "rim_EdgeContrast": quantile(edge) - quantile(near),
        "rim_CoreContrast": quantile(core) - quantile(edge),
        "rim_Halo": quantile(near) - quantile(far),
        "rim_Separation": separation(inside, rim),
        "rim_EdgeSeparation": separation(edge, near),
    }


def _margin(values: Floats, distance: Floats, normal: Floats) -> dict[str, float]:
    """The gradient across the outline."""
    gradient = np.array(np.gradient(values))
    steepness, slope = np.hypot(*gradient), (gradient * normal).sum(axis=0)
    margin = abs(distance) <= 0.2
    slopes, at_margin = ascending(slope, margin), ascending(steepness, margin)
    in_lesion, in_rim = ascending(steepness, distance < 0), ascending(steepness, _band(distance, 0.2, 1))
    return {
        "margin_LowSlope": quantile(slopes, 0.25),
        "margin_Slope": quantile(slopes),
        "margin_HighSlope": quantile(slopes, 0.9),
        "margin_Agreement": mean((slope / (steepness + _TINY))[margin]),
        "margin_Steepness": quantile(at_margin),
        "margin_InnerSteepness": quantile(in_lesion),
        "margin_RimSteepness": quantile(in_rim),
        "margin_Prominence": separation(at_margin, in_rim),
    }


def _layering(values: Floats, distance: Floats, normal: Floats, width: int) -> dict[str, float]:
    """From the structure tensor: is the tissue in layers, do they follow the outline, and do they lie level?"""
    bands = {"Core": distance < -1 / 3, "Margin": abs(distance) <= 1 / 3, "Rim": _band(distance, 1 / 3, 1)}
    measures: dict[str, float] = {}
    for scale, blur, window in (("Fine", 0, width / 8), ("Coarse", width / 8, width / 3)):
        down, across = np.gradient(ndimage.gaussian_filter(values, blur))
        yy, xx, xy = (ndimage.gaussian_filter(product, window) for product in (down**2, across**2, down * across))
        energy = yy + xx + _TINY
        maps = {
            "Coherence": np.hypot(yy - xx, 2 * xy) / energy,
            "Alignment": (yy * normal[0] ** 2 + xx * normal[1] ** 2 + 2 * xy * normal[0] * normal[1]) / energy,
            "Level": down**2 / (down**2 + across**2 + _TINY),
        }
        measures |= {
            f"layering_{scale}{place}{name}": mean(each[band])
            for place, band in bands.items()
            for name, each in maps.items()
        }
    return measures


def _depth(values: Floats, distance: Floats, normal: Floats) -> dict[str, float]:
    """Down the image, which in ultrasound is along the beam: a shadow or an enhancement behind the lesion."""
    inside, rim = ascending(values, distance < 0), _band(distance, 0, 1)
    above, below, beside = (
        ascending(values, rim & side) for side in (normal[0] < -_FACING, normal[0] > _FACING, abs(normal[0]) <= _FACING)
    )
    return {
        "depth_BelowOverBeside": separation(below, beside),
        "depth_BelowOverAbove": separation(below, above),
        "depth_BelowOverLesion": separation(below, inside),
        "depth_BesideOverLesion": separation(beside, inside),
    }


def _band(distance: Floats, low: float, high: float) -> Bools:
    return (distance > low) & (distance <= high)

"""Normalising, resampling and resegmenting before features are taken, as PyRadiomics and IBSI define them."""

import math
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np

from ..arrays import Array, Bools, Floats
from ..errors import RadiomicsViTError
from .geometry import Box, Geometry, bounding_box, box_within
from .image import Image, sitk_array
from .regions import Lesion

Interpolator = Literal[
    "sitkNearestNeighbor",
    "sitkLinear",
    "sitkBSpline",
    "sitkGaussian",
    "sitkLabelGaussian",
    "sitkHammingWindowedSinc",
    "sitkCosineWindowedSinc",
    "sitkWelchWindowedSinc",
    "sitkLanczosWindowedSinc",
    "sitkBlackmanWindowedSinc",
]
_MAX_RESAMPLED_VOXELS = 2**28
_SPLINE_REACH = 30  # voxels, after which a cubic spline's memory is below the precision of a float


@dataclass(frozen=True)
class Conditioning:
    """The steps run in the order of these settings. By default nothing is done."""

    normalize: bool = False  # to a mean of 0 and a standard deviation of `scale`, over the whole image
    scale: float = 1.0
    outliers: float | None = None  # clips the normalised image at this many standard deviations
    spacing: tuple[float, ...] | None = None  # (x, y[, z]) in mm; 0 keeps an axis as it is
    interpolator: Interpolator = "sitkBSpline"
    centred: bool = False  # IBSI's resampling: centres of the grids coincide, and the mask is interpolated linearly
    crop: bool = False  # resampling always crops
    padding: int = 5  # voxels kept around the region by a crop, for the filters
    resegment: tuple[float, ...] | None = None  # (lowest[, highest]) value that stays in the region
    resegment_mode: Literal["absolute", "relative", "sigma"] = "absolute"
    resegment_shape: bool = False

    def __post_init__(self) -> None:
        if not (0 < self.scale < math.inf and (self.outliers is None or self.outliers > 0)):
            raise RadiomicsViTError(
                f"Normalisation needs a scale and outlier limit above 0, but has {self.scale} and {self.outliers}."
            )
        if self.spacing is not None and not (
            len(self.spacing) in (2, 3) and all(0 <= s < math.inf for s in self.spacing)
        ):
            raise RadiomicsViTError(
                f"The new spacing must be 2 or 3 numbers of 0 or more, but is {list(self.spacing)}."
            )
        if self.resegment is not None and (len(self.resegment) not in (1, 2) or any(map(math.isnan, self.resegment))):
            raise RadiomicsViTError(f"The range to resegment to must be 1 or 2 numbers, but is {list(self.resegment)}.")
        if not 0 <= self.padding < 2**31:
            raise RadiomicsViTError(f"The padding must be 0 or more voxels, but is {self.padding}.")

    @property
    def looks_around(self) -> bool:
        """Whether voxels outside the region matter."""
        return self.normalize or self.spacing is not None


def condition(
    lesion: Lesion, settings: Conditioning, *, for_filters: bool, keep_slices: bool, truncate: bool
) -> Lesion:
    """`lesion` normalised, and resampled or cropped.

    Args:
        for_filters: whether the image outside the region will be read.
        keep_slices: resample within the slices only.
        truncate: keep an integer type through resampling, as PyRadiomics does. Its published values rest on that.
    """
    if not (settings.looks_around or for_filters):
        return lesion
    lesion, intensity = _Intensities.of(lesion, settings)
    if settings.spacing is not None:
        ratios = _size_ratios(lesion, settings, keep_slices)
        if not np.allclose(ratios, 1):
            return _resample(lesion, ratios, intensity, settings, truncate)
    kept = lesion.image.geometry.whole
    if settings.crop or settings.spacing is not None or not for_filters:
        kept = pad_box(lesion, settings.padding)
    return _on(lesion, intensity(lesion.image.crop(kept)), box_within(lesion.box, kept), lesion.mask, kept[0].start)


def resegment(lesion: Lesion, settings: Conditioning) -> Bools:
    """The part of `lesion.mask` whose values lie in the range that `settings` ask for."""
    if settings.resegment is None:
        return lesion.mask
    values = lesion.values[lesion.mask].astype(float)
    limits = np.sort(settings.resegment)
    if settings.resegment_mode == "relative":
        limits = values.max() * limits
    elif settings.resegment_mode == "sigma":
        limits = values.mean() + values.std() * limits
    low, high = (*limits, math.inf)[:2]
    mask = lesion.mask.copy()
    mask[lesion.mask] = (values >= low) & (values <= high)
    if not mask.any():
        raise RadiomicsViTError(
            f"Resegmenting to the range {low:g} to {high:g} leaves nothing of region {lesion.name}, whose values run "
            f"from {values.min():g} to {values.max():g}. Check that the range suits this kind of image."
        )
    return mask


def pad_box(lesion: Lesion, voxels: int) -> Box:
    """The lesion's box with `voxels` more on every side, as far as the image goes."""
    return lesion.image.geometry.clip(tuple(slice(part.start - voxels, part.stop + voxels) for part in lesion.box))


@dataclass(frozen=True)
class _Intensities:
    """The normalisation of a whole image, to be applied to the part that is needed."""

    settings: Conditioning
    mean: float = 0.0
    deviation: float = 1.0

    @classmethod
    def of(cls, lesion: Lesion, settings: Conditioning) -> tuple[Lesion, "_Intensities"]:
        """Also fills voxels without a value, which interpolation and filters would spread."""
        array, missing = lesion.image.array, 0
        if array.dtype.kind == "f":
            missing = sum(plane.size - np.count_nonzero(np.isfinite(plane)) for plane in array)
        if not (missing or settings.normalize):
            return lesion, cls(settings)
        count = array.size - missing
        mean = sum(float(values.sum()) for values in map(_finite_values, array)) / count
        squares = sum(float(((values - mean) ** 2).sum()) for values in map(_finite_values, array))
        if missing:
            filled = replace(lesion.image, array=np.nan_to_num(array, nan=mean, posinf=mean, neginf=mean))
            note = f"For interpolation and filters, {missing} NaN or infinite voxels took the image's mean."
            lesion = replace(lesion, image=filled, notes=(*lesion.notes, note))
        return lesion, cls(settings, mean, math.sqrt(squares / max(count - 1, 1)) or 1.0)

    def __call__(self, image: Image) -> Image:
        if not self.settings.normalize:
            return image
        array = np.subtract(image.array, self.mean, dtype=float)
        array *= 1 / self.deviation
        if self.settings.outliers is not None:
            array.clip(-self.settings.outliers, self.settings.outliers, out=array)
        array *= self.settings.scale
        return replace(image, array=array)


def _finite_values(plane: Array) -> Floats:
    return (plane[np.isfinite(plane)] if plane.dtype.kind == "f" else plane).astype(float)


def _size_ratios(lesion: Lesion, settings: Conditioning, keep_slices: bool) -> Floats:
    """New voxels for each old one, along (x, y, z). An axis on which the region is one voxel thick is kept."""
    geometry = lesion.image.geometry
    wanted = np.array((*(settings.spacing or ()), 0)[:3], float)
    if len(settings.spacing or ()) == 2 and not (geometry.is_2d or keep_slices):
        raise RadiomicsViTError("The new spacing has 2 numbers, but the image is 3D. Add a third; 0 keeps the slices.")
    if not geometry.spacing_known:
        raise RadiomicsViTError("The image states no pixel size, so it cannot be resampled in mm. Give its spacing.")
    kept = (wanted == 0) | (np.array(lesion.mask.shape[::-1]) == 1) | [False, False, keep_slices]
    return np.array(geometry.spacing) / np.where(kept, geometry.spacing, wanted)


def _resample(
    lesion: Lesion, ratios: Floats, intensity: _Intensities, settings: Conditioning, truncate: bool
) -> Lesion:
    import SimpleITK as sitk

    old = lesion.image.geometry
    grid, first_slice, source_box = _new_grid(lesion, ratios, settings)
    # Where a new voxel falls on an old one, truncation hangs on the last bit, so the spline sees the whole image.
    truncate &= lesion.image.array.dtype.kind in "iu" and not (settings.normalize or settings.centred)
    source = intensity(lesion.image if truncate else lesion.image.crop(source_box))
    if not truncate:
        source = replace(source, array=source.array.astype(float, copy=False))
    values = _interpolate(source.to_sitk(), grid, getattr(sitk, settings.interpolator), settings.centred)
    if settings.centred and np.array_equal(source.array, np.rint(source.array)):
        values = np.rint(values)

    # The mask keeps the image's origin, since ties between two nearest voxels are broken by rounding.
    corner = tuple(slice(0, part.stop) for part in pad_box(lesion, 1))
    drawn = np.zeros(old.crop(corner).shape, np.uint8)
    drawn[lesion.box] = lesion.mask
    outline = Image(drawn, replace(old, shape=drawn.shape))
    if settings.centred:
        outline = outline.crop(pad_box(lesion, 1))
        inside = _interpolate(sitk.Cast(outline.to_sitk(), sitk.sitkFloat32), grid, sitk.sitkLinear, True) >= 0.5
    else:
        inside = _interpolate(outline.to_sitk(), grid, sitk.sitkNearestNeighbor, False) != 0
    if (box := bounding_box(inside)) is None:
        raise RadiomicsViTError(
            f"Region {lesion.name} is smaller than a voxel of the new spacing. Choose a finer spacing."
        )
    return _on(lesion, Image(values, grid), box, np.ascontiguousarray(inside[box]), first_slice)


def _new_grid(lesion: Lesion, ratios: Floats, settings: Conditioning) -> tuple[Geometry, int, Box]:
    """The padded region on the new grid, the index of its first slice, and the old voxels that it depends on."""
    old = lesion.image.geometry
    old_size = np.array(old.shape[::-1])
    size = np.ceil(old_size * ratios)
    start, stop = (np.array([getattr(part, end) for part in lesion.box[::-1]]) for end in ("start", "stop"))
    first = np.maximum(np.floor((start - 0.5) * ratios - settings.padding), 0)
    last = np.minimum(np.ceil((stop - 0.5) * ratios + settings.padding), size - 1)
    if not np.prod(last - first + 1) <= _MAX_RESAMPLED_VOXELS:
        raise RadiomicsViTError(
            f"At a spacing of {list(settings.spacing or ())} mm, the region would need over 2^28 voxels. "
            "Choose a coarser one."
        )
    old_spacing = np.array(old.spacing)
    wanted = np.array((*(settings.spacing or ()), 0)[:3], float)
    spacing = np.where(ratios == 1, old_spacing, wanted)
    # The index, on the old grid, of the new grid's first voxel.
    offset = (
        ((old_size - 1) - (size - 1) / ratios) / 2 if settings.centred else 0.5 * (spacing - old_spacing) / old_spacing
    )
    origin = offset + first / ratios
    grid = replace(
        old, shape=tuple((last - first + 1)[::-1]), spacing=tuple(spacing), origin=old.position(origin[::-1])
    )
    needed = zip(origin[::-1] - _SPLINE_REACH, (offset + last / ratios)[::-1] + _SPLINE_REACH + 1, strict=True)
    return grid, int(first[2]), old.clip(tuple(slice(int(low), int(high)) for low, high in needed))


def _interpolate(image: Any, grid: Geometry, interpolator: int, extend: bool) -> Array:
    import SimpleITK as sitk

    place = (grid.origin, grid.spacing, grid.direction)
    return sitk_array(
        sitk.Resample(image, grid.shape[::-1], sitk.Transform(), interpolator, *place, 0, image.GetPixelID(), extend)
    )


def _on(lesion: Lesion, image: Image, box: Box, mask: Bools, first_slice: int) -> Lesion:
    """`lesion` on another image, whose slice 0 was slice `first_slice`."""
    return replace(lesion, image=image, box=box, mask=mask, first_slice=int(lesion.stored_indices(first_slice)))

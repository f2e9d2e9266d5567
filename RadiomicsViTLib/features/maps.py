"""Feature maps: the features of a small window around each voxel of a region."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ..arrays import Array, Bools, Floats
from ..errors import RadiomicsViTError
from ..imaging.conditioning import pad_box
from ..imaging.filters import apply_filter
from ..imaging.geometry import box_shape, box_within
from ..imaging.image import Image
from ..imaging.reading import Source, Spacing
from ..imaging.regions import Lesion, load_lesion
from ..imaging.scan import Frame
from ..imaging.segments import Label
from ..records import checked
from .batch import Batch
from .catalogue import SHAPES, column_names, select
from .discretisation import refuse_coarse_default, refuse_too_many_levels, whole_levels
from .engine import run_families
from .extraction import loading_options, prepare
from .family import Family
from .params import Params, choose_settings
from .settings import FeatureSettings

Progress = Callable[[int, int], object]
_VOXELS_PER_BATCH = 1 << 15


def feature_maps(
    image: Source,
    mask: Source,
    *,
    features: Sequence[str] | None = None,
    kernel_radius: int | None = None,
    params: Params = None,
    bin_width: float | None = None,
    bin_count: int | None = None,
    spacing: Spacing = None,
    label: Label = None,
    frame: Frame = None,
    plane: str | None = None,
    progress: Progress | None = None,
) -> dict[str, Image]:
    """A float32 map for each feature, by column name, on the region's bounding box plus the kernel radius.

    Args:
        features: such as "glcm_JointEntropy", or a whole family such as "ngtdm". The default is all but shape.
        kernel_radius: in voxels; the default of 1 gives windows of 3 x 3 x 3.
        progress: called with the windows done and their total, for each filtered image.
        The others are as for `extract`.
    """
    settings = choose_settings(params, bin_width=bin_width, bin_count=bin_count)
    if features is not None:
        names = [name.strip().removeprefix("original_") for name in checked(tuple[str, ...], features, "features")]
        families = tuple(name.partition("_")[0] for name in names)
        single = tuple(name for name, family in zip(names, families, strict=True) if family not in names)
        settings = replace(settings, families=families, features=single)
    if kernel_radius is not None:
        settings = replace(
            settings, kernel=replace(settings.kernel, radius=checked(int, kernel_radius, "kernel_radius"))
        )
    options = loading_options(settings, label=label, plane=plane)
    options["margin"] = None  # windows reach outside the region
    return lesion_maps(load_lesion(image, mask, spacing=spacing, frame=frame, **options), settings, progress)


def lesion_maps(lesion: Lesion, settings: FeatureSettings, progress: Progress | None = None) -> dict[str, Image]:
    """As `feature_maps`, for a lesion that was loaded with the image around it."""
    families = [family for family in select(settings, planar=False) if family.name not in SHAPES]
    if not families or settings.feature_set == "fusco":
        raise RadiomicsViTError(
            "Maps show PyRadiomics' intensity and texture features. Choose one, such as glcm_Contrast."
        )
    lesion, region = prepare(lesion, settings, by_slice=False)
    box = pad_box(lesion, settings.kernel.radius)
    centres = np.zeros(box_shape(box), bool)
    centres[box_within(lesion.box, box)] = region
    geometry = lesion.image.geometry.crop(box)
    planar_axis = 0 if lesion.image.array.shape[0] == 1 else settings.planar_axis
    maps = {}
    for image_type in settings.filters:
        local = replace(settings.for_image(image_type), planar_axis=planar_axis)
        if image_type.kind == "original":
            refuse_coarse_default(lesion.values, region, local)
        for name, values in apply_filter(lesion.image, box, image_type, planar_axis=planar_axis):
            columns = column_names(families, name)
            stack = np.full((len(columns), centres.size), settings.kernel.background, np.float32)
            places, done = centres.ravel().nonzero()[0], 0
            for rows in _window_features(values, centres, geometry.spacing, families, local):
                stack[:, places[done : done + len(rows)]] = rows.T
                done += len(rows)
                if progress:
                    progress(done, len(places))
            for column, flat in zip(columns, stack, strict=True):
                maps[column] = Image(flat.reshape(centres.shape), geometry, lesion.notes)
    return maps


def _window_features(
    values: Array, centres: Bools, spacing: Sequence[float], families: Sequence[Family], settings: FeatureSettings
) -> Iterator[Floats]:
    """(windows, features) for the windows around `centres`, a batch at a time. All windows share one binning."""
    usable = centres if settings.kernel.masked else np.isfinite(values)
    levels, level_range = whole_levels(values, usable, settings)
    refuse_too_many_levels(len(np.unique(levels[usable])))
    axes = tuple(axis for axis in range(3) if axis != settings.planar_axis)
    radii = [settings.kernel.radius * (axis in axes) for axis in range(3)]
    shape = [2 * radius + 1 for radius in radii]
    level_windows, value_windows = (
        sliding_window_view(np.pad(array, [(radius, radius) for radius in radii]), shape)
        for array in (levels, values.astype(float))
    )
    positions = np.array(centres.nonzero())
    at_once = max(1, _VOXELS_PER_BATCH // int(np.prod(shape)))
    for start in range(0, positions.shape[1], at_once):
        chosen = tuple(positions[:, start : start + at_once])
        window_levels = level_windows[chosen]
        inside = window_levels > 0
        batch = Batch(
            inside, value_windows[chosen][inside], spacing[::-1], axes, settings, window_levels[inside], level_range
        )
        yield run_families(batch, families)

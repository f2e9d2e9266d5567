"""From an image and a mask to a table of features."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, cast

import numpy as np

from ..arrays import Array, Bools, Floats
from ..errors import RadiomicsViTError
from ..imaging.conditioning import condition, resegment
from ..imaging.geometry import bounding_box
from ..imaging.named_regions import Regions, RegionSpec, ShellSpec, separated
from ..imaging.reading import Source, Spacing
from ..imaging.regions import Lesion, load_lesions, name_and_part
from ..imaging.scan import Frame
from ..imaging.segments import Label
from ..imaging.suv_values import SuvSpec
from ..notes import Note, Shareable
from ..records import unknown_name
from .catalogue import SHAPES, select
from .discretisation import whole_levels
from .engine import WORTH_THREADS
from .family import Family
from .params import Params, choose_settings
from .passes import passes_over, run_passes
from .settings import FeatureSettings, Mode
from .shape import SHAPE, SHAPE_2D
from .surroundings import padded_conditioning, peak_margin_mm, with_peak_margin
from .table import FeatureTable, stack_tables
from .wide import wide_table

MIN_SLICE_PIXELS = 17
ENGINES = ("native", "pyradiomics")
MODES = ("slices", "volume")
_DEFAULTS = FeatureSettings()


class RegionTooSmallError(RadiomicsViTError):
    """A region has too few voxels for the features that were asked for."""


def extract(
    image: Source,
    mask: Source,
    mode: str | None = None,
    *,
    spacing: Spacing = None,
    label: Label = None,
    frame: Frame = None,
    plane: str | None = None,
    suv: SuvSpec = None,
    split_lesions: bool = False,
    regions: Regions | RegionSpec = None,
    shells: ShellSpec = None,
    wide: bool = False,
    bin_width: float | None = None,
    bin_count: int | None = None,
    families: Sequence[str] | None = None,
    feature_set: str | None = None,
    aggregation: str | None = None,
    ibsi_filters: Sequence[str] | str | None = None,
    n4: bool | None = None,
    reference: str | int | None = None,
    reference_mode: str | None = None,
    params: Params = None,
    engine: str = "native",
) -> FeatureTable:
    """Radiomic features of each region of `mask`.

    Args:
        image, mask: a path, a SimpleITK image, or an array in (z, y, x) or (y, x) order.
        mode: "slices" for a row for each slice of more than 16 pixels, or "volume" for one row for each region.
            The default is "slices". With `params`, IBSI's set or an aggregation, it is "volume".
        spacing: (x, y[, z]) in mm, for arrays and pictures.
        label: the values or segment names that make up the region. By default each gets its own rows.
        frame: of a 4D series, a frame or a subtraction of two.
        plane: "axial" (the default), "coronal" or "sagittal".
        suv: for PET DICOM, values in place of its header's, as for `read_image`.
        split_lesions: measure each separate part of a region by itself. Labels are then "1 part 1" for the largest,
            "1 part 2" and so on.
        regions: the labels that make up each region, such as {"core": [1, 4]}, in place of rows for each label.
        shells: thicknesses in mm. 3 adds the region "shell3": outside the whole lesion, and within 3 mm of it.
        wide: give one row, with columns `REGION:feature`. The default mode is then "volume"; slices are averaged.
            With `split_lesions`, each separate part of the regions together has a row, labelled "part 1" and so on.
        bin_width, bin_count: the default is a width of 25.
        families: such as ["firstorder", "glcm"].
        feature_set: "pyradiomics" (the default), "ibsi" for the 169 features that IBSI has standardised, or "fusco"
            for the 48 of Fusco et al. 2022.
        aggregation: how a volume's texture matrices are combined, in IBSI's terms, such as "3D_comb" or "2D_avg".
        ibsi_filters: adds the features of filtered images: some of "mean", "log", "laws", "gabor", "wavelet" and
            "simoncelli", or "all". A parameter file can give them other settings.
        n4: correct an MRI's bias field first.
        reference: the label or segment of a normal tissue in `mask`, by which the values are scaled.
        reference_mode: "mean" (the default) gives that tissue a mean of 100; "standard" gives it mean 0 and SD 100.
        params: a PyRadiomics parameter file or its content, a preset's name, or `FeatureSettings`.
            The other arguments take precedence.
        engine: "pyradiomics" computes the same request with PyRadiomics, where it is installed.

    Raises:
        RadiomicsViTError: for input that cannot be read or aligned, a region that is too small, or a bad setting.
    """
    mode = mode or ("volume" if wide and not isinstance(params, FeatureSettings) else None)
    settings = choose_settings(
        params,
        mode=mode,
        bin_width=bin_width,
        bin_count=bin_count,
        families=families,
        feature_set=feature_set,
        aggregation=aggregation,
        ibsi_filters=ibsi_filters,
        n4=n4,
        reference=reference,
        reference_mode=reference_mode,
    )
    chosen = Regions.of(regions, shells)
    reading: dict[str, Any] = {"spacing": spacing, "label": label, "frame": frame, "plane": plane, "suv": suv}
    lesions = load_regions(image, mask, settings, regions=chosen, split=split_lesions, wide=wide, **reading)
    table = extract_lesions(lesions, settings, engine)
    return wide_table(table, chosen, split=split_lesions) if wide else table


def extract_lesions(lesions: Sequence[Lesion], settings: FeatureSettings, engine: str) -> FeatureTable:
    """The rows of all `lesions`. Those that are too small get a warning instead, unless all are."""
    tables, refusals = [], []
    for lesion in lesions:
        try:
            tables.append(extract_lesion(lesion, settings=settings, engine=engine))
        except RegionTooSmallError as refusal:
            refusals.append(refusal)
    if not tables:
        raise refusals[0]
    table = stack_tables(tables)
    return replace(table, warnings=(*table.warnings, *(refusal.cause for refusal in refusals)))


def load_regions(
    image: Source,
    mask: Source,
    settings: FeatureSettings,
    *,
    label: Label = None,
    plane: str | None = None,
    regions: Regions | None = None,
    split: bool = False,
    wide: bool = False,
    **reading: Any,
) -> list[Lesion]:
    """`load_lesions`, or the named `regions` and shells, as `settings` need them; with `split`, part by part.

    Each region numbers its own parts, unless they are for a `wide` table, where one row holds several regions.
    """
    options = loading_options(settings, label=label, plane=plane) | reading

    def load(**changes: Any) -> list[Lesion]:
        if split and wide:
            chosen = regions or Regions()
            return chosen.lesions_by_part(chosen.load(image, mask, **options | changes))
        if regions:
            return regions.lesions(regions.load(image, mask, **options | changes), split=split)
        return separated(load_lesions(image, mask, **options | changes), split=split)

    try:
        return load(label=label) if regions and regions.named else load()
    except RadiomicsViTError:
        # Parameter files say `label: 1` by habit, and a mask that is a picture says 255 for the same.
        if label is None and settings.label == 1:
            lesions = load(label=None)
            if {name_and_part(lesion.name)[0] for lesion in lesions} - set(regions.names if regions else ()) == {"255"}:
                return lesions
        raise


def loading_options(settings: FeatureSettings, *, label: Label = None, plane: str | None = None) -> dict[str, Any]:
    """For `load_lesions`: the label, the axes and as much of the image as `settings` call for."""
    return {
        "label": settings.label if label is None else label,
        "correction": settings.correction,
        "plane": plane or ("stored" if settings.as_pyradiomics else "axial"),
        "margin": None if settings.conditioning.looks_around or _has_filters(settings) else peak_margin_mm(settings),
    }


def extract_lesion(
    lesion: Lesion, *, mode: str | None = None, settings: FeatureSettings = _DEFAULTS, engine: str = "native"
) -> FeatureTable:
    """The features of one lesion, with slices by ascending stored index. `mode` overrides that of `settings`."""
    return extract_together([lesion], mode=mode, settings=settings, engine=engine)[0]


def extract_together(
    lesions: Sequence[Lesion], *, mode: str | None = None, settings: FeatureSettings = _DEFAULTS, engine: str = "native"
) -> list[FeatureTable]:
    """As `extract_lesion` for each. Small lesions share a batch, which is faster, and can change the last digits."""
    mode = mode or settings.mode
    for kind, name, known in (("mode", mode, MODES), ("engine", engine, ENGINES)):
        if name not in known:
            raise unknown_name(kind, name, known)
    if mode != settings.mode:
        settings = replace(settings, mode=cast(Mode, mode))
    layouts = [_Layout(*prepare(lesion, settings, by_slice=mode == "slices"), settings) for lesion in lesions]
    return _tables(layouts, settings, engine)


def extract_prepared(lesion: Lesion, region: Bools, settings: FeatureSettings, *, solid: bool) -> FeatureTable:
    """As `extract_lesion`, from what `prepare` gives. With `solid`, an image of one slice is a volume."""
    return _tables([_Layout(lesion, region, settings, solid=solid)], settings, "native")[0]


class _Layout:
    """A prepared lesion's table, short of its values: the rows that it will have, and the passes that fill them."""

    def __init__(self, lesion: Lesion, region: Bools, settings: FeatureSettings, *, solid: bool = False) -> None:
        self.by_slice = settings.mode == "slices"
        planar = self.by_slice or (lesion.image.array.shape[0] == 1 and not solid)
        self.lesion, region = with_peak_margin(lesion, region, settings, planar=planar)
        outline = _outline(self.lesion, region, settings)
        self.pixels = np.array([np.count_nonzero(plane) for plane in region])
        families, self.warnings = _fitting_families(settings, outline, planar=planar)
        if planar and not self.by_slice and settings.planar_axis is not None and settings.as_pyradiomics:
            self.warnings.append(
                Note(
                    "force_2d",
                    "On a 2D image, force2D makes PyRadiomics drop directions. "
                    "All four are kept here, so texture differs.",
                )
            )
        self.kept = self.pixels >= MIN_SLICE_PIXELS
        if self.by_slice:
            self.warnings += _small_slices(lesion.name, self.pixels)
            if not self.kept.all():
                both = region & self.kept[:, None, None]
                region, outline = both, both if outline is region else outline & self.kept[:, None, None]
        self.passes = passes_over(self.lesion, outline, region, families, settings, planar=planar, solid=solid)

    def table(self, names: tuple[str, ...], values: Floats) -> FeatureTable:
        lesion, pixels = self.lesion, self.pixels
        notes, unit = (*self.warnings, *lesion.notes), lesion.acquisition.unit
        if not self.by_slice:
            return FeatureTable(names, values, None, pixels.sum(keepdims=True), (lesion.name,), notes, unit)
        indices = lesion.stored_indices(lesion.box[0].start + self.kept.nonzero()[0])
        order = indices.argsort()
        labels = (lesion.name,) * len(order)
        return FeatureTable(names, values[order], indices[order], pixels[self.kept][order], labels, notes, unit)


def _tables(layouts: Sequence[_Layout], settings: FeatureSettings, engine: str) -> list[FeatureTable]:
    voxels = max(layout.lesion.mask.size for layout in layouts)
    large = engine == "native" and _has_filters(settings) and 4 * voxels > WORTH_THREADS
    columns = run_passes([layout.passes for layout in layouts], engine, threaded=large)
    tables = []
    for layout, (names, values) in zip(layouts, columns, strict=True):
        if repeated := [name for name, count in Counter(names).items() if count > 1 and name.startswith("ibsi-")]:
            raise RadiomicsViTError(f"The filtered image {repeated[0].partition('_')[0]} is asked for twice. Keep one.")
        if not np.isfinite(values).all() and engine == "native":
            raise RadiomicsViTError(
                f"The values in region {layout.lesion.name} are too large to compute with. Rescale the image."
            )
        tables.append(layout.table(names, values))
    return tables


def count_grey_levels(lesion: Lesion, settings: FeatureSettings = _DEFAULTS) -> int:
    """How many grey levels the whole lesion occupies in the unfiltered image."""
    lesion, region = prepare(lesion, replace(settings, filters=_DEFAULTS.filters), by_slice=settings.mode == "slices")
    return len(np.unique(whole_levels(lesion.values, region, settings)[0][region]))


def prepare(lesion: Lesion, settings: FeatureSettings, *, by_slice: bool, margin: int = 0) -> tuple[Lesion, Bools]:
    """The conditioned lesion, and the part of its mask that resegmentation leaves.

    Args:
        margin: the voxels around the lesion for which IBSI's filters must be right too.
    """
    lesion = condition(
        lesion,
        padded_conditioning(settings, lesion.image.geometry, margin),
        for_filters=_has_filters(settings),
        keep_slices=by_slice,
        as_pyradiomics=settings.as_pyradiomics,
    )
    region = resegment(lesion, settings.conditioning)
    if settings.minimum_dimensions or settings.minimum_voxels:
        coordinates = region.nonzero()
        dimensions = sum(along.min() < along.max() for along in coordinates)
        if dimensions < settings.minimum_dimensions or len(coordinates[0]) <= settings.minimum_voxels:
            raise RegionTooSmallError(
                Note(
                    "region_too_small",
                    "Region {name} has {voxels} voxels in {dimensions} dimensions. "
                    "The settings ask for more than {least_voxels} (minimumROISize) "
                    "in at least {least_dimensions} (minimumROIDimensions).",
                    name=lesion.name,
                    voxels=len(coordinates[0]),
                    dimensions=dimensions,
                    least_voxels=settings.minimum_voxels,
                    least_dimensions=settings.minimum_dimensions,
                )
            )
    return lesion, region


def _outline(lesion: Lesion, region: Bools, settings: FeatureSettings) -> Bools:
    """The mask that shape is taken from."""
    if region is lesion.mask or settings.conditioning.resegment_shape:
        return region
    if not settings.as_pyradiomics or settings.mode == "slices" or settings.feature_set == "ibsi":
        return lesion.mask
    outline, box = np.zeros_like(region), bounding_box(region)
    outline[box] = lesion.mask[box]  # PyRadiomics crops every mask to the box of the resegmented one
    return outline


def _fitting_families(settings: FeatureSettings, outline: Bools, *, planar: bool) -> tuple[list[Family], list[str]]:
    """The chosen families, with only the shape that the rows have, and a warning if that leaves none.

    A volume has a 2D shape too if it is one voxel thick across the axis of 2D texture, as in PyRadiomics.
    """
    families = list(select(settings, planar=planar))
    if not planar and settings.planar_axis is not None and outline.shape[settings.planar_axis] == 1:
        return families, []
    unfit, needs = (
        (SHAPE, "a 3D image") if planar else (SHAPE_2D, "the mode 'slices', or force2D and a mask on one slice")
    )
    fitting, reason = [family for family in families if family.name != unfit.name], f"{unfit.name} needs {needs}"
    if not fitting:
        raise RadiomicsViTError(f"No feature is left to compute, since {reason}.")
    lost = len(fitting) < len(families) and not any(family.name in SHAPES for family in fitting)
    if lost:
        return fitting, [Note("no_shape", "There are no shape columns, since {reason}.", reason=Shareable(reason))]
    return fitting, []


def _small_slices(name: str, pixels: Array) -> list[str]:
    limit = Shareable(MIN_SLICE_PIXELS - 1)
    if pixels.max() < MIN_SLICE_PIXELS:
        raise RegionTooSmallError(
            Note(
                "region_too_small",
                "Region {name} has at most {pixels} pixels in a slice, and more than {limit} are needed. "
                "Outline more of the lesion, or take its features as a whole with the mode 'volume'.",
                name=name,
                pixels=pixels.max(),
                limit=limit,
            )
        )
    skipped = np.count_nonzero((pixels > 0) & (pixels < MIN_SLICE_PIXELS))
    if not skipped:
        return []
    slices = Shareable("slice" if skipped == 1 else "slices")
    return [
        Note(
            "small_slices",
            "Skipped {count} {slices} of {limit} pixels or fewer in region {name}.",
            count=skipped,
            slices=slices,
            limit=limit,
            name=name,
        )
    ]


def _has_filters(settings: FeatureSettings) -> bool:
    return any(image_type.kind != "original" for image_type in settings.filters)

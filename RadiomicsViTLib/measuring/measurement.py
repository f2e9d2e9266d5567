"""One image of one lesion, measured as a recipe asks."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..errors import RadiomicsViTError
from ..features.extraction import extract_together
from ..features.table import FeatureTable
from ..imaging.geometry import bounding_box
from ..imaging.named_regions import DividedLesion
from ..imaging.reading import Source, Spacing
from ..imaging.regions import Lesion, load_lesion
from ..imaging.scan import Frame
from ..imaging.segments import Label
from ..imaging.suv_values import SuvSpec
from ..notes import Note
from .appearance import measure_appearance
from .domain_measures import measure_kinds, measure_traits
from .preparation import looks_around, margin_mm, normalised, on_model_grid
from .recipe import LESION, ImageRecipe, column_name
from .region_columns import region_columns
from .regridding import AxisGrid, regrid_values

_PATCH_SIDE = 4
_SMALL_BOX = 1 << 16  # voxels. Larger outlines gain nothing from one batch, which would only take more memory


@dataclass(frozen=True, kw_only=True, eq=False)
class Measurement:
    """Small enough to cache: it holds no voxels."""

    names: tuple[str, ...]
    values: Floats
    """(slices, names), or one row in the mode "volume"."""
    slice_indices: Ints
    """Ascending, along the stored axis. In the mode "volume", all the slices that the one row stands for."""
    pixels: Ints
    """The lesion's pixels in each of those slices, on the user's grid."""
    traits: dict[str, float]
    warnings: tuple[str, ...]
    doubts: tuple[str, ...]
    """Reasons why no model of this recipe can be trusted on this image."""


def load_for(
    recipe: ImageRecipe,
    image: Source,
    mask: Source,
    *,
    spacing: Spacing = None,
    label: Label = None,
    frame: Frame = None,
    plane: str | None = None,
    suv: SuvSpec = None,
) -> Lesion:
    """The lesion that a model of `recipe` is to measure. `frame` and `plane` overrule the recipe's."""
    regions, margin, frame = recipe.regions, margin_mm(recipe), recipe.frame if frame is None else frame
    reading: dict[str, Any] = {"spacing": spacing, "label": label, "frame": frame, "plane": plane or recipe.plane}
    reading |= {"suv": suv, "correction": recipe.features.correction}
    if regions.named:
        return regions.load(image, mask, margin=margin, **reading).with_parts_noted()
    merge = recipe.merge_compartments
    lesion = load_lesion(image, mask, margin=regions.reach(margin), merge_compartments=merge, **reading)
    return (regions.divide([lesion]) if regions else lesion).with_parts_noted()


def measure(lesion: Lesion, recipe: ImageRecipe, *, rehearse: bool = False) -> Measurement:
    """Prepare `lesion`, and compute every column of `recipe`.

    Training asks to `rehearse`, which adds to the traits how the lesion would look after each common mistake.

    Raises:
        RadiomicsViTError: for a 2D image where a 3D one is expected or the reverse, or a lesion that is too small.
    """
    (measurement,), (placed,) = _measure_together([lesion], recipe)
    traits = measure_traits(lesion, recipe) | measure_kinds(lesion.acquisition, recipe)
    return replace(measurement, traits=traits | measure_appearance(placed, rehearse=rehearse))


def measure_copies(copies: Sequence[Lesion], recipe: ImageRecipe, *, otherwise: Measurement) -> list[Measurement]:
    """As `measure`, for altered copies of one lesion. They are never checked, and so have no traits.

    Small ones share a batch. The lesion itself is never in it, so that training and prediction agree to the last digit.
    The changed outline of a tiny lesion can be too small to measure, and gets `otherwise`.
    """
    is_small = all(copy.mask.size <= _SMALL_BOX for copy in copies) and not looks_around(recipe)
    if len(copies) > 1 and is_small:
        with suppress(RadiomicsViTError):  # one by one, it shows which of them cannot be measured
            return _measure_together(copies, recipe)[0]
    measurements = []
    for copy in copies:
        try:
            measurements += _measure_together([copy], recipe)[0]
        except RadiomicsViTError:
            measurements.append(otherwise)
    return measurements


def _measure_together(outlines: Sequence[Lesion], recipe: ImageRecipe) -> tuple[list[Measurement], list[Lesion]]:
    """The measurements, without traits, of `outlines` on one image; and each outline on the model's grid."""
    geometry = outlines[0].image.geometry
    if recipe.dimensions not in (None, found := 2 if geometry.is_2d else 3):
        advice = "Give it the whole volume" if found == 2 else "Give it one slice"
        raise RadiomicsViTError(
            f"The image is {found}D, but the model was made for {recipe.dimensions}D images. "
            f"{advice}, or choose another model."
        )
    placed = [on_model_grid(outline, recipe, cubic=recipe.mode == "volume") for outline in outlines]
    prepared = [normalised(outline, recipe) for outline in placed]
    if recipe.regions:
        tables = [region_columns(*outline, recipe) for outline in zip(outlines, placed, strict=True)]
    else:
        tables = extract_together(prepared, mode=recipe.mode, settings=recipe.features)
    wholes: Sequence[FeatureTable | None] = [None] * len(outlines)
    if recipe.lesion_features:
        cubic = recipe.voxel_mm is None or abs(geometry.spacing[2] / recipe.voxel_mm - 1) < 1e-3
        solids = prepared
        if not cubic or looks_around(recipe):
            solids = [normalised(on_model_grid(outline, recipe, cubic=True), recipe) for outline in outlines]
        wholes = extract_together(solids, mode="volume", settings=recipe.lesion_features)
    return [_measurement(*parts, recipe) for parts in zip(outlines, prepared, tables, wholes, strict=True)], placed


def _measurement(
    lesion: Lesion, prepared: Lesion, table: FeatureTable, whole: FeatureTable | None, recipe: ImageRecipe
) -> Measurement:
    """The `table` of `lesion`, with the features of the `whole` lesion and the other columns of `recipe` beside it."""
    names, blocks = list(table.names), [table.values]
    pixels = np.count_nonzero(lesion.mask, axis=(1, 2))
    stored = lesion.stored_indices(lesion.box[0].start + np.arange(len(pixels)))
    indices = np.sort(stored[pixels > 0]) if recipe.mode == "volume" else np.asarray(table.slice_indices)
    if whole is not None:
        names += [column_name(LESION, name) for name in whole.names]
        blocks.append(np.repeat(whole.values, len(indices), axis=0))
    if recipe.rim_pixels or recipe.outline or recipe.patches:
        rows = [
            _measure_slice(prepared, (index - prepared.first_slice) * prepared.slice_step, recipe) for index in indices
        ]
        names += rows[0]
        blocks.append(np.array([list(row.values()) for row in rows]))
    values = np.hstack(blocks)
    return Measurement(
        names=tuple(names),
        values=np.where(np.isfinite(values), values, np.nan),
        slice_indices=indices,
        pixels=pixels[(indices - stored[0]) * lesion.slice_step],
        traits={},
        warnings=tuple(dict.fromkeys([*lesion.notes, *table.warnings, *_cropping_warnings(prepared, recipe)])),
        doubts=tuple(_doubts(lesion, recipe)),
    )


def _doubts(lesion: Lesion, recipe: ImageRecipe) -> Iterator[Note]:
    if isinstance(lesion, DividedLesion) and lesion.relabelled:
        yield Note(
            "other_labels",
            "The mask's labels are not the model's, which are {labels}. Renumber them.",
            labels=[int(label) if label.isdecimal() else label for label in recipe.regions.usual],
        )
    if recipe.voxel_mm and not lesion.image.geometry.spacing_known:
        yield Note(
            "pixel_size_assumed",
            "The image states no pixel size, so {mm:g} mm was assumed. Give its spacing.",
            mm=recipe.voxel_mm,
        )


def _cropping_warnings(prepared: Lesion, recipe: ImageRecipe) -> Iterator[Note]:
    if recipe.image_pixels:
        yield Note(
            "needs_whole_image", "This model needs the whole image. If the image was cropped, the result is wrong."
        )
    elif recipe.rim_pixels and _rim_is_cut(prepared, recipe.rim_pixels):
        yield Note(
            "rim_cut", "The image ends within the rim that the model looks at. If it was cropped, give more of it."
        )


def _rim_is_cut(prepared: Lesion, width: int) -> bool:
    across, *in_plane = prepared.box
    around = (across, *(slice(part.start - width, part.stop + width) for part in in_plane))
    return bool(np.isnan(prepared.image.array[around]).any())


def _measure_slice(lesion: Lesion, index: int, recipe: ImageRecipe) -> dict[str, float]:
    values = lesion.image.array[index]
    mask = np.zeros(values.shape, dtype=bool)
    mask[lesion.box[1:]] = lesion.mask[index - lesion.box[0].start]
    measures: dict[str, float] = {}
    # These two import SciPy, which takes longer than a whole prediction without them.
    if recipe.rim_pixels:
        from .surroundings import measure_surroundings

        measures |= measure_surroundings(values, mask, recipe.rim_pixels)
    if recipe.outline:
        from .outline import measure_outline

        measures |= measure_outline(mask)
    if recipe.patches:
        measures |= _patches(values, mask, recipe.patches)
    return measures


def _patches(values: Floats, mask: Bools, count: int) -> dict[str, float]:
    """The box around the lesion, shrunk to `count` x `count` patches, which are tokens as in the original ViT."""
    side = count * _PATCH_SIDE
    across, *in_plane = bounding_box(mask[None]) or ()
    grids = [AxisGrid.around(across, 1), *(AxisGrid.around(each, (each.stop - each.start) / side) for each in in_plane)]
    patches = regrid_values(values[None], grids).reshape(count, _PATCH_SIDE, count, _PATCH_SIDE).swapaxes(1, 2)
    return {
        f"patch{patch + 1}_{pixel + 1}": float(value)
        for (patch, pixel), value in np.ndenumerate(patches.reshape(count**2, -1))
    }

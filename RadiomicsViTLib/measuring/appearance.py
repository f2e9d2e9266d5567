"""How a lesion looks against its surroundings, and how it would look after each of the mistakes that users make.

Training compares the two, and so learns to notice those mistakes whatever kind of image the model is for. No measure
depends on the scale of the intensities, and all are taken on a small copy of a few slices.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ..arrays import Bools, Floats
from ..imaging.regions import Lesion
from .bands import ascending, mean, quantile, separation
from .regridding import AxisGrid, regrid_mask, regrid_values

MEASURES = (
    "edge_contrast", "rim_contrast", "core_contrast", "halo", "shadow", "margin_slope", "margin_alignment",
    "margin_steepness", "inner_steepness", "inner_level", "rim_level", "inner_skew", "rim_skew", "spread", "grain",
    "upright", "brightness", "low_brightness", "edge_brightness", "variation",
)  # fmt: skip
"""Model files keep weights in this order. A changed measure needs a new format."""


@dataclass(frozen=True)
class Mistake:
    """What is done to a training lesion, and what a user is told whose lesion looks like that."""

    words: str
    advice: str


_OTHER_IMAGE = "The image may be another sequence or modality, or inverted, or the outline may hold only a part."
_A_PART = "The outline seems to hold only a part of the lesion. Outline all that the model's card asks for."
MISTAKES = {
    "turned": Mistake(
        "picture turned by 90 degrees",
        "The tissue's layers do not run as they did in training. The picture may be turned, or another modality.",
    ),
    "brighter": Mistake(
        "lesion a third brighter",
        f"The lesion is brighter against the tissue around it than the training lesions. {_OTHER_IMAGE}",
    ),
    "darker": Mistake(
        "lesion a quarter darker",
        f"The lesion is darker against the tissue around it than the training lesions. {_OTHER_IMAGE}",
    ),
    "inverted": Mistake("image inverted", f"Bright and dark are not where they were in training. {_OTHER_IMAGE}"),
    "bright_part": Mistake("only the brightest part outlined", _A_PART),
    "dark_part": Mistake("the brightest part left out", _A_PART),
    "moved": Mistake(
        "outline moved off the lesion",
        "The outline does not follow an edge in the image. It may lie on normal tissue, or belong to another image.",
    ),
}
"""By the ids under which model files keep their checks. Where several checks fail, the first gives the advice."""

_SLICES = 7
_WIDTH = 40  # pixels, of the small copy of a lesion
_MARGIN = 6
_GAIN = 4 / 3  # of a lesion over its surroundings, about as from T1 to T2 in the brain
_TINY = 1e-9


def measure_appearance(lesion: Lesion, *, rehearse: bool = False) -> dict[str, float]:
    """The `MEASURES` of `lesion`, and two of its traits. With `rehearse`, also the measures after each mistake."""
    values, mask = _small_copy(lesion)
    if not mask.any():
        return {}
    picture, outline = lesion.image.is_2d, _Outline(mask)
    measures = _measures(values, outline, picture)
    measures["hollow"] = 100 * (1 - np.count_nonzero(mask) / np.count_nonzero(_filled(mask)))
    if picture and "brightness" in measures:  # few pictures have a header that names their modality
        measures["contrast"] = measures["brightness"]
    for mistake, wrong_values, wrong_outline in _mistakes(values, outline, picture) if rehearse else ():
        wrong = _measures(wrong_values, wrong_outline, picture)
        measures |= {after_mistake(mistake, name): value for name, value in wrong.items()}
    return measures


def after_mistake(mistake: str, measure: str) -> str:
    return f"{mistake}/{measure}"


def _small_copy(lesion: Lesion) -> tuple[Floats, Bools]:
    """Slices that each stand for an equal share of the lesion. NaN is off the image, or blank."""
    areas = np.count_nonzero(lesion.mask, axis=(1, 2))
    slices = np.unique(np.searchsorted(areas.cumsum(), areas.sum() * (np.arange(_SLICES) + 0.5) / _SLICES))
    step = max(np.sqrt(4 * areas.max() / np.pi) / _WIDTH, 1)
    box = (slice(0, len(slices)), *lesion.box[1:])
    grids = [AxisGrid.around(box[0], 1), *(AxisGrid.around(part, step, margin=_MARGIN) for part in box[1:])]
    values = regrid_values(lesion.image.array[lesion.box[0].start + slices], grids)
    mask = regrid_mask(lesion.mask[slices], box, grids) & np.isfinite(values)
    values /= np.nanmax(abs(values), initial=0) or 1
    return np.where(mask | (values != 0), values, np.nan), mask  # blank: air, or a stripped skull


class _Outline:
    """A mask (slices, rows, columns) and the bands along its edge, which hold whatever image lies under it.

    A band is the positions of its pixels in the flattened image.
    """

    def __init__(self, mask: Bools) -> None:
        self.mask = mask
        one_out, one_in = _grown(mask, 1), _grown(~mask, 1)
        two_out, two_in = _grown(one_out, 1), _grown(one_in, 1)
        four_out = _grown(two_out, 2)
        self.inside, self.rim, self.inside_and_rim = map(np.flatnonzero, (mask, four_out & ~mask, four_out))
        self.core, self.edge = np.flatnonzero(~two_in), np.flatnonzero(mask & two_in)
        self.near, self.far = np.flatnonzero(two_out & ~mask), np.flatnonzero(four_out & ~two_out)
        self.margin = np.flatnonzero(one_out & one_in)
        self.share = _blurred(mask * 1.0)
        self.normal = _gradient(_blurred(self.share))
        self.margin_normal = self.normal.take(self.margin, axis=1)
        self.margin_normal_length = np.hypot(*self.margin_normal) + _TINY


def _mistakes(values: Floats, outline: _Outline, picture: bool) -> Iterator[tuple[str, Floats, _Outline]]:
    mask, share = outline.mask, outline.share
    if picture:  # a volume's header says how it lies
        yield "turned", values.swapaxes(1, 2), _Outline(mask.swapaxes(1, 2))
    gain = _GAIN**share
    yield "brighter", values * gain, outline
    yield "darker", values / gain, outline
    yield "inverted", np.nanmax(values) + np.nanmin(values) - values, outline
    soft = _blurred(np.where(mask, values, 0)) / (share + _TINY)
    bright = mask & _filled(mask & (soft > np.quantile(soft[mask], 0.7)))
    yield "bright_part", values, _Outline(bright)
    if not picture:  # such as a tumour's oedema without its core
        yield "dark_part", values, _Outline(mask & ~bright)
    _, rows, columns = mask.shape
    moved = np.pad(values, ((0, 0), (rows // 4, 0), (columns // 4, 0)), "reflect")[:, :rows, :columns]
    yield "moved", moved, outline


def _measures(values: Floats, outline: _Outline, picture: bool) -> dict[str, float]:
    flat = values.ravel()
    in_lesion, in_rim, in_core, in_edge, in_near, in_far = (
        ascending(flat, band)
        for band in (outline.inside, outline.rim, outline.core, outline.edge, outline.near, outline.far)
    )
    if not (in_lesion.size and in_rim.size):
        return {}
    gradient = _gradient(values)
    steepness = np.hypot(*gradient) + _TINY
    at_margin = steepness.take(outline.margin)
    along_margin = gradient.take(outline.margin, axis=1) * outline.margin_normal
    cosines = along_margin.sum(axis=0) / (at_margin * outline.margin_normal_length)
    margin_steepness = ascending(steepness, outline.margin)
    steepness[np.isnan(flat)] = np.nan  # the other bands leave out a blank pixel, even if its neighbours are known
    (inner_spread, inner_skew), (rim_spread, rim_skew) = _spread_and_skew(in_lesion), _spread_and_skew(in_rim)
    around = quantile(in_rim)
    measures = {
        "edge_contrast": separation(in_edge, in_near),
        "rim_contrast": separation(in_lesion, in_rim),
        "core_contrast": separation(in_core, in_edge),
        "halo": separation(in_near, in_far),
        "margin_slope": mean(cosines),
        "margin_alignment": mean(cosines**2),
        "margin_steepness": separation(margin_steepness, ascending(steepness, outline.far)),
        "inner_steepness": separation(ascending(steepness, outline.core), ascending(steepness, outline.rim)),
        "inner_skew": inner_skew,
        "rim_skew": rim_skew,
        "spread": inner_spread / (inner_spread + rim_spread),
        "grain": mean(steepness.take(outline.inside_and_rim)) / (inner_spread + rim_spread),
        "brightness": _relative(quantile(in_lesion), around),
        "low_brightness": _relative(quantile(in_lesion, 0.2), around),
        "edge_brightness": _relative(quantile(in_edge, 0.3), around),
        "variation": _relative(rim_spread, abs(around)),
    }
    if picture:  # in a volume, these mostly tell the plane in which it was acquired
        level = (gradient[0] / steepness) ** 2
        _, rows, columns = np.nonzero(outline.mask)
        downwards = outline.normal[0].take(outline.rim)
        below, above = ascending(flat, outline.rim[downwards < 0]), ascending(flat, outline.rim[downwards > 0])
        measures |= {
            "shadow": separation(below, above),
            "inner_level": mean(level.take(outline.core)),
            "rim_level": mean(level.take(outline.far)),
            "upright": (rows.std() + 1) / (rows.std() + columns.std() + 2),
        }
    return {name: float(value) for name, value in measures.items() if math.isfinite(value)}


def _gradient(values: Floats) -> Floats:
    """(2, pixels): down the rows and along them."""
    return np.array(np.gradient(values, axis=(1, 2))).reshape(2, -1)


def _grown(mask: Bools, pixels: int) -> Bools:
    """Within each slice. SciPy's morphology would take longer to import than a prediction takes."""
    for _ in range(pixels):
        before, mask = mask, mask.copy()
        mask[:, 1:] |= before[:, :-1]
        mask[:, :-1] |= before[:, 1:]
        mask[:, :, 1:] |= before[:, :, :-1]
        mask[:, :, :-1] |= before[:, :, 1:]
    return mask


def _filled(mask: Bools) -> Bools:
    """With the pixels that have a part of `mask` above, below, left and right of them."""
    after = [np.logical_or.accumulate(mask, axis) for axis in (1, 2)]
    before = [np.flip(np.logical_or.accumulate(np.flip(mask, axis), axis), axis) for axis in (1, 2)]
    return np.all(after + before, axis=0)


def _blurred(values: Floats) -> Floats:
    for axis in (1, 2):
        places = np.arange(values.shape[axis])
        values = (values.take(places - 1, axis) + values + values.take(places + 1, axis, mode="wrap")) / 3
    return values


def _relative(first: float, second: float) -> float:
    """From -1 to 1, as `first` is far below or above `second`."""
    return (first - second) / (abs(first) + abs(second) + _TINY)


def _spread_and_skew(in_order: Floats) -> tuple[float, float]:
    low, middle, high = (quantile(in_order, share) for share in (0.05, 0.5, 0.95))
    return high - low + _TINY, (high + low - 2 * middle) / (high - low + _TINY)

"""Plain facts about an image that tell whether it is the kind that a model knows, whatever the model's inputs."""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from ..arrays import Array, Bools, Floats
from ..imaging.acquisition import Acquisition
from ..imaging.regions import Lesion
from ..notes import Note, Shareable
from .recipe import ImageRecipe

VOLUME = "volume"
PIXEL = "pixel_size"
KINDS = ("modality", "weighting")
"""The ids under which model files keep the kinds that they accept."""
_MODALITIES = ("CT", "MG", "MR", "NM", "PT", "US")  # the other codes, such as OT, can stand for any of these


@dataclass(frozen=True)
class Trait:
    """What a trait is called, and how far beyond the training lesions' range it may lie."""

    words: str
    factors: tuple[float, float] | None = None
    """For a size: how many times below and above the range."""
    allowance: float | None = None
    """Otherwise this much on both sides, or a quarter of the range."""
    limits: tuple[float, float] = (-np.inf, np.inf)
    covers: tuple[float, float] = (np.inf, -np.inf)
    """Values that are accepted whatever training saw."""
    strays: float = 0.0
    """The share of the training lesions, at each end, that do not count towards the range."""

    def accepted(self, values: Floats) -> tuple[float, float]:
        """The lowest and the highest accepted value, from those of the training lesions."""
        low, high = np.nanquantile(values, [self.strays, 1 - self.strays]).tolist()
        if self.factors:
            low, high = low / self.factors[0], high * self.factors[1]
            return rounded(low, low / 4), rounded(high, high / 4)
        allowance = (high - low) / 4 if self.allowance is None else self.allowance
        low, high = min(widened(low, -allowance), self.covers[0]), max(widened(high, allowance), self.covers[1])
        return max(low, self.limits[0]), min(high, self.limits[1])


def widened(extreme: float, margin: float) -> float:
    """A round number about `margin` beyond a patient's `extreme` value, from which that cannot be worked out."""
    return rounded(extreme + margin, abs(margin))


def rounded(value: float, coarseness: float) -> float:
    """To the largest step of 1, 2 or 5 times a power of ten that is at most `coarseness`."""
    if not 1e-300 < coarseness < np.inf:
        return float(value)
    power = 10.0 ** np.floor(np.log10(coarseness))
    step = power * max((digit for digit in (2, 5) if digit * power <= coarseness), default=1)
    return float(f"{np.rint(value / step) * step:.12g}") + 0.0  # never -0


TRAITS = {
    VOLUME: Trait("lesion's volume (mL)", factors=(2, 1.5)),
    PIXEL: Trait("pixel size (mm; 1 if the image states none)", factors=(2, 2)),
    "slice_step": Trait("distance between slices (mm; 1 if the image states none)", factors=(2, 2)),
    "height": Trait("outlined height (mm; are all slices outlined?)", factors=(4, 3)),
    "abrupt": Trait(
        "largest change in area from one slice to the next (% of the largest area; are all slices outlined?)",
        allowance=10,
        limits=(0, 100),
        covers=(0, 80),  # thick slices reach this
    ),
    "hollow": Trait(
        "share of the enclosed area that the outline leaves out (%; is only a ring outlined?)",
        allowance=2,
        limits=(0, 100),
        covers=(0, 15),  # a whole tumour that curves around healthy tissue reaches this
    ),
    "contrast": Trait(
        "lesion's brightness against the tissue around it (-1 to 1; is it another modality?)",
        allowance=0.1,
        limits=(-1, 1),
        strays=0.01,  # one misplaced outline in training would let any image through
    ),
    "missing_parts": Trait("number of the tumour's compartments that the chosen labels leave out", allowance=0),
    "width": Trait("lesion's width (pixels)", factors=(2.5, 5)),
    "share": Trait("lesion's share of the image (%)", factors=(4, 1.3)),
    "side": Trait("image's shorter side (% of the model's grid; is it cropped?)", allowance=25, limits=(0, 100)),
    "median": Trait("lesion's median intensity"),
    "negative": Trait("share of negative values (%; CT and z-scored images have many)", allowance=3, limits=(0, 100)),
    "correlation": Trait("correlation between neighbouring pixels (noise has none)", allowance=0.3, limits=(-1, 1)),
    # Any normal distribution has the square root of 2 / pi. Only what comes close to that is suspect.
    "evenness": Trait(
        "evenness of the texture (%; blurred noise has 80, and tissue less for its edges)", allowance=2, covers=(0, 78)
    ),
    "border": Trait("share of the outline on the image's border (%)", allowance=30, limits=(0, 100)),
}
"""By the ids under which model files keep their limits. The words may change, and an id may not."""

_FEWEST_PAIRS = 500  # with fewer, evenness varies by more than its allowance
_FEWEST_SLICES = 6  # with fewer, any outline changes abruptly
_SAMPLES_PER_AXIS = 32
_NEARBY_MM = 15


def measure_traits(lesion: Lesion, recipe: ImageRecipe) -> dict[str, float]:
    """The traits that matter under `recipe`, on the user's own grid."""
    geometry, inside = lesion.image.geometry, lesion.values[lesion.mask].astype(np.float64)
    nearby = _sample(lesion.image.array[geometry.widen(lesion.box, _NEARBY_MM)])
    step = max(len(lesion.mask) // 8, 1)
    slices = lesion.values[step // 2 :: step], lesion.mask[step // 2 :: step]
    traits = {
        # Interpolation leaves small negative values in an MRI's background.
        "negative": 100 * np.mean(nearby < -0.1 * abs(inside).mean()),
        "correlation": _neighbour_correlation(*slices),
        "border": 100 * _border_share(lesion),
    }
    steps = np.concatenate([first - second for first, second in _neighbours(*slices)])
    if len(steps) >= _FEWEST_PAIRS and steps.any():
        traits["evenness"] = 100 * np.mean(abs(steps)) / np.sqrt(np.mean(steps**2))
    if recipe.image_pixels:
        traits["share"] = 100 * inside.size / lesion.image.array.size
        traits["side"] = min(100 * min(geometry.shape[1:]) / recipe.image_pixels, 100)
    elif geometry.is_2d:
        traits["width"] = np.sqrt(4 * inside.size / np.pi)
    elif geometry.spacing_known:
        traits[VOLUME] = inside.size * np.prod(geometry.spacing) / 1000
        traits["height"] = np.count_nonzero(lesion.mask.any(axis=(1, 2))) * geometry.spacing[2]
    if len(areas := np.count_nonzero(lesion.mask, axis=(1, 2))) >= _FEWEST_SLICES:
        traits["abrupt"] = 100 * abs(np.diff(areas, prepend=0, append=0)).max() / areas.max()
    if not (recipe.voxel_mm or recipe.lesion_pixels or recipe.image_pixels):  # sizes and textures follow the grid
        traits |= {PIXEL: geometry.spacing[0]} | ({} if geometry.is_2d else {"slice_step": geometry.spacing[2]})
    if recipe.merge_compartments:
        traits["missing_parts"] = len(lesion.missing_parts)
    if recipe.intensity == "raw":
        traits["median"] = np.median(inside)
    return {name: float(value) for name, value in traits.items()}


def pixel_size_notes(lesions: Iterable[Mapping[str, float]]) -> list[str]:
    """A warning for each view whose images were measured on very different grids, from the lesions' traits."""
    return [
        Note(
            "unlike_grids",
            "The {quantity} runs from {low:.2g} to {high:.2g} and images were not resampled, so "
            "features partly measure the grid. Resampling them needs the pixel size of every one, and voxel_mm.",
            quantity=Shareable(trait_words(name)),
            low=min(sizes),
            high=max(sizes),
        )
        for name, sizes in by_trait(lesions).items()
        if split_view(name)[1] == PIXEL and max(sizes) > 2 * min(sizes)
    ]


def trait_of_view(view: str, trait: str) -> str:
    return f"{view}:{trait}"


def split_view(name: str) -> tuple[str, str]:
    """The way back from `trait_of_view`. The view is empty for the images whose slices are scored."""
    view, _, trait = name.rpartition(":")
    return view, trait


def trait_words(name: str) -> str:
    view, trait = split_view(name)
    return f"{view} image: " * bool(view) + TRAITS[trait].words


def by_trait(lesions: Iterable[Mapping[str, float]]) -> dict[str, list[float]]:
    seen: dict[str, list[float]] = {}
    for traits in lesions:
        for name, value in traits.items():
            seen.setdefault(name, []).append(value)
    return seen


def trait_columns(lesions: Sequence[Mapping[str, float]]) -> dict[str, Floats]:
    """For each trait its values (lesions,), which are NaN where a lesion lacks it."""
    alike: dict[tuple[str, ...], list[int]] = {}  # nearly all lesions have the same traits
    for number, traits in enumerate(lesions):
        alike.setdefault(tuple(traits), []).append(number)
    columns = {name: np.full(len(lesions), np.nan) for name in dict.fromkeys(itertools.chain.from_iterable(alike))}
    for names, numbers in alike.items():
        table, rows = np.array([list(lesions[number].values()) for number in numbers], dtype=float), np.array(numbers)
        for name, values in zip(names, table.T, strict=True):
            columns[name][rows] = values
    return columns


def _sample(array: Array) -> Array:
    return array[tuple(slice(None, None, max(length // _SAMPLES_PER_AXIS, 1)) for length in array.shape)]


def _neighbours(values: Array, mask: Bools) -> Iterator[tuple[Floats, Floats]]:
    """The values of the pairs of adjacent pixels in the region: along x, and then along y."""
    for plane, region in ((values, mask), (values.swapaxes(1, 2), mask.swapaxes(1, 2))):
        pairs = region[..., 1:] & region[..., :-1]
        yield plane[..., 1:][pairs].astype(np.float64), plane[..., :-1][pairs].astype(np.float64)


def _neighbour_correlation(values: Array, mask: Bools) -> float:
    """Along x or y, whichever is more; 0 for a flat region."""
    if mask.any():  # a few very bright pixels, such as calipers, would pass for noise
        values = np.minimum(values, np.quantile(values[mask].astype(np.float64), 0.85), dtype=np.float64)
    best = 0.0
    for first, second in _neighbours(values, mask):
        if len(first) and (variance := first.var() + second.var()) > 0:
            best = max(best, 1 - float(np.mean((first - second) ** 2) / variance))
    return best


def _border_share(lesion: Lesion) -> float:
    """Of the pixel sides that make up the outlines in all slices."""
    mask, on_border, sides = lesion.mask, 0, 0
    for axis in (1, 2):
        ends = [int(np.count_nonzero(mask.take(end, axis))) for end in (0, -1)]
        sides += int(np.count_nonzero(np.diff(mask, axis=axis))) + sum(ends)
        extent = lesion.box[axis]
        on_border += ends[0] * (extent.start == 0) + ends[1] * (extent.stop == lesion.image.array.shape[axis])
    return on_border / sides


def measure_kinds(acquisition: Acquisition, recipe: ImageRecipe) -> dict[str, float]:
    """Traits such as `modality=MR`, all 1. Where the header is silent, the recipe is taken at its word."""
    modality = acquisition.modality if acquisition.modality in _MODALITIES else recipe.modality
    weighting = (_weighting(acquisition) or recipe.weighting) if modality == "MR" else None
    return {f"{name}={kind}": 1.0 for name, kind in zip(KINDS, (modality, weighting), strict=True) if kind}


def _weighting(acquisition: Acquisition) -> str | None:
    """None where the times, in ms, leave it open."""
    echo, repetition, inversion = acquisition.echo_time, acquisition.repetition_time, acquisition.inversion_time or 0
    if not echo or not repetition:
        return None
    if echo >= 60 and repetition >= 1000:
        return "FLAIR" if inversion >= 1500 else "T2"
    return "T1" if echo <= 30 and (repetition <= 1000 or 300 <= inversion < 1500) else None

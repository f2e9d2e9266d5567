"""The runs of the engine that lesions need, one for each filtered image, and which of them share a batch."""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from ..arrays import Array, Bools, Floats
from ..imaging.filters import filtered_images
from ..imaging.regions import Lesion, name_and_part
from ..threads import in_parallel
from . import engine as native
from .catalogue import SHAPES, column_names
from .discretisation import refuse_coarse_default
from .family import Family
from .settings import FeatureSettings, ImageType

_BOX_VOXELS_AT_ONCE = 1 << 18  # over the passes that share a batch


class _Method(NamedTuple):
    """What passes must have in common to share a batch."""

    planar: bool
    spacing: Sequence[float]
    families: list[Family]
    settings: FeatureSettings


class Pass(NamedTuple):
    """One image of one lesion, and what is to be computed on it."""

    image_name: str
    values: Callable[[], Array]
    mask: Bools
    outline: Bools
    method: _Method


_Group = list[tuple[int, Pass]]
"""Passes, each with the number of its lesion."""


def passes_over(
    lesion: Lesion,
    outline: Bools,
    region: Bools,
    families: list[Family],
    settings: FeatureSettings,
    *,
    planar: bool,
    solid: bool,
) -> Iterator[Pass]:
    """In the order of the columns. `outline` is the mask that shape is taken from, and `region` that of the rest."""
    spacing = lesion.image.geometry.spacing
    others = [family for family in families if family.name not in SHAPES]
    # Shape goes with the unfiltered image where it can, to share its batch and keep its place among the columns.
    ibsi = settings.feature_set == "ibsi"  # its families take the outline from the batch, and the intensities too
    shares_batch = ibsi or (outline is region and not settings.as_pyradiomics)
    together = shares_batch and settings.filters[:1] == (ImageType(),)
    if not together and len(others) < len(families):
        method = _Method(planar, spacing, [family for family in families if family.name in SHAPES], settings)
        yield Pass("original", lesion.values.view, region if ibsi else outline, outline, method)
    for number, image_type in enumerate(settings.filters):
        local, chosen = settings.for_image(image_type), families if together and number == 0 else others
        if not chosen:
            continue
        # A small part can be nearly flat on any scale. The largest shows whether the default width suits the image.
        if image_type.kind == "original" and others and name_and_part(lesion.name)[1] == 1:
            refuse_coarse_default(lesion.values, region, local)
        for name, values in filtered_images(lesion.image, lesion.box, image_type, settings.planar_axis, solid):
            image_name = "fusco" if settings.feature_set == "fusco" else name
            yield Pass(image_name, values, region, outline, _Method(planar, spacing, chosen, local))


def run_passes(
    lesions: Sequence[Iterable[Pass]], engine: str, *, threaded: bool
) -> list[tuple[tuple[str, ...], Floats]]:
    """For the passes of each of the `lesions`: the names of all their columns, and the values (rows, columns)."""
    calls = _engine(engine)

    def run(group: _Group) -> list[tuple[int, list[str], Floats]]:
        planar, spacing, families, settings = group[0][1].method
        regions = [native.Region(job.values(), job.mask, job.outline) for _, job in group]
        blocks = (calls.slice_features if planar else calls.volume_features)(regions, spacing, families, settings)
        return [
            (number, column_names(families, job.image_name), block)
            for (number, job), block in zip(group, blocks, strict=True)
        ]

    names: list[list[str]] = [[] for _ in lesions]
    blocks: list[list[Floats]] = [[] for _ in lesions]
    for done in in_parallel(run, _groups(lesions), worthwhile=threaded):
        for number, columns, block in done:
            names[number] += columns
            blocks[number].append(block)
    return [(tuple(columns), np.concatenate(parts, axis=1)) for columns, parts in zip(names, blocks, strict=True)]


def _groups(lesions: Sequence[Iterable[Pass]]) -> Iterator[_Group]:
    group: _Group = []
    for number, passes in enumerate(lesions):
        for job in passes:
            if group and not _fits(group, number, job):
                yield group
                group = []
            group.append((number, job))
    if group:
        yield group


def _fits(group: _Group, number: int, job: Pass) -> bool:
    """Whether `job`, of the lesion `number`, can join `group`."""
    first_number, first = group[0]
    if job.method != first.method:
        return False
    if job.method.settings.feature_set == "ibsi" and number != first_number:  # its morphology is of one lesion
        return False
    box = map(max, job.mask.shape, *(other.mask.shape for _, other in group))
    return (len(group) + 1) * math.prod(box) <= _BOX_VOXELS_AT_ONCE


def _engine(name: str) -> Any:
    if name == "native":
        return native
    from . import pyradiomics_engine

    return pyradiomics_engine

"""A manifest's rows as lesions, measured by the cohort runner. Training, evaluation and prediction all start here."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field, replace
from typing import TypeVar

from ..cohort.cache import content_digest
from ..cohort.case import Case
from ..cohort.manifest import Manifest
from ..cohort.runner import RunSettings, run_cases
from ..errors import Choice, RadiomicsViTError
from ..measuring.measurement import Measurement, load_for, measure, measure_copies
from ..measuring.recipe import InputRecipe
from ..prediction.inputs import Measured
from ..prediction.model import Model
from ..prediction.parts import measure_parts
from ..recipes.settings import Augmentation
from .augmentation import perturbed_copies, restyled_copies
from .dataset import digest_of

Value = TypeVar("Value")


@dataclass(frozen=True, kw_only=True)
class MeasuredLesion:
    """The images of one lesion. If any of them failed, `error` says why and there are none."""

    patient_id: str
    lesion_id: str
    rows: tuple[int, ...]
    """Positions in the manifest's table."""
    images: tuple[Measured, ...] = ()
    copies: tuple[tuple[Measured, ...], ...] = ()
    styles: dict[str, tuple[Measured, ...]] = field(default_factory=dict)
    """For training, the images with each of the `OUTLINE_STYLES`."""
    digest: str = ""
    """Of the content of its images."""
    error: str = ""

    @property
    def title(self) -> str:
        return ", ".join(filter(None, (self.patient_id or "No id", self.lesion_id)))


@dataclass(frozen=True)
class _MeasuredImage:
    digest: str
    as_drawn: Measurement
    copies: list[Measurement]
    styles: dict[str, Measurement]


def with_views(manifest: Manifest, column: str) -> Manifest:
    """`manifest`, with each case's view taken from `column`, if it has that."""
    if (views_column := manifest.table.find(column)) is None:
        return manifest
    views = zip(manifest.cases, views_column.labels.tolist(), strict=True)
    return replace(manifest, cases=tuple(replace(case, view=view) for case, view in views))


def for_model(manifest: Manifest, model: Model) -> Manifest:
    """`manifest`, with its views as `model` reads them."""
    manifest = with_views(manifest, model.inputs.view_column)
    if not model.inputs.pools:
        advice = "The model was made from one. Keep only its sequence or, if they are different lesions or visits"
        refuse_several_volumes(manifest, model.image_recipe, advice)
    return manifest


def refuse_several_volumes(manifest: Manifest, recipe: InputRecipe, advice: str, *choices: Choice) -> None:
    """Stop if `recipe` would average several volumes of a lesion, as if they were its slices."""
    volumes: dict[tuple[str, str, str | None], set[object]] = {}
    for case in manifest.cases:
        view = recipe.own_view(case.view)
        image = recipe.image if view is None else recipe.views[view]
        if image and image.dimensions == 3 and not case.problem and case.patient_id:
            volumes.setdefault((case.patient_id, case.lesion_id, view), set()).add((case.image, repr(case.frame)))
    for lesion, images in volumes.items():
        if len(images) > 1:
            raise RadiomicsViTError(
                f"{', '.join(filter(None, lesion))} has {len(images)} volumes. {advice}, tell them apart in a column "
                "lesion_id.",
                choices=choices,
            )


def lesion_rows(manifest: Manifest) -> list[tuple[int, ...]]:
    """The positions of each lesion's rows, in order of first appearance. Without `lesion_id`, a patient is a lesion."""
    rows: dict[tuple[str | int, str], list[int]] = {}
    for position, case in enumerate(manifest.cases):
        rows.setdefault((case.patient_id or position, case.lesion_id), []).append(position)
    return [tuple(positions) for positions in rows.values()]


def measure_lesions(
    manifest: Manifest,
    recipe: InputRecipe,
    run: RunSettings | None = None,
    *,
    for_training: bool = False,
    augmentation: Augmentation | None = None,
    seed: int = 0,
) -> Iterator[MeasuredLesion]:
    """Yield each of `lesion_rows(manifest)`, measured."""
    copied = augmentation if augmentation and augmentation.copies else None
    job = functools.partial(_measure_case, recipe, for_training, copied, seed if copied else 0)
    for lesion, images in _run_by_lesion(job, manifest, run):
        yield lesion if lesion.error else _with_images(lesion, images)


def measure_for_prediction(
    manifest: Manifest, model: Model, run: RunSettings | None, *, split: bool
) -> Iterator[tuple[MeasuredLesion, list[tuple[str, dict[int, Measurement]]]]]:
    """Yield each lesion, and each of its images' view and measurements: of the whole, or with `split` of each part."""
    job = functools.partial(_measure_for_prediction, model.image_recipe, split)
    return _run_by_lesion(job, for_model(manifest, model), run)


def _run_by_lesion(
    job: Callable[[Case], Value], manifest: Manifest, run: RunSettings | None
) -> Iterator[tuple[MeasuredLesion, list[tuple[str, Value]]]]:
    """Yield each lesion, still without images, and the view and the job's result for each of its rows."""
    lesions = lesion_rows(manifest)
    with closing(run_cases(job, [manifest.cases[row] for rows in lesions for row in rows], run)) as results:
        for rows in lesions:
            of_lesion = list(itertools.islice(results, len(rows)))
            lesion = MeasuredLesion(
                patient_id=of_lesion[0].case.patient_id, lesion_id=of_lesion[0].case.lesion_id, rows=rows
            )
            errors = [f"Row {result.case.row}: {result.error}" for result in of_lesion if result.value is None]
            if errors := errors or _rival_outlines([result.case for result in of_lesion]):
                yield replace(lesion, error=" ".join(errors)), []
            else:
                yield lesion, [(result.case.view, result.value) for result in of_lesion if result.value]


def _with_images(lesion: MeasuredLesion, images: Sequence[tuple[str, _MeasuredImage]]) -> MeasuredLesion:
    """`lesion`, with the measurements of each of its `images`, which come with their views."""
    _, first = images[0]
    copies = [tuple((view, image.copies[number]) for view, image in images) for number in range(len(first.copies))]
    return replace(
        lesion,
        images=tuple((view, image.as_drawn) for view, image in images),
        copies=tuple(copies),
        styles={style: tuple((view, image.styles[style]) for view, image in images) for style in first.styles},
        digest=digest_of(image.digest for _, image in images),
    )


def _rival_outlines(cases: Sequence[Case]) -> list[str]:
    """An error for each row that outlines an earlier row's image anew. Their mean would describe neither region."""
    first: dict[tuple[object, ...], Case] = {}
    pairs = [(first.setdefault((case.image, case.view, repr(case.frame), case.plane), case), case) for case in cases]
    return [
        f"Rows {one.row} and {other.row} outline different regions of one image. Tell them apart in a column lesion_id."
        for one, other in pairs
        if (one.mask, one.label) != (other.mask, other.label)
    ]


def _measure_for_prediction(recipe: InputRecipe, split: bool, case: Case) -> dict[int, Measurement]:
    """By the number of each part, which is 0 for the whole lesion."""
    image_recipe = recipe.for_view(case.view)
    lesion = load_for(image_recipe, case.image, case.mask, **case.options)
    if split:
        return measure_parts(image_recipe.regions.split(lesion), image_recipe)
    return {0: measure(lesion, image_recipe)}


def _measure_case(
    recipe: InputRecipe, for_training: bool, augmentation: Augmentation | None, seed: int, case: Case
) -> _MeasuredImage:
    image_recipe = recipe.for_view(case.view)
    lesion = load_for(image_recipe, case.image, case.mask, **case.options)
    as_drawn = measure(lesion, image_recipe, rehearse=for_training)
    of_copies = functools.partial(measure_copies, recipe=image_recipe, otherwise=as_drawn)
    styles = restyled_copies(lesion, image_recipe.regions) if for_training else {}
    perturbed = perturbed_copies(lesion, augmentation, seed, image_recipe.regions) if augmentation else ()
    return _MeasuredImage(
        digest=content_digest(case.image),
        as_drawn=as_drawn,
        copies=[of_copies([copy])[0] for copy in perturbed],  # one at a time, since each holds a whole image
        styles=dict(zip(styles, of_copies(list(styles.values())), strict=True)),
    )

"""A manifest's rows as lesions, measured by the cohort runner. Training, evaluation and prediction all start here."""

import functools
import itertools
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np

from ..cohort.case import Case
from ..cohort.manifest import Manifest
from ..cohort.numbers import parse_numbers
from ..cohort.outcomes import OutcomeSpec
from ..cohort.runner import RunSettings, run_cases
from ..cohort.tables import answers, column_key, find_column, is_missing, list_cells, texts
from ..errors import RadiomicsViTError
from ..imaging.scan import frame_numbers
from ..prediction.inputs import Measured, encode_clinical
from ..prediction.measurement import Measurement, load_for, measure
from ..prediction.model import Model
from ..prediction.predict import predict_measured
from ..prediction.recipe import ClinicalInput, ImageRecipe, InputRecipe
from ..prediction.result import Prediction
from .vvit_augmentation import perturbed_copies
from .vvit_recipe import Augmentation

if TYPE_CHECKING:
    from pandas import DataFrame

ClinicalRow = dict[str, float | str]
_MOST_CATEGORIES = 12


@dataclass(frozen=True, kw_only=True)
class MeasuredLesion:
    """The images of one lesion. If any of them failed, `error` says why and there are none."""

    patient_id: str
    lesion_id: str
    rows: tuple[int, ...]
    """Positions in the manifest's table."""
    images: tuple[Measured, ...] = ()
    copies: tuple[tuple[Measured, ...], ...] = ()
    error: str = ""

    @property
    def title(self) -> str:
        return ", ".join(filter(None, (self.patient_id or "No id", self.lesion_id)))


@dataclass(frozen=True)
class PredictedLesion:
    """A `prediction`, or None and the `error` that says why."""

    lesion: MeasuredLesion
    prediction: Prediction | None
    error: str = ""


def refuse_label_as_outcome(spec: OutcomeSpec) -> None:
    """In a manifest, each class would be measured in another part of the mask."""
    if "label" in map(column_key, spec.columns):
        raise RadiomicsViTError(
            "In a manifest, the column label chooses the mask's region, so it cannot be the outcome too. Rename it."
        )


def lesion_rows(manifest: Manifest) -> list[tuple[int, ...]]:
    """The positions of each lesion's rows, in order of first appearance. Without `lesion_id`, a patient is a lesion."""
    rows: dict[tuple[str | int, str], list[int]] = {}
    for position, case in enumerate(manifest.cases):
        rows.setdefault((case.patient_id or position, case.lesion_id), []).append(position)
    return [tuple(each) for each in rows.values()]


def measure_lesions(
    manifest: Manifest,
    recipe: InputRecipe,
    run: RunSettings | None = None,
    *,
    augmentation: Augmentation | None = None,
    seed: int = 0,
) -> Iterator[MeasuredLesion]:
    """Yield each of `lesion_rows(manifest)`, measured."""
    lesions = lesion_rows(manifest)
    copied = augmentation if augmentation and augmentation.copies else None
    job = functools.partial(_measure_case, replace(recipe, clinical=()), copied, seed if copied else 0)
    with closing(run_cases(job, [manifest.cases[row] for rows in lesions for row in rows], run)) as results:
        for rows in lesions:
            own = list(itertools.islice(results, len(rows)))
            lesion = MeasuredLesion(patient_id=own[0].case.patient_id, lesion_id=own[0].case.lesion_id, rows=rows)
            errors = [f"Row {result.case.row}: {result.error}" for result in own if result.value is None]
            if errors := errors or _rival_outlines([result.case for result in own]):
                yield replace(lesion, error=" ".join(errors))
            else:
                by_image = ([(result.case.view, each) for each in result.value or ()] for result in own)
                images, *copies = zip(*by_image, strict=True)
                yield replace(lesion, images=images, copies=tuple(copies))


def predict_lesions(
    manifest: Manifest, model: Model, run: RunSettings | None = None, *, explain: bool = False
) -> Iterator[PredictedLesion]:
    """Yield a result for each lesion, with the model's clinical values taken from the manifest's columns."""
    recipe, clinical = model.image_recipe, clinical_rows(manifest.table, model.clinical)
    for lesion in measure_lesions(manifest, recipe, run):
        try:
            if lesion.error:
                raise RadiomicsViTError(lesion.error)
            values = lesion_clinical(clinical, lesion.rows)
            yield PredictedLesion(lesion, predict_measured(lesion.images, model, clinical=values, explain=explain))
        except RadiomicsViTError as error:
            yield PredictedLesion(lesion, None, str(error))


def clinical_rows(table: "DataFrame", inputs: Sequence[ClinicalInput]) -> list[ClinicalRow]:
    """For each row, the values that it has. A cell that should be a number and is not stays text, to be refused."""
    rows: list[ClinicalRow] = [{} for _ in range(len(table))]
    for spec in inputs:
        if column := find_column(table, spec.name):
            cells = texts(table, column)
            values, bad = (
                (np.full(len(cells), np.nan), range(len(cells))) if spec.categories else parse_numbers(table, column)
            )
            for position in np.flatnonzero(~np.isnan(values)).tolist():
                rows[position][spec.name] = float(values[position])
            for position in bad:
                if not is_missing(cells[position]) or cells[position] in spec.categories:
                    rows[position][spec.name] = cells[position]
    return rows


def with_clinical_problems(manifest: Manifest, inputs: Sequence[ClinicalInput]) -> Manifest:
    """`manifest`, with a problem for each row that has a clinical value which `inputs` cannot take."""

    def checked(case: Case, values: ClinicalRow) -> Case:
        try:
            encode_clinical(inputs, values)
        except RadiomicsViTError as error:
            return replace(case, problem=f"{case.problem} {error}".strip())
        return case

    return replace(manifest, cases=tuple(map(checked, manifest.cases, clinical_rows(manifest.table, inputs))))


def lesion_clinical(clinical: Sequence[ClinicalRow], rows: Sequence[int]) -> ClinicalRow:
    """The values of one lesion, which need only be given in one of its `rows`."""
    merged: ClinicalRow = {}
    for row in rows:
        for name, value in clinical[row].items():
            if str(merged.setdefault(name, value)).casefold() != str(value).casefold():
                raise RadiomicsViTError(f"The rows of one lesion give {name} as {merged[name]} and as {value}.")
    return merged


def unknown_categories(table: "DataFrame", inputs: Sequence[ClinicalInput]) -> Iterator[tuple[ClinicalInput, int, str]]:
    """The input, the row's position and the cell, wherever a cell is none of its input's categories."""
    for spec in inputs:
        if spec.categories and not spec.is_site and (column := find_column(table, spec.name)):
            known = {category.casefold() for category in spec.categories}
            for position, cell in enumerate(texts(table, column)):
                if cell.casefold() not in known and not is_missing(cell):
                    yield spec, position, cell


def known_clinical_rows(table: "DataFrame", inputs: Sequence[ClinicalInput]) -> list[ClinicalRow]:
    """`clinical_rows`, with the `unknown_categories` taken as missing."""
    rows = clinical_rows(table, inputs)
    for spec, position, _ in unknown_categories(table, inputs):
        del rows[position][spec.name]
    return rows


def rare_category_notes(table: "DataFrame", inputs: Sequence[ClinicalInput]) -> list[str]:
    """What `describe_clinical` left out of `table`, without the values themselves."""
    return [
        f"Values of {name} that only one patient has were taken as missing, so that the model does not name them."
        for name in dict.fromkeys(spec.name for spec, _, _ in unknown_categories(table, inputs))
    ]


def describe_clinical(name: str, tables: Sequence[tuple["DataFrame", Sequence[str]]]) -> ClinicalInput:
    """Whether the column `name` holds numbers or categories. Each of `tables` comes with its rows' patients.

    Categories are written into the model file. So names and free text must not pass for them, however many rows a
    patient has, and a value that only one patient has is none.
    """
    holders = [(table, column, patients) for table, patients in tables if (column := find_column(table, name))]
    if not holders:
        raise RadiomicsViTError(f"There is no clinical column {name!r}. Add it, or set --clinical-columns.")
    given = [pair for table, column, patients in holders for pair in zip(answers(table, column), patients, strict=True)]
    given = sorted(pair for pair in given if pair[0])
    spelling = {cell.casefold(): cell for cell, _ in given}
    if len(spelling) < 2:
        raise RadiomicsViTError(
            f"The clinical column {name!r} is {'the same for everyone' if spelling else 'empty'}. "
            "Fill it in, or leave it out of --clinical-columns."
        )
    parsed = [parse_numbers(table, column) for table, column, _ in holders]
    words = [
        cell.casefold()
        for (table, column, _), (_, bad) in zip(holders, parsed, strict=True)
        for cell in np.take(texts(table, column), bad).tolist()
    ]
    if not words:
        return ClinicalInput(name=name)
    patients_with = Counter(key for key, _ in {(cell.casefold(), patient) for cell, patient in given})
    # Among numbers, a word that patients share is a category, such as BI-RADS 4a. A lone one is a typing error.
    shared = any(patients_with[word] > 1 for word in words)
    if shared and len(spelling) <= min(_MOST_CATEGORIES, patients_with.total() / 2):
        return ClinicalInput(name=name, categories=tuple(spelling[key] for key in spelling if patients_with[key] > 1))
    for (table, column, _), (_, bad) in zip(holders, parsed, strict=True):
        if len(bad) and len(words) <= len(given) / 2:
            raise RadiomicsViTError(f"{column!r} holds numbers, but {list_cells(table, column, bad)}. Correct it.")
    raise RadiomicsViTError(
        f"The clinical column {name!r} has {len(spelling)} different texts for {len({each for _, each in given})} "
        f"patients. Expected numbers, or at most {_MOST_CATEGORIES} categories that patients share."
    )


def as_read(recipe: InputRecipe, manifest: Manifest) -> InputRecipe:
    """`recipe` with the plane and the frame that all its images were given, so that new ones are measured alike."""
    cases: dict[str | None, list[Case]] = {}
    for case in manifest.cases:
        with suppress(RadiomicsViTError):  # an unknown view fails later, as its own case
            cases.setdefault(recipe.own_view(case.view), []).extend([] if case.problem else [case])

    def agreed(view: str | None, image: ImageRecipe) -> ImageRecipe:
        planes = {case.plane for case in cases.get(view, ())}
        frames = {"-".join(map(str, frame_numbers(case.frame))) for case in cases.get(view, ())}
        given: dict[str, set[Any]] = {"plane": planes, "frame": frames}
        return replace(image, **{name: own.pop() for name, own in given.items() if len(own) == 1 and all(own)})

    views = {view: agreed(view, image) for view, image in recipe.views.items()}
    return replace(recipe, image=recipe.image and agreed(None, recipe.image), views=views)


def _rival_outlines(cases: Sequence[Case]) -> list[str]:
    """An error for each row that outlines an earlier row's image anew. Their mean would describe neither region."""
    first: dict[tuple[object, ...], Case] = {}
    pairs = [(first.setdefault((each.image, each.view, repr(each.frame), each.plane), each), each) for each in cases]
    return [
        f"Rows {one.row} and {other.row} outline different regions of one image. Tell them apart in a column lesion_id."
        for one, other in pairs
        if (one.mask, one.label) != (other.mask, other.label)
    ]


def _measure_case(recipe: InputRecipe, augmentation: Augmentation | None, seed: int, case: Case) -> list[Measurement]:
    own = recipe.for_view(case.view)
    lesion = load_for(own, case.image, case.mask, **case.options)
    measurements = [measure(lesion, own)]
    for copy in perturbed_copies(lesion, augmentation, seed) if augmentation else ():
        try:
            measurements.append(measure(copy, own))
        except RadiomicsViTError:  # the perturbed outline of a tiny lesion can be too small to measure
            measurements.append(measurements[0])
    return measurements

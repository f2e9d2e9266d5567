"""A manifest's rows as lesions, measured by the cohort runner. Training, evaluation and prediction all start here."""

import functools
import itertools
from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..cohort.case import Case
from ..cohort.manifest import Manifest
from ..cohort.numbers import parse_numbers
from ..cohort.runner import RunSettings, run_cases
from ..cohort.tables import find_column, is_missing, list_cells, texts
from ..errors import RadiomicsViTError
from ..prediction.inputs import Measured
from ..prediction.measurement import Measurement, load_for, measure
from ..prediction.model import Model
from ..prediction.predict import predict_measured
from ..prediction.recipe import ClinicalInput, InputRecipe
from ..prediction.result import Prediction
from .vvit_augmentation import perturbed_copies
from .vvit_recipe import Augmentation

if TYPE_CHECKING:
    from pandas import DataFrame

ClinicalRow = dict[str, float | str]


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
        return ", ".join(filter(None, (self.patient_id, self.lesion_id)))


@dataclass(frozen=True)
class PredictedLesion:
    """A `prediction`, or None and the `error` that says why."""

    lesion: MeasuredLesion
    prediction: Prediction | None
    error: str = ""


def lesion_rows(manifest: Manifest) -> list[tuple[int, ...]]:
    """The positions of each lesion's rows, in order of first appearance. Without `lesion_id`, a patient is a lesion."""
    rows: dict[tuple[str, str], list[int]] = {}
    for position, case in enumerate(manifest.cases):
        rows.setdefault((case.patient_id, case.lesion_id), []).append(position)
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
            if errors := [f"Row {result.case.row}: {result.error}" for result in own if result.value is None]:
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
                if not is_missing(cells[position]):
                    rows[position][spec.name] = cells[position]
    return rows


def lesion_clinical(clinical: Sequence[ClinicalRow], rows: Sequence[int]) -> ClinicalRow:
    """The values of one lesion, which need only be given in one of its `rows`."""
    merged: ClinicalRow = {}
    for row in rows:
        for name, value in clinical[row].items():
            if str(merged.setdefault(name, value)).casefold() != str(value).casefold():
                raise RadiomicsViTError(f"The rows of one lesion give {name} as {merged[name]} and as {value}.")
    return merged


def describe_clinical(name: str, tables: Sequence["DataFrame"], *, most_categories: int = 12) -> ClinicalInput:
    """Whether the column `name` holds numbers or categories, in those of `tables` that have it."""
    holders = [(table, column) for table in tables if (column := find_column(table, name))]
    if not holders:
        raise RadiomicsViTError(f"There is no clinical column {name!r}. Add it, or set --clinical-columns.")
    parsed = [parse_numbers(table, column) for table, column in holders]
    if sum(len(bad) for _, bad in parsed) <= sum(np.isfinite(values).sum() for values, _ in parsed):
        for (table, column), (_, bad) in zip(holders, parsed, strict=True):
            if len(bad):
                raise RadiomicsViTError(f"{column!r} holds numbers, but {list_cells(table, column, bad)}. Correct it.")
        return ClinicalInput(name=name)
    cells = [cell for table, column in holders for cell in texts(table, column) if not is_missing(cell)]
    categories = tuple({cell.casefold(): cell for cell in sorted(cells)}.values())
    # Categories are written into the model file, so names and free text must not pass for them.
    if len(categories) > min(most_categories, len(cells) / 2):
        raise RadiomicsViTError(
            f"The clinical column {name!r} has {len(categories)} different texts in {len(cells)} rows. "
            f"Expected numbers, or at most {most_categories} categories that recur."
        )
    return ClinicalInput(name=name, categories=categories)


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

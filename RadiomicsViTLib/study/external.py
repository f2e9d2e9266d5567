"""A fixed model on another cohort."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats
from ..cohort.manifest import Manifest
from ..cohort.outcomes import FEWEST_PATIENTS, OutcomeSpec
from ..cohort.runner import RunSettings
from ..cohort.tables import answers, find_column
from ..errors import RadiomicsViTError
from ..prediction.model import Model
from ..prediction.novelty import mean_of_known
from . import wording
from .evaluation import Predictions, evaluate_predictions
from .findings import Findings
from .fitting import Design
from .lesions import predict_lesions
from .loading import Lesions, read_lesions
from .manifest_loading import NOT_MEASURED, with_ids
from .recipe import ALL_INPUTS, RECIPES
from .sample import Sample
from .summaries import summarise_features
from .table_scoring import TablePredictions, score_rows, table_clinical
from .validation import BEST, validate

if TYPE_CHECKING:
    from pandas import DataFrame

_REFUSED = "the model cannot take its clinical values or views"
CLINICAL_ALONE = "Clinical values alone, cross-validated in this cohort"


def evaluate_cohort(
    model: Model,
    source: Manifest | DataFrame,
    spec: OutcomeSpec,
    *,
    title: str,
    patient: str | None,
    clinical: Sequence[str],
    seed: int,
    run: RunSettings,
) -> Findings:
    """Nothing of the model is fitted here. `clinical` names the baseline's columns; by default, the model's own."""
    of_images = isinstance(source, Manifest)
    table, ids = (source.table, source.patient_column) if isinstance(source, Manifest) else (source, None)
    own = model.image_recipe.clinical if of_images else table_clinical(model)
    present = {each.name: column for each in own if not each.is_site and (column := find_column(table, each.name))}
    values = {name: {cell.casefold() for cell in answers(table, column)} - {""} for name, column in present.items()}
    clinical = clinical or [name for name in present if len(values[name]) > 1]
    lesions = read_lesions(table, spec, patient or ids, clinical, None, of_images=of_images)
    lesions.outcomes.require_both_classes(1, "An evaluation")
    notes = lesions.outcomes.check_predicted(model.card.outcome)
    notes += [f"The column {name!r} is empty, so the model did without." for name in present if not values[name]]
    scored = (
        _score_images(model, source, lesions, run) if isinstance(source, Manifest) else score_rows(model, lesions.rows)
    )
    lesions.leave_out(np.isnan(scored.probabilities), "no feature values")
    usable = lesions.usable
    outcomes, slices = lesions.outcomes.take(usable), usable[scored.slice_lesions]
    by_slice = slices.sum() > usable.sum()
    predictions = Predictions(
        outcomes=outcomes,
        probabilities=scored.probabilities[usable],
        thresholds=model.threshold,
        lesions=lesions.names[usable],
        slice_lesions=np.cumsum(usable)[scored.slice_lesions[slices]] - 1 if by_slice else None,
        slice_probabilities=scored.slice_probabilities[slices] if by_slice else None,
    )
    baselines = {}
    if clinical and min(outcomes.patients_by_class()) >= FEWEST_PATIENTS:
        baselines[CLINICAL_ALONE] = _clinical_baseline(lesions, seed, run)
    evaluation = evaluate_predictions(predictions, baselines=baselines, seed=seed)
    notes += [*scored.notes, *wording.size_notes(outcomes)]
    unlike, tables = [at for at in np.flatnonzero(usable) if scored.out_of_domain[at]], {}
    if unlike:
        notes.append(
            f"{len(unlike)} of {usable.sum()} lesions are unlike the training data, and out_of_domain.csv says why. "
            "They count too."
        )
        tables["out_of_domain"] = {
            "patient_id": scored.patients[unlike],
            "lesion_id": scored.lesions[unlike],
            "reasons": [" ".join(scored.out_of_domain[at]) for at in unlike],
        }
    methods = (
        f"{wording.cohort_sentence(outcomes)} The model {model.name} gave each lesion a probability of "
        f"{model.card.outcome}. Its preprocessing, weights, calibration and threshold were fixed, and nothing "
        "was refitted. A model file names no patient, so it was not checked that these patients are new to it. "
        f"{wording.interval_sentence(evaluation)}"
    )
    return Findings(
        command="evaluate",
        title=title,
        evaluation=evaluation,
        methods=methods,
        settings={"model": model.name, "model_performance": model.card.performance, "threshold": model.threshold},
        seed=seed,
        inputs=model.columns,
        left_out=lesions.left_out,
        notes=notes,
        features=summarise_features(model.columns, scored.values[usable], outcomes),
        tables=tables,
        extra={"from_images": of_images, "out_of_domain": len(unlike)},
        failures=[f"{each.patient}: {each.detail}" for each in lesions.left_out if each.detail],
    )


def _score_images(model: Model, manifest: Manifest, lesions: Lesions, run: RunSettings) -> TablePredictions:
    count = len(lesions.outcomes)
    values, probabilities = np.full((count, len(model.columns)), np.nan), np.full(count, np.nan)
    reasons: list[list[str]] = [[] for _ in range(count)]
    slices: dict[int, Floats] = {}
    image = model.image_recipe.image
    for result in predict_lesions(with_ids(manifest, lesions), model, run):
        at, prediction = int(lesions.rows.owners[result.lesion.rows[0]]), result.prediction
        if prediction is None:
            lesions.reasons.setdefault(at, (NOT_MEASURED if result.lesion.error else _REFUSED, result.error))
        else:
            values[at], probabilities[at] = mean_of_known(prediction.features.values), prediction.probability
            reasons[at] = list(prediction.out_of_domain)
            slices[at] = prediction.slice_probabilities if image and image.mode == "slices" else probabilities[at, None]
    if not slices:
        details = (detail for _, detail in lesions.reasons.values() if detail)
        raise RadiomicsViTError(f"No lesion could be scored. {next(details, '')}")
    absent = [each.name for each in model.clinical if not find_column(manifest.table, each.name)]
    return TablePredictions(
        patients=lesions.outcomes.patients,
        lesions=lesions.names,
        probabilities=probabilities,
        out_of_domain=reasons,
        notes=[
            *manifest.notes,
            *(f"The manifest has no column {name!r}, so the model did without." for name in absent),
        ],
        values=values,
        slice_lesions=np.repeat(list(slices), [len(each) for each in slices.values()]),
        slice_probabilities=np.concatenate(list(slices.values())),
    )


def _clinical_baseline(lesions: Lesions, seed: int, run: RunSettings) -> Floats:
    usable, recipe = lesions.usable, RECIPES["ridge"]
    sample = Sample(
        values=lesions.encoded[usable],
        columns=tuple(column for each in lesions.clinical for column in each.columns),
        owners=np.arange(usable.sum()),
        outcomes=lesions.outcomes.take(usable),
        lesions=lesions.names[usable],
    )
    (ridge,) = recipe.pipelines([ALL_INPUTS])
    design = Design(sample, recipe, {ALL_INPUTS: np.arange(len(sample.columns))}, (ridge,), {CLINICAL_ALONE: ridge})
    return validate(design, seed, replace(run, workers=1)).predictions(BEST).probabilities

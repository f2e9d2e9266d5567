"""From training lesions to a whole model: networks, calibration, threshold and novelty reference."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from ..arrays import Array, Bools, Floats
from ..cohort.outcomes import Outcomes
from ..prediction.model import Calibration, Model
from ..prediction.novelty import fit_novelty, mean_of_known
from ..prediction.traits import trait_spans
from ..stats.calibration import fit_calibration, sigmoid
from ..stats.metrics import ratio, youden_threshold
from ..stats.survival import status_at
from ..vvit.examples import Examples, fit_ridge, fit_tokeniser, lesion_means
from .splits import patient_folds
from .vvit_cohort import Cohort
from .vvit_recipe import TrainingRecipe


def fit_model(
    cohort: Cohort,
    recipe: TrainingRecipe,
    *,
    seed: int,
    device: str = "cpu",
    on_epoch: Callable[[], object] | None = None,
) -> Model:
    """Fit everything on `cohort` and on nothing else, so that a fold can call this as it is."""
    from ..vvit.training import train_ensemble

    targets, weights = training_targets(cohort.outcomes, recipe.horizons)
    used = np.flatnonzero(weights > 0)
    targets, weights = equalise_sources(targets[used], weights[used], cohort.has_images[used])
    samples, labels = [cohort.samples[at] for at in used], cohort.outcomes.labels[used]
    rows = [np.vstack([sample.values, *sample.copies]) for sample in samples]
    examples = Examples.from_lesions(cohort.columns, rows, targets, weights)
    kept = member_shares(cohort.outcomes.patients[used], labels, recipe.training.members, seed)
    ensemble = train_ensemble(
        examples, kept, recipe.architecture, recipe.training, seed=seed, device=device, on_epoch=on_epoch
    )

    means = np.array([mean_of_known(sample.values) for sample in cohort.samples])
    novelty = fit_novelty(cohort.columns, means, trait_spans(sample.traits for sample in cohort.samples))
    model = Model(card=recipe.card, columns=cohort.columns, predictor=ensemble, recipe=cohort.recipe, novelty=novelty)
    if len(kept) == 1:
        return model
    # Each lesion is scored by the one member that never saw its patient: inner cross-validation at no cost.
    counts = np.array([len(sample.values) for sample in samples])
    logits = ensemble.logits(np.vstack([sample.values for sample in samples]))
    unseen = logits[np.repeat(kept.argmin(axis=0), counts), np.arange(counts.sum())]
    labels, label_weights = np.nan_to_num(labels), cohort.outcomes.weights[used]
    intercept, slope = fit_calibration(labels, unseen, label_weights, owners=np.repeat(np.arange(len(counts)), counts))
    calibration = Calibration(slope=slope, intercept=intercept)
    threshold = youden_threshold(labels, lesion_means(calibration(unseen), counts), label_weights)
    return replace(model, calibration=calibration, threshold=float(np.clip(threshold, 0, 1)))


def fit_baseline(cohort: Cohort, ridge: float) -> Callable[[Floats], Floats]:
    """Plain ridge logistic regression on the labels, as a function from rows to probabilities."""
    cohort = cohort.take(np.flatnonzero(cohort.outcomes.known))
    rows = [sample.values for sample in cohort.samples]
    examples = Examples.from_lesions(cohort.columns, rows, cohort.outcomes.labels, cohort.outcomes.weights)
    tokeniser = fit_tokeniser(examples, "quantile")
    means = lesion_means(tokeniser(examples.values)[0], examples.counts)
    weights, intercept = fit_ridge(examples, means, tokeniser.split, np.ones(len(rows), bool), ridge)
    return lambda values: sigmoid(tokeniser(values)[0] @ weights + intercept)


def member_shares(patients: Array, labels: Floats, members: int, seed: int) -> Bools:
    """(members, lesions): whom each member trains on. Each patient is left out by exactly one, unless it is alone."""
    if members == 1:
        return np.ones((1, len(labels)), dtype=bool)
    parts = patient_folds(patients, labels, folds=members, seed=seed)
    return parts != np.arange(parts.max() + 1)[:, None]


def training_targets(outcomes: Outcomes, horizons: Sequence[float]) -> tuple[Floats, Floats]:
    """A target from 0 to 1 for each lesion, and its weight, which a patient's lesions share.

    A death at day 20 and one at day 360 have the same label. Averaging over several horizons keeps them apart, and
    lets a patient who was lost before the horizon count where their status is known. Calibration is on the true label.
    """
    versions = [outcomes]
    if outcomes.horizon and outcomes.times is not None and outcomes.events is not None:
        days = [outcomes.horizon * factor for factor in horizons]
        versions = [
            replace(outcomes, horizon=day, labels=status_at(outcomes.times, outcomes.events, day)) for day in days
        ]
    weights = np.array([each.weights for each in versions])
    positive = (weights * np.nan_to_num([each.labels for each in versions])).sum(axis=0)
    _, patient, lesions = np.unique(outcomes.patients, return_inverse=True, return_counts=True)
    return np.nan_to_num(ratio(positive, weights.sum(axis=0))), weights.mean(axis=0) / lesions[patient]


def equalise_sources(targets: Floats, weights: Floats, sources: Array) -> tuple[Floats, Floats]:
    """Reweight the classes so that each source has the overall prevalence. Its missing tokens then predict nothing."""
    positive, negative = weights * targets, weights * (1 - targets)
    overall = positive.sum() / weights.sum()
    for source in np.unique(sources):
        own = sources == source
        if 0 < (prevalence := positive[own].sum() / weights[own].sum()) < 1:
            positive[own] *= overall / prevalence
            negative[own] *= (1 - overall) / (1 - prevalence)
    return positive / (positive + negative), positive + negative

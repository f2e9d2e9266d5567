"""Nested cross-validation by patient. Nothing that scores a test fold has seen it."""

import functools
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Bools, Floats, Ints
from ..cohort.runner import RunSettings
from ..prediction.classical import Linear, Preparation
from ..prediction.model import Calibration
from ..stats.calibration import fit_calibration
from ..stats.metrics import ratio, youden_threshold
from ..stats.univariate import feature_aucs
from .evaluation import Predictions
from .fitting import Design, Fitted, fit_pipelines, prepare_training
from .jobs import run_jobs
from .recipe import Pipeline
from .sample import group_means
from .splits import most_folds, patient_folds, patient_groups, train_test_rows

BEST, SAVED = "best", "saved"
_REPEATS = 3
_LARGE_TABLE_ROWS, _LARGE_TABLE_CELLS = 2000, 1_000_000


@dataclass(frozen=True, eq=False)
class Tuned:
    """A pipeline that was chosen, calibrated, given a threshold and fitted, all on one set of patients."""

    pipeline: Pipeline
    preparation: Preparation
    fitted: Fitted
    calibration: Calibration
    threshold: float


@dataclass(frozen=True, eq=False)
class Fold:
    """What one outer fold found.

    Attributes:
        lesions: the test lesions.
        scores: (test lesions, pipelines), uncalibrated.
        features: for each pipeline, the features that it kept.
        ridge_weights: (columns,), of the ridge baseline.
        chosen, probabilities, thresholds: for BEST, SAVED and each baseline. The probabilities are of the test rows.
    """

    lesions: Ints
    scores: Floats
    features: list[Ints]
    ridge_weights: Floats
    chosen: dict[str, Pipeline]
    probabilities: dict[str, Floats]
    thresholds: dict[str, float]


@dataclass(frozen=True, eq=False)
class Validation:
    """The folds of each repeat; one fold for each patient, if asked for; and the model fitted on everyone."""

    design: Design
    repeats: list[list[Fold]]
    left_out: list[Fold]
    final: Tuned | None

    @property
    def folds(self) -> Iterator[Fold]:
        return (fold for repeat in self.repeats for fold in repeat)

    def fold_numbers(self) -> Ints:
        """(repeats, lesions): the fold in which each lesion was tested."""
        return np.array([by_lesion(folds, folds.index) for folds in self.repeats]).astype(int)

    def predictions(self, role: str) -> Predictions:
        """The held-out predictions of BEST, SAVED or a baseline."""
        sample = self.design.sample
        rows = np.empty((len(self.repeats), len(sample.owners)))
        for repeat, folds in enumerate(self.repeats):
            for fold in folds:
                rows[repeat, sample.rows_of(fold.lesions)[0]] = fold.probabilities[role]
        return Predictions(
            outcomes=sample.outcomes,
            probabilities=group_means(rows.T, sample.owners).T,
            thresholds=np.array([by_lesion(folds, lambda fold: fold.thresholds[role]) for folds in self.repeats]),
            lesions=sample.lesions,
            slice_lesions=sample.owners if sample.has_slices else None,
            slice_probabilities=rows if sample.has_slices else None,
            folds=self.fold_numbers(),
        )


def by_lesion(folds: list[Fold], value: Callable[[Fold], Floats | float]) -> Floats:
    """Each fold's `value`, one number or one row for each of its lesions, put in the order of the lesions."""
    parts = [np.broadcast_to(found := value(fold), (len(fold.lesions), *np.shape(found)[1:])) for fold in folds]
    return np.concatenate(parts)[np.argsort(np.concatenate([fold.lesions for fold in folds]))]


def repeat_seeds(design: Design, seed: int) -> list[int]:
    """A seed for each repeat. Studies with neighbouring seeds share no folds."""
    sample, recipe = design.sample, design.recipe
    large = len(sample.values) > _LARGE_TABLE_ROWS or sample.values.size > _LARGE_TABLE_CELLS
    leaves_one_out = fold_count(design) == most_folds(sample.outcomes.patients)
    count = 1 if leaves_one_out else recipe.repeats or (1 if large else _REPEATS)
    return np.random.SeedSequence(seed).generate_state(count).tolist()


def fold_count(design: Design) -> int:
    patients, folds = most_folds(design.sample.outcomes.patients), design.recipe.folds
    return min(folds, patients) if isinstance(folds, int) else patients


def validate(design: Design, seed: int, settings: RunSettings) -> Validation:
    """Run every fold of `design`, and fit the final model."""
    outcomes, folds, seeds = design.sample.outcomes, fold_count(design), repeat_seeds(design, seed)
    jobs: list[Callable[[], Fold | Tuned | None]] = []
    for own_seed in seeds:
        splits = list(train_test_rows(patient_folds(outcomes.patients, outcomes.labels, folds=folds, seed=own_seed)))
        totals = np.min([_class_totals(design, train) for train, _ in splits], axis=0)
        for number, (train, test) in enumerate(splits):
            jobs.append(functools.partial(_outer_fold, design, train, test, (own_seed + number) % 2**32, totals))
    jobs.append(functools.partial(_final_model, design, seeds[0]))
    if design.recipe.leave_one_out_table and folds < most_folds(outcomes.patients):
        for train, test in train_test_rows(patient_groups(outcomes.patients)):
            jobs.append(functools.partial(_outer_fold, design, train, test, seeds[0], None))
    results = run_jobs(jobs, settings)
    done, nested = [result for result in results if isinstance(result, Fold)], folds * len(seeds)
    final = next((result for result in results if isinstance(result, Tuned)), None)
    return Validation(design, [done[start : start + folds] for start in range(0, nested, folds)], done[nested:], final)


def fit_on(design: Design, lesions: Ints, seed: int, *, rehearsal: bool = False) -> tuple[Preparation, list[Fitted]]:
    """All of the design's pipelines, fitted on `lesions`."""
    preparation, training, inputs = prepare_training(design, lesions, seed)
    return preparation, fit_pipelines(replace(training, rehearsal=rehearsal), inputs, design.pipelines)


def _row_scores(design: Design, preparation: Preparation, fitted: list[Fitted], lesions: Ints) -> Floats:
    """(rows of `lesions`, pipelines)."""
    prepared = preparation(design.sample.values[design.sample.rows_of(lesions)[0]])
    return np.column_stack([each.scores(prepared) for each in fitted])


def _class_totals(design: Design, lesions: Ints) -> Floats:
    outcomes = design.sample.outcomes.take(lesions)
    return np.bincount(outcomes.labels == 1, outcomes.weights, minlength=2).astype(float)


def _tune(
    design: Design, lesions: Ints, seed: int, totals: Floats, preparation: Preparation, fitted: list[Fitted]
) -> dict[str, Tuned]:
    """Choose, calibrate and set thresholds on inner folds of `lesions`, on which `fitted` was fitted.

    The classes are weighted down to `totals`, which all outer folds can reach. Otherwise a fold's prevalence would be
    lowest just where its test patients are positive, and a model without skill would score far under 0.5.
    """
    outcomes, (_, owners) = design.sample.outcomes.take(lesions), design.sample.rows_of(lesions)
    scores = np.empty((len(owners), len(fitted)))
    inner = patient_folds(outcomes.patients, outcomes.labels, folds=design.recipe.inner_folds, seed=seed)
    for train, test in train_test_rows(inner):
        rehearsed = fit_on(design, lesions[train], seed, rehearsal=True)
        scores[np.isin(owners, test)] = _row_scores(design, *rehearsed, lesions[test])
    labels = (outcomes.labels == 1).astype(int)
    weights = outcomes.weights * (totals / _class_totals(design, lesions))[labels]
    means = group_means(scores, owners)

    @functools.cache
    def tuned(rivals: tuple[Pipeline, ...]) -> Tuned:
        positions = np.array([design.pipelines.index(each) for each in rivals])

        def best(among: Bools) -> int:
            return int(positions[feature_aucs(means[among][:, positions], labels[among], weights[among]).argmax()])

        winner = best(outcomes.known)
        # The winner's own scores flatter it, as it won by them. So each fold lends the scores of the pipeline that
        # wins on the other folds, on the winner's scale, and these are what is calibrated.
        fair = scores[:, winner].copy()
        for fold in np.unique(inner):
            if (other := best(outcomes.known & (inner != fold))) != winner:
                rows, stretch = inner[owners] == fold, np.nan_to_num(ratio(*means[:, [winner, other]].std(axis=0)))
                fair[rows] = (scores[rows, other] - means[:, other].mean()) * stretch + means[:, winner].mean()
        intercept, slope = fit_calibration(labels, fair, weights, owners=owners)
        calibration = Calibration(slope=slope, intercept=intercept)
        probabilities = group_means(calibration(scores[:, winner]), owners)[outcomes.known]
        threshold = youden_threshold(labels[outcomes.known], probabilities, weights[outcomes.known])
        return Tuned(design.pipelines[winner], preparation, fitted[winner], calibration, threshold)

    roles = {BEST: design.candidates, SAVED: tuple(each for each in design.candidates if each.saveable)}
    roles |= {name: (pipeline,) for name, pipeline in design.baselines.items()}
    return {role: tuned(rivals) for role, rivals in roles.items() if rivals}


def _outer_fold(design: Design, train: Ints, test: Ints, seed: int, totals: Floats | None) -> Fold:
    """Without `totals` nothing is chosen or calibrated, which is enough for each pipeline's own figures."""
    preparation, fitted = fit_on(design, train, seed)
    scores = _row_scores(design, preparation, fitted, test)
    tuned = {} if totals is None else _tune(design, train, seed, totals, preparation, fitted)
    ridge = fitted[design.pipelines.index(next(iter(design.baselines.values())))]
    ridge_weights = np.zeros(len(design.sample.columns))
    if isinstance(ridge.terms[0], Linear):
        ridge_weights[ridge.features] = ridge.terms[0].weights
    return Fold(
        lesions=test,
        scores=group_means(scores, design.sample.rows_of(test)[1]),
        features=[each.features for each in fitted],
        ridge_weights=ridge_weights,
        chosen={role: each.pipeline for role, each in tuned.items()},
        probabilities={
            role: each.calibration(scores[:, design.pipelines.index(each.pipeline)]) for role, each in tuned.items()
        },
        thresholds={role: each.threshold for role, each in tuned.items()},
    )


def _final_model(design: Design, seed: int) -> Tuned | None:
    """The procedure that each outer fold has tested, on all the patients."""
    everyone, design = np.arange(len(design.sample.lesions)), replace(design, baselines={})
    return _tune(design, everyone, seed, _class_totals(design, everyone), *fit_on(design, everyone, seed)).get(SAVED)

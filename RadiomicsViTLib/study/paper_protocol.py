"""The two papers' ways of validating, which leak. They are only ever shown beside the sound figure."""

import functools
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats
from ..cohort.outcomes import Outcomes
from ..cohort.runner import RunSettings
from ..stats.calibration import sigmoid
from ..stats.metrics import auc
from ..stats.univariate import describe_features
from .evaluation import Evaluation, Predictions, evaluate_predictions
from .findings import Columns
from .fitting import Design, fit_pipelines, prepare_training, with_synthetic_cases
from .jobs import run_jobs
from .recipe import ALL_INPUTS, Balancing, Pipeline
from .selection import Selector
from .splits import row_folds, train_test_rows
from .validation import repeat_seeds

BREAST_PAPER = Pipeline(ALL_INPUTS, "lasso-min", "adasyn", "lda")
_MOST_FOLDS = 10
METHOD = (
    "Any scaling, balancing and selection is done on all rows, before some are split off. Rows then go into "
    "folds without regard to the patient, every row is scored, synthetic ones too, and the best pipeline is reported."
)


@dataclass(frozen=True, eq=False)
class PaperRun:
    """Each pipeline's AUC under the papers' protocol, and the figures of the best."""

    aucs: dict[Pipeline, float]
    best: Pipeline
    evaluation: Evaluation


def run_paper_protocol(design: Design, seed: int, settings: RunSettings) -> PaperRun:
    """The design's candidates and the breast paper's best pipeline."""
    seeds, pipelines = repeat_seeds(design, seed), tuple(dict.fromkeys((*design.candidates, BREAST_PAPER)))
    groups: dict[tuple[str, Balancing], list[Pipeline]] = {}
    for pipeline in pipelines:
        groups.setdefault((pipeline.input, pipeline.balancing), []).append(pipeline)
    jobs = [functools.partial(_leaky_scores, design, group, seeds) for group in groups.values()]
    runs = {
        pipeline: (labels, scores)
        for group, (labels, by_pipeline) in zip(groups.values(), run_jobs(jobs, settings), strict=True)
        for pipeline, scores in zip(group, by_pipeline, strict=True)
    }
    aucs = {each: float(np.mean([auc(labels, row) for row in scores])) for each, (labels, scores) in runs.items()}
    best = max(aucs, key=aucs.__getitem__)
    (labels, scores), real = runs[best], design.sample.outcomes
    outcomes = Outcomes(patients=np.arange(len(labels)), labels=labels, positive=real.positive, negative=real.negative)
    # LDA's scores can be so large that their probabilities would all round to 0 or 1, and tie.
    probabilities = sigmoid(np.arcsinh(scores))
    return PaperRun(aucs, best, evaluate_predictions(Predictions(outcomes, probabilities), seed=seed))


def slice_tables(design: Design, seed: int) -> dict[str, Columns]:
    """The glioma paper's Tables 1 and 2: each feature by class, with slices split 70/30 and taken as independent."""
    sample = design.sample
    labels = sample.outcomes.labels[sample.owners]
    in_training, tables = row_folds(labels, folds=10, seed=seed) < 7, {}
    for name, part in (("slices_train", in_training), ("slices_test", ~in_training)):
        rows = part & ~np.isnan(labels)
        found = describe_features(sample.values[rows, : len(sample.columns)], labels[rows], np.ones(rows.sum()))
        tables[name] = {"feature": sample.columns, **found}
    return tables


def _leaky_scores(design: Design, pipelines: list[Pipeline], seeds: list[int]) -> tuple[Floats, Floats]:
    """The labels (rows,) and scores (pipelines, repeats, rows) of `pipelines`, which share an input and a balancing."""
    _, real, inputs = prepare_training(design, np.arange(len(design.sample.lesions)), seeds[0])
    rows = len(real.labels)
    real = replace(real, weights=np.ones(rows), patients=np.arange(rows)).take_features(inputs[pipelines[0].input])
    everything = with_synthetic_cases(real, pipelines[0].balancing)
    selector = Selector(everything, np.arange(len(everything.columns)))
    selected = {str(each.selection): selector(each.selection) for each in pipelines}
    remaining = [Pipeline(each.selection, "none", "none", each.classifier) for each in pipelines]
    folds = design.recipe.folds if isinstance(design.recipe.folds, int) else _MOST_FOLDS
    scores = np.empty((len(pipelines), len(seeds), len(everything.labels)))
    for repeat, seed in enumerate(seeds):
        for train, test in train_test_rows(row_folds(everything.labels, folds=folds, seed=seed)):
            for position, fitted in enumerate(fit_pipelines(everything.take_rows(train), selected, remaining)):
                scores[position, repeat, test] = fitted.scores(everything.values[test])
    return everything.labels.astype(float), scores

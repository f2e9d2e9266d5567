"""Fitting many pipelines on one set of training rows. A step that pipelines share is fitted once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn import config_context

from ..arrays import Bools, Floats, Ints
from ..data.dataset import Dataset
from ..errors import RadiomicsViTError
from ..prediction.predictor import Linear, Preparation, Term, imputed, member_scores
from ..stats.agreement import icc
from .classifiers import FITTERS_OF_MANY, Fitter, fitters_for
from .design import Baseline, Design, Input, Pipeline
from .selection import Selector
from .steadiness import steady_inputs
from .training_rows import TrainingRows, prepare

_RowsKey = tuple[bytes, str]
"""The features and the balancing, which settle what a classifier is fitted on."""
_SMALL_TABLE = 1 << 15  # cells


@dataclass(frozen=True, eq=False)
class Fitted:
    """A pipeline after training: the positions of the columns that it kept, and its classifiers."""

    features: Ints
    terms: tuple[Term, ...]

    def scores(self, prepared: Floats) -> Floats:
        """(members, rows, outputs) from all the prepared columns (rows, columns)."""
        return member_scores(self.terms, prepared[:, self.features])

    def pruned(self, optional: Bools) -> "Fitted":
        """A linear model without those `optional` columns that have no weight, so that its users need not have them."""
        (term,) = self.terms
        if not isinstance(term, Linear):
            return self
        kept = term.weights.any(axis=1) | ~optional
        kept[0] |= not kept.any()
        return Fitted(self.features[kept], (replace(term, weights=term.weights[kept]),))


def fit_on(
    design: Design, data: Dataset, pipelines: Sequence[Pipeline], seed: int, *, rehearsal: bool = False
) -> tuple[Preparation, list[Fitted]]:
    """The preparation and each of `pipelines`, fitted on `data` and on nothing else."""
    preparation, rows = prepare(data, design.recipe, seed, design.device)
    rows = replace(rows, rehearsal=rehearsal, records_losses=design.records_losses and not rehearsal)
    return preparation, fit_pipelines(rows, usable_inputs(design, data), pipelines)


def usable_inputs(design: Design, data: Dataset) -> Mapping[Input | Baseline, Ints]:
    """The design's inputs, less the features that depend on the reader or on the style of the outline."""
    return steady_inputs(reliable_inputs(design, data), data, design.recipe.steady_icc)


def reliable_inputs(design: Design, data: Dataset) -> dict[Input | Baseline, Ints]:
    """The design's inputs, less the features on which readers disagree."""
    inputs, least, measured = dict(design.inputs), design.recipe.min_icc, data.columns.measured
    if least is None or (ratings := data.ratings()) is None:
        return inputs
    agreement = np.where(measured, np.nan_to_num(icc(ratings), nan=-1), -np.inf)
    if agreement.max() < least:
        raise RadiomicsViTError(
            f"No feature reaches an ICC of {least:g} in every training fold; the best has {agreement.max():.2f}. "
            "Check the second reader's masks, or ask for less.",
            setting="min_icc",
        )
    return {  # an input without a reliable feature keeps its best
        name: columns[(agreement[columns] >= min(least, float(agreement[columns].max()))) | ~measured[columns]]
        for name, columns in inputs.items()
    }


def fit_pipelines(
    rows: TrainingRows, inputs: Mapping[Input | Baseline, Ints], pipelines: Sequence[Pipeline]
) -> list[Fitted]:
    """Each of `pipelines`, fitted. Those that end up with the same features share their later steps too."""
    selectors = {name: Selector(rows, inputs[name]) for name in {pipeline.input for pipeline in pipelines}}
    selected: dict[tuple[Input | Baseline, str], Ints] = {}
    balanced: dict[_RowsKey, TrainingRows] = {}
    terms: dict[tuple[_RowsKey, Fitter], Term] = {}
    put_off: dict[Fitter, dict[_RowsKey, TrainingRows]] = {}
    planned = []
    # On fifty rows, scikit-learn's checks outlast its fits.
    with config_context(skip_parameter_validation=True, assume_finite=True):
        for pipeline in pipelines:
            if (step := (pipeline.input, pipeline.selection)) not in selected:
                selected[step] = selectors[pipeline.input](pipeline.selection)
                balanced.clear()  # holding every input's rows at once would multiply the memory
            features, fitters = selected[step], fitters_for(pipeline.classifier, rows.outcomes.target)
            key = (features.tobytes(), pipeline.balancing)
            planned.append((pipeline, features, [(key, fit) for fit in fitters]))
            for fit in fitters:
                if (key, fit) in terms or key in put_off.get(fit, ()):
                    continue
                if key not in balanced:
                    balanced[key] = with_synthetic_cases(rows.take_features(features), pipeline.balancing)
                if fit in FITTERS_OF_MANY and balanced[key].values.size <= _SMALL_TABLE:
                    put_off.setdefault(fit, {})[key] = balanced[key]
                else:
                    terms[key, fit] = fit(balanced[key])
    for fit, tables in put_off.items():
        terms |= zip(((key, fit) for key in tables), FITTERS_OF_MANY[fit](list(tables.values())), strict=True)

    fitted = []
    for pipeline, features, term_keys in planned:
        fitted.append(Fitted(features, tuple(terms[term_key] for term_key in term_keys)))
        if pipeline.classifier == "lasso" or not isinstance(pipeline.classifier, str):  # these can select features
            fitted[-1] = fitted[-1].pruned(rows.columns.measured[features])
    return fitted


def with_synthetic_cases(rows: TrainingRows, balancing: str) -> TrainingRows:
    """`rows` and, after them, the cases that `balancing` adds. Each is a patient of its own."""
    if balancing == "none":
        return rows
    from .balancing import synthetic_cases

    values, labels = synthetic_cases(balancing, imputed(rows.values), rows.labels, rows.seed)
    _, first = np.unique(rows.labels, return_index=True)
    grown, added = rows.take_rows(np.append(np.arange(len(rows.lesion_index)), first[labels])), np.arange(len(labels))
    class_weights = np.bincount(rows.labels, rows.weights) / np.bincount(rows.labels)
    patients = np.unique(rows.outcomes.patients, return_inverse=True)[1]
    return replace(
        grown,
        values=np.vstack([rows.values, values]),
        outcomes=replace(grown.outcomes, patients=np.append(patients, patients.max() + 1 + added)),
        weights=np.append(rows.weights, class_weights[labels]),
        lesion_index=np.append(rows.lesion_index, rows.lesion_index.max() + 1 + added),
    )

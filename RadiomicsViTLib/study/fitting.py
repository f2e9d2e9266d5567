"""Fitting many pipelines on one set of training rows. A step that pipelines share is fitted once."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from ..arrays import Floats, Ints
from ..errors import RadiomicsViTError
from ..prediction.classical import Preparation, Term, imputed, mean_score
from ..stats.agreement import icc
from .classifiers import BLEND, FITTERS, Training
from .preparation import fit_preparation
from .recipe import Pipeline, StudyRecipe
from .sample import Sample
from .selection import Selector

_MOST_ROWS = 20_000


@dataclass(frozen=True, eq=False)
class Fitted:
    """A pipeline after training: the positions of the features that it kept, and its classifiers."""

    features: Ints
    terms: tuple[Term, ...]

    def scores(self, prepared: Floats) -> Floats:
        """(rows,) from all the prepared features (rows, columns)."""
        return mean_score(self.terms, prepared[:, self.features])


@dataclass(frozen=True, eq=False)
class Design:
    """A sample, and the pipelines to fit on it. `inputs` has the positions of the features of each named input."""

    sample: Sample
    recipe: StudyRecipe
    inputs: Mapping[str, Ints]
    candidates: tuple[Pipeline, ...]
    baselines: Mapping[str, Pipeline]

    @property
    def pipelines(self) -> tuple[Pipeline, ...]:
        """The candidates, then the baselines that are not among them."""
        return tuple(dict.fromkeys((*self.candidates, *self.baselines.values())))


def prepare_training(design: Design, lesions: Ints, seed: int) -> tuple[Preparation, Training, dict[str, Ints]]:
    """The preparation fitted on `lesions`, their labelled rows after it, and the inputs after the ICC filter."""
    sample, recipe = design.sample, design.recipe
    outcomes, (rows, owners), width = sample.outcomes.take(lesions), sample.rows_of(lesions), len(sample.columns)
    # Neighbouring slices say nearly the same, so of a very long table each lesion gives an equal share of its rows.
    kept = (np.arange(len(owners)) - np.searchsorted(owners, owners)) % math.ceil(len(rows) / _MOST_ROWS) == 0
    rows, owners = rows[kept], owners[kept]
    values, patients = sample.values[rows], outcomes.patients[owners]
    preparation = fit_preparation(values[:, :width], values[:, width:] == 1, patients, ~sample.clinical, recipe.scaling)
    labelled = outcomes.known[owners]
    training = Training(
        values=preparation(values[labelled]),
        labels=outcomes.labels[owners][labelled].astype(int),
        weights=(outcomes.weights / np.bincount(owners))[owners][labelled],  # a lesion counts once, however large
        patients=np.unique(patients[labelled], return_inverse=True)[1],
        columns=np.array(sample.columns, dtype=object),
        clinical=sample.clinical,
        seed=seed,
    )
    inputs = dict(design.inputs)
    if recipe.min_icc is not None and sample.ratings is not None:
        agreement = np.where(sample.clinical, -np.inf, np.nan_to_num(icc(sample.ratings[:, lesions]), nan=-1))
        if agreement.max() < recipe.min_icc:
            raise RadiomicsViTError(
                f"No feature reaches an ICC of {recipe.min_icc:g} in every training fold; "
                f"the best has {agreement.max():.2f}. Check the second reader's masks, or lower --min-icc."
            )
        for name, features in inputs.items():  # an input without a reliable feature keeps its best
            least = min(recipe.min_icc, float(agreement[features].max()))
            inputs[name] = features[(agreement[features] >= least) | sample.clinical[features]]
    return preparation, training, inputs


def fit_pipelines(training: Training, inputs: Mapping[str, Ints], pipelines: Sequence[Pipeline]) -> list[Fitted]:
    """Each of `pipelines`, fitted. Those that end up with the same features share their later steps too."""
    selectors = {name: Selector(training, inputs[name]) for name in {pipeline.input for pipeline in pipelines}}
    selected: dict[tuple[str, str], Ints] = {}
    balanced: dict[tuple[bytes, str], Training] = {}
    classifiers: dict[tuple[bytes, str, str], Term] = {}
    fitted = []
    for pipeline in pipelines:
        if (step := (pipeline.input, pipeline.selection)) not in selected:
            selected[step] = selectors[pipeline.input](pipeline.selection)
            balanced.clear()  # holding every input's rows at once would multiply the memory
        features = selected[step]
        rows = (features.tobytes(), pipeline.balancing)
        members = BLEND if pipeline.classifier == "blend" else (pipeline.classifier,)
        for member in members:
            if (*rows, member) not in classifiers:
                if rows not in balanced:
                    balanced[rows] = with_synthetic_cases(training.take_features(features), pipeline.balancing)
                classifiers[*rows, member] = FITTERS[member](balanced[rows])
        fitted.append(Fitted(features, tuple(classifiers[*rows, member] for member in members)))
    return fitted


def with_synthetic_cases(training: Training, balancing: str) -> Training:
    """`training` and, after it, the cases that `balancing` adds. Each is a patient of its own."""
    if balancing == "none":
        return training
    from .balancing import synthetic_cases

    values, labels = synthetic_cases(balancing, imputed(training.values), training.labels, training.seed)
    class_weights = np.bincount(training.labels, training.weights) / np.bincount(training.labels)
    return replace(
        training,
        values=np.vstack([training.values, values]),
        labels=np.append(training.labels, labels),
        weights=np.append(training.weights, class_weights[labels]),
        patients=np.append(training.patients, training.patients.max() + 1 + np.arange(len(labels))),
    )

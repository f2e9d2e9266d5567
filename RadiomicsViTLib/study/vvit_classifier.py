"""The vViT as a scikit-learn classifier on a plain table."""

from collections.abc import Sequence
from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin

from ..arrays import Array, Floats
from ..files import PathLike
from ..stats.calibration import sigmoid
from ..vvit.examples import Examples
from .vvit_fitting import member_shares
from .vvit_recipe import TrainingRecipe, load_recipe


class VViTClassifier(ClassifierMixin, BaseEstimator):
    """Uses a recipe's `architecture` and `training`. It scales its own inputs, and NaN is missing.

    Args:
        columns: the names of the columns, which decide the tokens. Without them, neighbours are grouped.

    Attributes:
        predictor_: the fitted ensemble, which a `Model` can hold.
    """

    def __init__(
        self, columns: Sequence[str] | None = None, seed: int = 0, recipe: TrainingRecipe | PathLike = "default"
    ) -> None:
        self.columns, self.seed, self.recipe = columns, seed, recipe

    def fit(self, X: Array, y: Array, sample_weight: Floats | None = None, groups: Array | None = None) -> Self:
        """`groups` names each row's patient. Without it each row is a patient, as in the paper's split by slice."""
        from ..vvit.training import train_ensemble

        recipe, values = load_recipe(self.recipe), np.asarray(X, dtype=np.float64)
        self.classes_, labels = np.unique(y, return_inverse=True)
        self.n_features_in_ = values.shape[1]
        patients = np.arange(len(labels)) if groups is None else np.unique(groups, return_inverse=True)[1]
        # A patient's rows of one class are the slices of one lesion.
        keys, lesion, counts = np.unique(2 * patients + labels, return_inverse=True, return_counts=True)
        examples = Examples(
            columns=[f"x{at}" for at in range(values.shape[1])] if self.columns is None else list(self.columns),
            values=values[np.argsort(lesion, kind="stable")],
            counts=counts,
            targets=(keys % 2).astype(float),
            weights=np.bincount(lesion, sample_weight) / counts,
        )
        kept = member_shares(keys // 2, examples.targets, recipe.training.members, self.seed)
        self.predictor_ = train_ensemble(examples, kept, recipe.architecture, recipe.training, seed=self.seed)
        return self

    def decision_function(self, X: Array) -> Floats:
        return self.predictor_.logits(np.asarray(X, dtype=np.float64)).mean(axis=0)

    def predict_proba(self, X: Array) -> Floats:
        return sigmoid(self.decision_function(X)[:, None] * [-1, 1])

    def predict(self, X: Array) -> Array:
        return self.classes_[(self.decision_function(X) > 0).astype(int)]

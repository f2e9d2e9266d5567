"""Folds for cross-validation."""

from collections.abc import Iterator

import numpy as np

from ..arrays import Array, Floats, Ints


def patient_folds(patients: Array, labels: Floats, *, folds: int, seed: int) -> Ints:
    """The fold of each row, from 0. A patient's rows stay together, and each fold gets its share of each class.

    Patients without a label, and those with both, are classes of their own. The order of the rows does not matter.
    With `folds` at or above the number of patients, each patient is a fold.
    """
    ids, patient = np.unique(patients, return_inverse=True)
    has_positive, has_negative = (np.bincount(patient, np.equal(labels, side)) > 0 for side in (1, 0))
    shuffled = np.random.default_rng(seed).permutation(len(ids))
    # Dealing in the order positive, both, negative spreads each class evenly, whichever patients hold it.
    stratum = np.where(has_negative, 3 - has_positive, has_positive)
    dealt = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    fold = np.empty(len(ids), dtype=int)
    fold[dealt] = np.arange(len(ids)) % folds
    return fold[patient]


def row_folds(labels: Floats, *, folds: int, seed: int) -> Ints:
    """Folds that ignore the patient, as in the papers. They leak wherever a patient has more than one row."""
    return patient_folds(np.arange(len(labels)), labels, folds=folds, seed=seed)


def train_test_rows(fold_numbers: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The positions of the training rows and of the test rows, for each fold."""
    for fold in np.unique(fold_numbers):
        yield np.flatnonzero(fold_numbers != fold), np.flatnonzero(fold_numbers == fold)

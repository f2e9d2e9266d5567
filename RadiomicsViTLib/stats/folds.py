"""Folds for cross-validation."""

import math
import re
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ..arrays import Array, Bools, Floats, Ints


@lru_cache(maxsize=1 << 16)  # every fold asks for every patient's
def id_key(patient: str) -> str:
    """What is left of an id without case and leading zeros, which typing and spreadsheets do not keep."""
    return re.sub(r"(?<!\d)0+(?=\d)", "", patient.casefold())


def patient_groups(patients: Array) -> Ints:
    """A number from 0 for each row's patient, in the order of the ids. Ids that may be one patient's share theirs."""
    ids, patient = np.unique(patients, return_inverse=True)
    if ids.dtype.kind != "U":
        return patient
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(id_key(name), len(numbers)) for name in ids.tolist()], dtype=int)[patient]


def most_folds(patients: Array) -> int:
    """The number of folds that leaves one patient out."""
    return int(patient_groups(patients).max()) + 1


def patient_folds(patients: Array, strata: Floats, *, folds: int, seed: int) -> Ints:
    """The fold of each row, from 0. A patient's rows stay together, and each fold gets its share of each stratum.

    Patients in none (NaN), and those in two, are strata of their own. The order of the rows does not matter.
    With `folds` at or above the number of patients, each patient is a fold.
    """
    patient = patient_groups(patients)
    lowest, highest = np.full((2, patient.max() + 1), np.nan)
    np.fmin.at(lowest, patient, strata)
    np.fmax.at(highest, patient, strata)
    shuffled = np.random.default_rng(seed).permutation(len(lowest))
    # Dealing those with two classes between the two spreads each class evenly, whichever patients hold it.
    stratum = np.nan_to_num(-(lowest + highest), nan=-np.inf)
    dealt = shuffled[np.argsort(stratum[shuffled], kind="stable")]
    fold = np.empty(len(dealt), dtype=int)
    fold[dealt] = np.arange(len(dealt)) % folds
    return fold[patient]


def row_folds(labels: Floats, *, folds: int, seed: int) -> Ints:
    """Folds that ignore the patient, as in the papers. They leak wherever a patient has more than one row."""
    return patient_folds(np.arange(len(labels)), labels, folds=folds, seed=seed)


def train_test_rows(fold_numbers: Ints) -> Iterator[tuple[Ints, Ints]]:
    """The positions of the training rows and of the test rows, for each fold."""
    for fold in np.unique(fold_numbers):
        yield np.flatnonzero(fold_numbers != fold), np.flatnonzero(fold_numbers == fold)


def patient_sample(patients: Array, strata: Floats, *, share: float, seed: int) -> Bools:
    """The rows of a random `share` of the patients, rounded up, that holds that share of each stratum."""
    place = patient_folds(patients, strata, folds=most_folds(patients), seed=seed)  # in order of the strata
    count, wanted = place.max() + 1, math.ceil(round(share * (place.max() + 1), 9))
    return np.isin(place, ((np.arange(wanted) + 0.5) * count / wanted).astype(int))

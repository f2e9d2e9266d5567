"""Which columns of a feature table are features. One that may give the outcome away is never used unasked."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Floats
from ..cohort.numbers import numbers, parse_numbers
from ..cohort.outcomes import Outcomes
from ..cohort.tables import column_key, find_column, name_words, source_of
from ..errors import RadiomicsViTError
from .sample import name_matches

if TYPE_CHECKING:
    from pandas import DataFrame

_RADIOMIC = re.compile(r"(^|[\W_])(firstorder|shape|shape2d|glcm|glrlm|glszm|gldm|ngtdm)[\W_]", re.IGNORECASE)
_DIAGNOSTICS = re.compile(r"(^|[\W_])(diagnostics|general.info)[\W_]", re.IGNORECASE)
_OUTCOME_WORDS = re.compile(
    r"\b(surv|survival|os|pfs|dfs|dss|rfs|efs|follow ?up|fu|death|dead|died|deceased|alive|vital|events?|censor\w*"
    r"|status|outcome|target|class|diagnosis|malignan\w*|benign|histology|pathology|recurrence|relapse|progression"
    r"|response|days|weeks|months)\b|^(time|duration)$"
)
_CLINICAL_WORDS = re.compile(r"\b(age|sex|gender|grade|stage|bi ?rads|pi ?rads|idh|mgmt|kps|ecog|bmi)\b")
_BOOKKEEPING_WORDS = re.compile(
    r"\b(id|uid|mrn|accession|patient|pat|subject|case|date|dob|year|unnamed|scanner|hospital|reader|fold|split)\b"
    r"|^(#|no|nr|number|row|index|idx|label|region|segment|slice( index| number| no)?|pixels|voxels|frame)$"
    r"|^(site|center|centre|batch)$"
)
_MANIFEST_COLUMNS = 60
_TELLING_GAP = 0.2
_NUMERIC_SHARE = 0.8  # above it, the other cells are typing errors and not a sign of a text column


def choose_features(
    table: DataFrame, roles: Mapping[str, str], outcomes: Outcomes, *, only: Sequence[str], exclude: Sequence[str]
) -> tuple[dict[str, Floats], dict[str, str]]:
    """The features' values by name, and the reason for leaving out each other column.

    Args:
        roles: the columns that are already taken, such as {"ID": "the patient"}.
        outcomes: of each row.
        only: patterns that name the features, which overrule the guesses from names.
        exclude: patterns that name columns to leave out.
    """
    names = list(table.columns)
    for pattern in (*only, *exclude):
        if not name_matches(names, [pattern]).any():
            raise RadiomicsViTError(f"No column of {source_of(table)} matches {pattern!r}. Check the spelling.")
    asked, excluded = name_matches(names, only), name_matches(names, exclude)
    radiomic = any(map(_RADIOMIC.search, names))
    # A batch extraction copies the whole manifest, with whatever it knows of the outcome, in front of the features.
    from_batch = radiomic and _names_images(table)
    features, unused = {}, {}
    for name, is_asked, is_excluded in zip(names, asked, excluded, strict=True):
        reason = roles.get(name) or (
            "excluded" if is_excluded else "not among --columns" if only and not is_asked else ""
        )
        if not reason:
            values, bad = parse_numbers(table, name)
            if not is_asked:
                reason = _reason_by_name(name, values, radiomic=radiomic, from_batch=from_batch)
            if len(bad) and not reason:
                known = np.count_nonzero(~np.isnan(values))
                reason = "text" if known < _NUMERIC_SHARE * (known + len(bad)) else ""
                values = values if reason else numbers(table, name)  # which refuses, and names the cells
            reason = reason or _reason_by_values(values, outcomes, asked=bool(is_asked))
        if reason:
            unused[name] = reason
        else:
            features[name] = values
    if not features:
        examples = "; ".join(f"{name}: {reason}" for name, reason in list(unused.items())[:8])
        raise RadiomicsViTError(
            f"{source_of(table)} has no column to use as a feature ({examples}). "
            "Expected columns of numbers that vary; name them with --columns."
        )
    return features, unused


def is_manifest(table: DataFrame) -> bool:
    """Whether `table` lists images and masks, and has no features of them."""
    few_columns = table.shape[1] <= _MANIFEST_COLUMNS and not any(map(_RADIOMIC.search, table.columns))
    return few_columns and _names_images(table)


def _names_images(table: DataFrame) -> bool:
    return bool(find_column(table, "image")) and any("mask" in name.casefold() for name in table.columns)


def is_constant(values: Floats) -> bool:
    """Whether fewer than two different values are known."""
    return not np.fmax.reduce(values) > np.fmin.reduce(values)


def tells_the_class(known_negatives: int, known_positives: int, negatives: int, positives: int) -> bool:
    """Whether having a value at all is far commoner in one class, as for a test that is run only on cancers."""
    gap = abs(known_negatives / negatives - known_positives / positives)
    return bool(gap > _TELLING_GAP + np.sqrt(1 / negatives + 1 / positives))  # at least two standard errors more


def _reason_by_name(name: str, values: Floats, *, radiomic: bool, from_batch: bool) -> str:
    if _DIAGNOSTICS.search(name):
        return "a diagnostic of the extraction"
    if _RADIOMIC.search(name):
        return ""
    words = name_words(name)
    whole = not np.any(values % 1 > 0)  # "Id" with decimals is a texture feature
    if _OUTCOME_WORDS.search(words):
        return "its name suggests an outcome"
    if _CLINICAL_WORDS.search(words):
        return "clinical, and not among --clinical-columns"
    if (whole and _BOOKKEEPING_WORDS.search(words)) or column_key(name) == "pixelsizemm":
        return "an id or other bookkeeping"
    return "not a radiomic feature" if from_batch or (radiomic and whole and not np.isnan(values).all()) else ""


def _is_serial(values: Floats, patients: int) -> bool:
    """Whether they number the rows or the patients, in any order. Cases are often numbered class by class."""
    known = values[~np.isnan(values)]
    distinct = np.unique(known)
    if len(distinct) < 10 or len(distinct) not in (len(known), patients) or np.any(distinct % 1):
        return False
    # Measurements that crowd into so short a range would have ties. Among few, they might have none by chance.
    return bool(np.ptp(distinct) < len(distinct) * (2 if len(distinct) >= 30 else 1))


def _reason_by_values(values: Floats, outcomes: Outcomes, *, asked: bool) -> str:
    if is_constant(values):
        return "empty" if np.isnan(values).all() else "constant"
    if asked:
        return ""
    if _is_serial(values, len(set(outcomes.patients))):
        return "a row number"
    both = outcomes.known & ~np.isnan(values)
    sides = [values[both & (outcomes.labels == side)] for side in (0, 1)]
    if not all(map(len, sides)):
        return "known for only one class" if len(set(outcomes.labels[outcomes.known])) > 1 else ""
    if tells_the_class(*map(len, sides), *(np.count_nonzero(outcomes.labels == side) for side in (0, 1))):
        return "known mostly for one class"
    if all(map(is_constant, sides)):
        return "a copy of the outcome"
    if outcomes.times is not None and outcomes.events is not None:
        both = outcomes.followed & ~np.isnan(values)
        for name, other in (("the survival time", outcomes.times[both]), ("the event", outcomes.events[both])):
            varies = both.sum() > 9 and not is_constant(values[both]) and not is_constant(other)
            if varies and abs(np.corrcoef(values[both], other)[0, 1]) > 0.99:
                return f"a copy of {name}"
    return ""

"""What is to be predicted: one of two classes, or being alive at a horizon."""

from __future__ import annotations

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from ..arrays import Array, Bools, Floats, Ints
from ..errors import RadiomicsViTError
from ..stats.survival import censoring_weights, status_at
from .numbers import numbers
from .tables import answers, list_cells, name_words, require_column, source_of

if TYPE_CHECKING:
    from pandas import DataFrame

FEWEST_PATIENTS = 5
"""In each class, to fit a model or to report on a subgroup."""
_YES = frozenset({"1", "yes", "y", "true", "t", "positive", "pos", "present", "+"})
_NO = frozenset({"0", "no", "n", "false", "f", "negative", "neg", "absent"})
_POSITIVE, _NEGATIVE = _YES | {"malignant", "m"}, _NO | {"benign", "b", "-1"}
_DIED = _YES | {"dead", "died", "death", "deceased", "event", "1:deceased"}
_CENSORED = _NO | {"alive", "living", "censored", "0:living", "-"}
_NOT_PAIRS = ({"m", "f"}, {"0", "-1"})  # sexes, and not malignant against false; -1 beside 0 is a code for missing
_DAYS_IN = {"day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
_UNIT_WORDS = {"day": "days?", "week": "weeks?|wks?", "month": "months?|mos?|mths?", "year": "years?|yrs?"}
_DEATH = re.compile(r"\b(dead|died|death|deceased)\b")
_MALIGNANT, _ALIVE = 1, 2  # what a class means. Its opposite has the other sign
_MEANINGS = {
    **dict.fromkeys(("malignant", "malignancy"), _MALIGNANT),
    "benign": -_MALIGNANT,
    **dict.fromkeys(("alive", "living", "survived", "survivor"), _ALIVE),
    **dict.fromkeys(("dead", "died", "death", "deceased", "mortality"), -_ALIVE),
}


@dataclass(frozen=True, kw_only=True)
class OutcomeSpec:
    """Either `column`, with its `positive` value, or `time` and `event` with a `horizon` in the unit of `time`."""

    column: str | None = None
    positive: str | None = None
    time: str | None = None
    event: str | None = None
    horizon: float = 365.0

    def __post_init__(self) -> None:
        by_class = self.column is not None and self.time is None and self.event is None
        by_time = self.column is None and self.positive is None and None not in (self.time, self.event)
        if not (by_class or by_time):
            raise RadiomicsViTError(
                "Name the outcome in one of two ways: --outcome COLUMN [--positive VALUE], "
                "or --time COLUMN --event COLUMN [--horizon DAYS]."
            )
        if not 0 < self.horizon < math.inf:
            raise RadiomicsViTError(f"The horizon must be a positive number, but is {self.horizon}.")

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that hold the outcome."""
        return tuple(name for name in (self.column, self.time, self.event) if name is not None)


@dataclass(frozen=True, kw_only=True)
class Outcomes:
    """The outcome of each row. All arrays have shape (rows,).

    `labels` is 1, 0, or NaN where it is not known. With a `horizon`, 1 is alive then, and `events` is 1 for a death.
    """

    patients: Array
    labels: Floats
    positive: str
    negative: str
    times: Floats | None = None
    events: Floats | None = None
    horizon: float | None = None
    unit: str = "day"
    """Of `times` and `horizon`."""

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def known(self) -> Bools:
        """The rows that have a label."""
        return ~np.isnan(self.labels)

    @property
    def followed(self) -> Bools:
        """The rows that have a label or a follow-up time, which is enough for survival curves."""
        return self.known if self.times is None else ~np.isnan(self.times)

    @property
    def censored(self) -> Bools:
        """The rows whose follow-up ended before the horizon, without the event."""
        return self.followed & ~self.known

    @property
    def weights(self) -> Floats:
        """0 without a label. Else 1, or the inverse probability of being uncensored, estimated on these patients."""
        if self.times is None or self.events is None or self.horizon is None:
            return self.known.astype(float)
        _, patient, rows = np.unique(self.patients, return_inverse=True, return_counts=True)
        return censoring_weights(self.times, self.events, self.horizon, 1 / rows[patient])

    @property
    def description(self) -> str:
        """Words that complete "the probability of"."""
        if self.horizon is not None:
            return f"being {self.positive}"
        return "malignancy" if self.positive.casefold() == "malignant" else self.positive

    def take(self, rows: Array | Sequence[int]) -> Outcomes:
        """These rows alone, given as positions or as a mask."""
        index = np.asarray(rows)
        arrays = {name: getattr(self, name) for name in ("patients", "labels", "times", "events")}
        return replace(self, **{name: array[index] for name, array in arrays.items() if array is not None})

    def patients_by_class(self) -> tuple[int, int]:
        """How many patients have a negative row, and how many a positive one."""
        return len(set(self.patients[self.labels == 0])), len(set(self.patients[self.labels == 1]))

    def require_both_classes(self, least: int, purpose: str) -> None:
        """Raise unless each class has `least` patients, which `purpose` (such as "A study") needs."""
        negatives, positives = self.patients_by_class()
        if min(negatives, positives) < least:
            advice = "Add patients, or check the outcome" + ("." if self.horizon is None else " and the horizon.")
            raise RadiomicsViTError(
                f"{purpose} needs at least {least} patient{'s' * (least > 1)} in each class, but found {positives} "
                f"with {self.positive!r} and {negatives} with {self.negative!r}. {advice}"
            )

    def check_predicted(self, predicted: str) -> list[str]:
        """Compare the positive class with what a model gives the probability of. A doubt is returned as a note.

        Raises:
            RadiomicsViTError: if it is the other class, or another horizon.
        """
        if predicted.casefold() == self.description.casefold():
            return []
        mismatch = f"The model gives the probability of {predicted}, but the positive class here is {self.positive}."
        meaning, own, days = _meaning(predicted), _meaning(self.positive), _horizon_days(predicted)
        negative = replace(self, positive=self.negative).description
        if predicted.casefold() == negative.casefold() or (meaning and meaning in (-own, _meaning(self.negative))):
            raise RadiomicsViTError(f"{mismatch} Name the model's class with --outcome COLUMN --positive VALUE.")
        if self.horizon is not None and days is not None:
            if not math.isclose(days, self.horizon * _DAYS_IN[self.unit], rel_tol=0.005):
                raise RadiomicsViTError(f"{mismatch} Give the model's own time with --horizon, in {self.unit}s.")
            days = None
        return [] if meaning == own != 0 and days is None else [f"{mismatch} Check that these mean the same."]


def read_outcomes(table: DataFrame, spec: OutcomeSpec, patients: Sequence[str] | Array) -> Outcomes:
    """The outcome of each row of `table`, whose patient ids are `patients`.

    Raises:
        RadiomicsViTError: for a missing column, a cell that is not understood, or an unclear positive class.
    """
    ids = np.asarray(patients, dtype=str)
    if spec.column is not None:
        return _classes(table, require_column(table, spec.column, "the outcome"), spec.positive, ids)
    time = require_column(table, str(spec.time), "the follow-up time")
    event = require_column(table, str(spec.event), "the event")
    times, events, unit = numbers(table, time), _events(table, event), _time_unit(time)
    if (times < 0).any():
        negative = list_cells(table, time, np.flatnonzero(times < 0))
        raise RadiomicsViTError(f"Times in column {time!r} cannot be negative, but {negative}. Correct those cells.")
    events[np.isnan(events) & (times > spec.horizon)] = 0  # alive at the horizon, whatever came after
    times[np.isnan(events)] = np.nan
    when = f"{spec.horizon:g} {unit}{'s' * (spec.horizon != 1)}"
    what = _other_event(time, event)
    return Outcomes(
        patients=ids,
        labels=status_at(times, events, spec.horizon),
        positive=f"free of {what} at {when}" if what else f"alive at {when}",
        negative=f"{what} by {when}" if what else f"dead by {when}",
        times=times,
        events=events,
        horizon=spec.horizon,
        unit=unit,
    )


def lesion_outcomes(table: DataFrame, by_row: Outcomes, owners: Ints) -> Outcomes:
    """One outcome for each lesion, which need only be given in one of its rows. `owners` numbers each row's lesion.

    Raises:
        RadiomicsViTError: if two rows of a lesion differ.
    """
    order = np.lexsort((~by_row.followed, owners))
    first = order[np.unique(owners[order], return_index=True)[1]]
    for values in (by_row.labels, by_row.times):
        if values is not None:
            given = np.nan_to_num(values, nan=-1)
            for row in np.flatnonzero(by_row.followed & (given != given[first[owners]]))[:1]:
                raise RadiomicsViTError(
                    f"Rows {table.index[first[owners[row]]]} and {table.index[row]} of {source_of(table)} are one "
                    "lesion, but differ in outcome. Correct them, or tell the lesions apart in a column lesion_id."
                )
    return by_row.take(first)


def _time_unit(column: str) -> str:
    """Days, unless the name says otherwise. In `os_5years`, the years are a limit and no unit."""
    limit = rf"\d[\W_]*({'|'.join(_UNIT_WORDS.values())})"
    words = name_words(re.sub(limit, " ", column, flags=re.IGNORECASE))
    return next((unit for unit, spelling in _UNIT_WORDS.items() if re.search(rf"\b({spelling})\b", words)), "day")


def _other_event(time: str, event: str) -> str:
    """What the event is, where the columns' names say that it is not death alone."""
    words = name_words(event)
    if named := re.search(r"\b(recurrence|relapse|progression|metastasis)\b", words):
        return named[0] + " or death" * bool(_DEATH.search(words))
    endpoint = re.search(r"\b[pdre]fs\b", f"{words} {name_words(time)}")
    return f"{endpoint[0].upper()} events" if endpoint and not _DEATH.search(words) else ""


def _horizon_days(description: str) -> float | None:
    match = re.search(rf" at (\d+(?:\.\d+)?) ({'|'.join(_DAYS_IN)})", description)
    return float(match[1]) * _DAYS_IN[match[2]] if match else None


def _meaning(name: str) -> int:
    """Of a class such as "malignant", "dead = 0" or "being alive at 365 days". 0 where the words do not say."""
    column, _, value = name.rpartition(" = ")
    answer = _word(value)
    if answer == "m":
        return _MALIGNANT
    words = set(name_words(column if answer in _YES | _NO else value).split())
    found = {_MEANINGS[word] for word in words if word in _MEANINGS}
    if len(found) != 1 or words & {"no", "non", "not", "free"}:
        return 0
    return -found.pop() if answer in _NO else found.pop()


def _word(cell: str) -> str:
    """One spelling for "Benign" and "benign", and for "1" and "1.0"."""
    return re.sub(r"(?<=\d)[.,]0+$", "", " ".join(cell.casefold().split()))


def _classes(table: DataFrame, column: str, positive: str | None, patients: Array) -> Outcomes:
    cells = answers(table, column)
    words = [_word(cell) for cell in cells]
    spelling = {word: cell for word, cell in sorted(set(zip(words, cells, strict=True))) if word}
    found = f"Column {column!r} of {source_of(table)} holds {', '.join(map(repr, list(spelling.values())[:8]))}"
    found += " and more" * (len(spelling) > 8)
    if len(spelling) < 2:
        raise RadiomicsViTError(
            f"{found if spelling else f'Column {column!r} is empty'}. An outcome needs two classes."
        )
    yes, no = spelling.keys() & _POSITIVE, spelling.keys() & (_NEGATIVE | {"-"})
    unpaired = any(spelling.keys() >= pair for pair in _NOT_PAIRS)
    understood = bool(yes and no) and yes | no == spelling.keys() and not unpaired
    if positive is None and not understood:
        remedy = "Say which is the positive class with --positive VALUE."
        if len(spelling) > 2:
            rare = min(spelling, key=words.count) if len(spelling) <= 8 else next(iter(spelling))
            remedy = f"Expected two classes, but {list_cells(table, column, [words.index(rare)])}. Correct the column."
        raise RadiomicsViTError(f"{found}. {remedy}")
    if positive is not None:
        chosen = _word(str(positive))
        if understood and (chosen in yes or chosen in no):
            yes, no = (yes, no) if chosen in yes else (no, yes)
        elif chosen not in spelling:
            raise RadiomicsViTError(f"{found}, but the positive class was given as {positive!r}. Choose one of them.")
        elif len(spelling) > 2:  # taking all the rest as negative would count typing errors as negatives
            raise RadiomicsViTError(f"{found}. Expected two classes: merge the others, or leave their cells empty.")
        else:
            yes, no = {chosen}, spelling.keys() - {chosen}
    labels = np.array([1.0 if word in yes else 0.0 if word in no else np.nan for word in words])
    positive_name, negative_name = (_class_name(column, max(sorted(side), key=len), spelling) for side in (yes, no))
    return Outcomes(patients=patients, labels=labels, positive=positive_name, negative=negative_name)


def _class_name(column: str, word: str, spelling: dict[str, str]) -> str:
    """ "malignant" speaks for itself; "1" and "yes" need their column."""
    if len(word) > 2 and word not in _YES | _NO:
        return spelling[word]
    return f"{column} = {word if word[-1].isdigit() else spelling[word]}"


def _events(table: DataFrame, column: str) -> Floats:
    words = [_word(cell) for cell in answers(table, column)]
    bad = [row for row, word in enumerate(words) if not (word in _DIED or word in _CENSORED or not word)]
    if bad:
        raise RadiomicsViTError(
            f"Column {column!r} must hold 1 or 'dead' for a death and 0 or 'alive' for the end of follow-up, "
            f"but {list_cells(table, column, bad)}. Recode the column."
        )
    name = name_words(column)
    says_alive = re.search(r"\b(cens\w*|alive|living|surviv(ed|ors?))\b", name) and not _DEATH.search(name)
    says_free = re.search(r"\bfree\b(?!.*\bevents?\b)", name)  # but not in progression_free_survival_event
    # Both conventions are common, and the wrong one swaps the dead.
    if (says_alive or says_free) and _YES.intersection(words):
        raise RadiomicsViTError(
            f"In a column called {column!r}, 1 or yes may mean that the patient is alive or well, but 1 must be the "
            "event. Write 'event' and 'censored' in it; or, if 1 is the event, rename it to 'event'."
        )
    return np.array([1.0 if word in _DIED else 0.0 if word in _CENSORED else np.nan for word in words])

import numpy as np
import pandas as pd
import pytest

from RadiomicsViTLib import RadiomicsViTError
from RadiomicsViTLib.cohort.outcomes import OutcomeSpec, lesion_outcomes, read_outcomes
from RadiomicsViTLib.cohort.tables import read_table


def table_of(**columns):
    return read_table(pd.DataFrame(columns).assign(id=lambda frame: [f"P{row}" for row in frame.index]))


def classes(cells, positive=None):
    table = table_of(result=cells)
    return read_outcomes(table, OutcomeSpec(column="Result", positive=positive), table["id"])


def survival(times, events, patients=None):
    table = table_of(days=times, died=events)
    return read_outcomes(table, OutcomeSpec(time="days", event="died"), patients or table["id"])


@pytest.mark.parametrize(
    ("cells", "positive", "name"),
    [
        (["1", "0", "", "1.0"], None, "result = 1"),
        (["Yes", "no", "n/a", "Y"], None, "result = Yes"),
        (["malignant", "Benign", "not available", " Malignant "], None, "malignant"),
        (["+", "-", "", "+"], None, "result = +"),
        (["benign", "malignant", "?", "benign"], "BENIGN", "benign"),
        (["mutant", "wildtype", "unknown", "Mutant"], "mutant", "mutant"),
        (["2", "1", "", "2"], "2", "result = 2"),
    ],
)
def test_two_classes_are_understood_and_missing_stays_missing(cells, positive, name):
    outcomes = classes(cells, positive)
    np.testing.assert_array_equal(outcomes.labels, [1, 0, np.nan, 1])
    assert outcomes.positive == name


@pytest.mark.parametrize(
    ("cells", "positive", "message"),
    [
        (["1", "2"], None, "--positive"),
        (["M", "F"], None, "--positive"),
        (["alive", "dead"], None, "--positive"),
        (["benign", "benign", "malignant", "malignant", "malginant"], None, "row 6 has 'malginant'"),
        (["benign", "malignant", "malginant"], "malignant", "Expected two classes"),
        (["benign", "benign"], None, "needs two classes"),
        (["1", "1", "0", "0", "-1"], None, "row 6 has '-1'"),
        (["a", "b"], "c", "given as 'c'"),
    ],
)
def test_an_unclear_outcome_is_refused(cells, positive, message):
    with pytest.raises(RadiomicsViTError, match=message):
        classes(cells, positive)


def test_the_censored_have_no_label_and_pass_their_weight_on():
    outcomes = survival([50, 100, 200, 500, 600, 90], ["dead", "alive", "1", "0", "", ""])
    np.testing.assert_array_equal(outcomes.labels, [0, np.nan, 0, 1, 1, np.nan])
    np.testing.assert_allclose(outcomes.weights, [1, 0, 4 / 3, 4 / 3, 4 / 3, 0])
    assert outcomes.followed.tolist() == [True] * 5 + [False]
    np.testing.assert_allclose(outcomes.take([0, 2, 3]).weights, 1)


def followed(time, event, horizon=12, cells=(1, 0)):
    table = table_of(**{time: [5, 20], event: cells})
    return read_outcomes(table, OutcomeSpec(time=time, event=event, horizon=horizon), table["id"])


@pytest.mark.parametrize(
    ("time", "event", "positive"),
    [
        ("OS (months)", "status (1 = dead, 0 = censored)", "alive at 12 months"),
        ("os_5years", "event", "alive at 12 days"),
        ("FollowUpWeeks", "Recurrence", "free of recurrence at 12 weeks"),
        ("PFS_days", "event", "free of PFS events at 12 days"),
    ],
)
def test_the_outcome_is_stated_in_the_tables_own_unit_and_event(time, event, positive):
    outcomes = followed(time, event)
    assert (outcomes.positive, outcomes.labels.tolist()) == (positive, [0, 1])


@pytest.mark.parametrize("event", ["censored", "Censor", "is_alive"])
def test_an_event_column_whose_1_may_be_a_survivor_needs_words(event):
    with pytest.raises(RadiomicsViTError, match="1 must be the event"):
        followed("days", event)
    assert followed("days", event, cells=("dead", "alive")).labels.tolist() == [0, 1]


def named(column, cells, positive=None):
    table = table_of(**{column: cells})
    return read_outcomes(table, OutcomeSpec(column=column, positive=positive), table["id"])


@pytest.mark.parametrize(
    ("predicted", "outcomes"),
    [
        ("malignancy", lambda: named("is_benign", [0, 1])),
        ("malignancy", lambda: named("malignant", [0, 1], "0")),
        ("malignancy", lambda: named("result", ["B", "M"], "B")),
        ("being alive at 365 days", lambda: named("died_1y", ["yes", "no"])),
        ("being alive at 365 days", lambda: named("status", ["dead", "alive"], "dead")),
        ("being alive at 365 days", lambda: followed("days", "event")),
        ("dead = 1", lambda: followed("days", "event")),
    ],
)
def test_a_model_is_not_scored_against_the_opposite_class_or_another_horizon(predicted, outcomes):
    with pytest.raises(RadiomicsViTError, match="The model gives the probability of"):
        outcomes().check_predicted(predicted)


def test_the_same_outcome_in_other_words_needs_no_note_and_an_unclear_one_gets_one():
    assert named("result", ["B", "M"]).check_predicted("malignancy") == []
    assert named("is_benign", [0, 1], "0").check_predicted("malignancy") == []
    assert followed("months", "event").check_predicted("being alive at 365 days") == []
    assert "mean the same" in named("target", [0, 1]).check_predicted("malignancy")[0]
    assert "mean the same" in named("alive", [0, 1]).check_predicted("being alive at 365 days")[0]


def test_a_patient_with_many_lesions_is_censored_once():
    outcomes = survival([100, 100, 100, 200, 500], [0, 0, 0, 1, 0], patients=list("aaabc"))
    np.testing.assert_allclose(outcomes.weights, [0, 0, 0, 1.5, 1.5])


@pytest.mark.parametrize(
    ("times", "events", "message"), [([5, -1], [1, 0], "negative"), ([5, 6], [1, 2], "row 3 has '2'")]
)
def test_impossible_follow_up_is_refused(times, events, message):
    with pytest.raises(RadiomicsViTError, match=message):
        survival(times, events)


@pytest.mark.parametrize(
    "settings", [{}, {"time": "t"}, {"column": "c", "event": "e"}, {"time": "t", "event": "e", "horizon": 0}]
)
def test_an_outcome_is_named_in_exactly_one_way(settings):
    with pytest.raises(RadiomicsViTError):
        OutcomeSpec(**settings)


def test_a_lesions_outcome_may_be_in_any_one_of_its_rows_but_cannot_differ():
    cells = ["", "1", "0", "0"]
    assert lesion_outcomes(table_of(x=cells), classes(cells), np.array([0, 0, 1, 1])).labels.tolist() == [1, 0]
    with pytest.raises(RadiomicsViTError, match="Rows 3 and 4"):
        lesion_outcomes(table_of(x=cells), classes(cells), np.array([0, 0, 0, 1]))


@pytest.mark.parametrize("name", ["recurrence_free", "Survivor", "event free"])
def test_an_event_column_that_names_the_good_state_is_refused(name):
    table = table_of(days=[100, 500], **{name: ["no", "yes"]})
    with pytest.raises(RadiomicsViTError, match="alive or well"):
        read_outcomes(table, OutcomeSpec(time="days", event=name), table["id"])


@pytest.mark.parametrize(
    ("time", "unit"), [("OS_mo", "month"), ("OS (yrs)", "year"), ("os_5yr", "day"), ("t wks", "week")]
)
def test_short_units_are_understood_and_a_dash_beside_a_plus_is_censored(time, unit):
    table = table_of(**{time: [1, 1, 9]}, progression_free_survival_event=["+", "-", "-"])
    outcomes = read_outcomes(table, OutcomeSpec(time=time, event=table.columns[1], horizon=2), table["id"])
    assert (outcomes.unit, outcomes.censored.tolist()) == (unit, [False, True, False])

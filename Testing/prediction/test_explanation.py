"""Shapley values against their definition, and the case report."""

import base64
import io
import itertools
import re
from dataclasses import replace

import numpy as np
import PIL.Image
import pytest

import RadiomicsViTLib as rv
from RadiomicsViTLib.imaging.phantom import tumour_phantom
from RadiomicsViTLib.prediction.case_report import case_report
from RadiomicsViTLib.prediction.explanation import exact_shapley, sampled_shapley
from RadiomicsViTLib.prediction.text import describe
from Testing.prediction.synthetic import mammogram

WEIGHTS = np.random.default_rng(0).normal(size=(3, 5))


def worth(rows, present):
    return np.tanh((WEIGHTS[rows] * present).sum(axis=1)) + present[:, 0] * present[:, 1]


@pytest.fixture(scope="module")
def explained():
    return rv.predict(*tumour_phantom(), clinical={"age": 85}, explain=True)


def test_shapley_values_are_the_mean_gain_over_all_orders():
    orders, expected = list(itertools.permutations(range(5))), np.zeros(5)
    for order in orders:
        path = [worth(np.arange(3), np.tile(np.isin(range(5), order[:k]), (3, 1))).mean() for k in range(6)]
        expected[list(order)] += np.diff(path) / len(orders)
    np.testing.assert_allclose(exact_shapley(worth, 3, 5), expected, atol=1e-12)
    np.testing.assert_allclose(sampled_shapley(worth, 3, 5), expected, atol=0.02)


def test_contributions_add_up_to_the_probability_and_old_age_pushes_survival_down(explained):
    for result in (explained, rv.predict(*mammogram(), model="breast-cem-malignancy", explain=True)):
        total = result.explanation.baseline + sum(result.explanation.contributions.values())
        assert total == pytest.approx(result.probability, abs=1e-6)
    assert explained.explanation.contributions["age"] < -0.1
    assert "age" not in result.explanation.contributions


def test_the_report_holds_the_result_and_pictures_and_loads_nothing(explained):
    page = case_report(explained)
    assert explained.sentence in page
    assert page.count("<circle") == len(explained.slice_indices)
    pictures = [PIL.Image.open(io.BytesIO(base64.b64decode(each))) for each in re.findall('base64,([^"]+)', page)]
    assert len(pictures) >= 2
    assert all(np.ptp(picture) == 255 for picture in pictures)
    assert not re.search(r"<script|(src|href)=\"(?!data:)", page)


def test_a_models_words_stay_text_and_doubts_come_first(explained):
    hostile = "<script>\x1b[2J"
    card = replace(explained.model.card, name=hostile, outcome=hostile, limits=(hostile,), intended_input=hostile)
    doubted = replace(explained, model=replace(explained.model, card=card), out_of_domain=(hostile,))
    page = case_report(doubted, title=hostile)
    assert "<script" not in page
    assert page.index("Do not rely") < page.index("<h1>")
    assert "\x1b" not in describe(doubted)
    assert describe(doubted).startswith("OUT OF DOMAIN")

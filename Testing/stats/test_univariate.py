import numpy as np
import pytest
from scipy.stats import mannwhitneyu
from sklearn.metrics import recall_score, roc_auc_score
from statsmodels.stats.multitest import multipletests

from RadiomicsViTLib.stats.agreement import icc
from RadiomicsViTLib.stats.univariate import describe_features, feature_aucs

LABELS = np.arange(50) % 2


def features():
    return np.round(np.random.default_rng(0).normal(size=(50, 6)) + np.outer(LABELS, [1, -1, 0.5, 0, 0, 0]), 1)


def test_the_aucs_of_all_columns_at_once_equal_scikit_learns():
    values, weights = features(), np.linspace(0.5, 2, 50)
    expected = [roc_auc_score(LABELS, column, sample_weight=weights) for column in values.T]
    np.testing.assert_allclose(feature_aucs(values, LABELS, weights), expected)


def test_each_feature_is_described_on_its_known_values_and_a_constant_one_is_not_tested():
    values = features()
    values[:7, 1], values[:, 5] = np.nan, 3
    table, p_values = describe_features(values, LABELS, np.ones(50)), []
    for at, column in enumerate(values.T[:5]):
        labels, column = LABELS[~np.isnan(column)], column[~np.isnan(column)]
        p_values.append(mannwhitneyu(column[labels == 1], column[labels == 0]).pvalue)
        calls = table["direction"][at] * column >= table["direction"][at] * table["cutoff"][at]
        assert table["auc"][at] == pytest.approx(roc_auc_score(labels, table["direction"][at] * column))
        assert table["sensitivity"][at] == pytest.approx(recall_score(labels, calls))
        assert table["sd_positive"][at] == pytest.approx(column[labels == 1].std(ddof=1))
    np.testing.assert_allclose(table["p"], [*p_values, np.nan])
    np.testing.assert_allclose(table["q"][:5], multipletests(p_values, method="fdr_bh")[1])
    assert list(table["direction"][:2]) == [1, -1]


def test_the_icc_is_that_of_shrout_and_fleisss_example():
    ratings = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7.0]]).T
    assert icc(ratings[..., None]) == pytest.approx([0.29], abs=0.001)
    with_a_gap = np.column_stack([ratings, [1, np.nan, 50, 3]])
    assert icc(with_a_gap[..., None]) == pytest.approx(icc(ratings[..., None]))

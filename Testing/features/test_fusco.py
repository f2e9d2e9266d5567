"""The 48 features beside a literal, loop-by-loop reading of the paper's Appendix A."""

import itertools
import math
from collections import Counter

import numpy as np
import pytest
from scipy import ndimage

import RadiomicsViTLib as rv
from Testing.features.regions import assert_same, awkward

EPSILON = np.finfo(float).eps


def first_order(x):
    n, mean = len(x), x.mean()
    sd = math.sqrt(sum((x - mean) ** 2) / n)
    return {
        "Mean": mean,
        "Mode": min(Counter(x).items(), key=lambda item: (-item[1], item[0]))[0],
        "Median": np.median(x),
        "STD": math.sqrt(sum((x - mean) ** 2) / (n - 1)),
        "MAD": sum(abs(x - mean)) / n,
        "Range": max(x) - min(x),
        "Kurtosis": sum((x - mean) ** 4) / n / sd**4,
        "IQR": np.percentile(x, 75) - np.percentile(x, 25),
        "Variance": sum((x - mean) ** 2) / (n - 1),
        "Skewness": sum((x - mean) ** 3) / n / sd**3,
    }


def moved(voxel, step):
    return tuple(a + b for a, b in zip(voxel, step, strict=True))


def cooccurrence(level, steps, ng):
    p = np.zeros((ng, ng))
    for voxel, step in itertools.product(level, steps):
        if moved(voxel, step) in level:
            p[level[voxel] - 1, level[moved(voxel, step)] - 1] += math.hypot(*step)
    p /= p.sum()
    i, j = np.indices(p.shape) + 1
    mu_x, mu_y = (i * p).sum(), (j * p).sum()
    sigma_x, sigma_y = math.sqrt((p * (i - mu_x) ** 2).sum()), math.sqrt((p * (j - mu_y) ** 2).sum())
    return {
        "Energy": (p**2).sum(),
        "Contrast": (abs(i - j) ** 2 * p).sum(),
        "Entropy": -(p[p > 0] * np.log2(p[p > 0])).sum(),
        "Homogeneity": (p / (1 + abs(i - j))).sum(),
        "Correlation": ((i * j * p).sum() - mu_x * mu_y) / (sigma_x * sigma_y),
        "SumAverage": (i * p + j * p).sum() / (ng * ng),
        "Dissimilarity": (abs(i - j) * p).sum(),
        "Autocorrelation": (i * j * p).sum(),
    }


def runs(level, steps):
    found = Counter()
    for voxel, step in itertools.product(level, steps):
        if level.get(moved(voxel, [-s for s in step])) != level[voxel]:
            length, last = 1, voxel
            while level.get(last := moved(last, step)) == level[voxel]:
                length += 1
            found[level[voxel], length] += math.hypot(*step)
    return found


def zones(levels, ng):
    found = Counter()
    for grey in range(1, ng + 1):
        labels, _ = ndimage.label(levels == grey, np.ones([3] * levels.ndim))
        found.update((grey, size) for size in np.bincount(labels.ravel())[1:])
    return found


def sizes(found, ng, names):
    p = np.zeros((ng, max(size for _, size in found)))
    for (grey, size), count in found.items():
        p[grey - 1, size - 1] = count
    p /= p.sum()
    i, j = np.indices(p.shape) + 1
    values = [
        (p / j**2).sum(),
        (p * j**2).sum(),
        (p.sum(axis=1) ** 2).sum(),
        (p.sum(axis=0) ** 2).sum(),
        p.sum() / (j * p).sum(),
        (p / i**2).sum(),
        (p * i**2).sum(),
        (p / (i**2 * j**2)).sum(),
        (p * i**2 / j**2).sum(),
        (p * j**2 / i**2).sum(),
        (p * i**2 * j**2).sum(),
        ((i * p - (i * p).sum()) ** 2).sum() / p.size,
        ((j * p - (j * p).sum()) ** 2).sum() / p.size,
    ]
    return dict(zip(names.split(), values, strict=True))


def tone(level, steps):
    s, n = Counter(), Counter()
    for voxel, grey in level.items():
        around = [(level[moved(voxel, step)], 1 / math.hypot(*step)) for step in steps if moved(voxel, step) in level]
        if around:
            s[grey] += abs(grey - sum(g * w for g, w in around) / sum(w for _, w in around))
            n[grey] += 1
    p = {grey: count / n.total() for grey, count in n.items()}
    pairs, ps = list(itertools.product(p, p)), sum(p[i] * s[i] for i in p)
    return {
        "Coarseness": 1 / (EPSILON + ps),
        "Busyness": ps / sum(abs(i * p[i] - j * p[j]) for i, j in pairs),
        "Complexity": sum(abs(i - j) * (p[i] * s[i] + p[j] * s[j]) / (n.total() * (p[i] + p[j])) for i, j in pairs),
        "Strength": sum((p[i] + p[j]) * (i - j) ** 2 for i, j in pairs) / (EPSILON + s.total()),
    }


def literal(image, mask, ng):
    x = image[mask]
    levels = (np.floor((ng - 1) * (image - x.min()) / (x.max() - x.min()) + 0.5) + 1).astype(int) * mask
    level = {tuple(voxel): levels[tuple(voxel)] for voxel in np.argwhere(mask).tolist()}
    steps = [step for step in itertools.product((-1, 0, 1), repeat=image.ndim) if any(step)]
    families = {
        "firstorder": first_order(x),
        "glcm": cooccurrence(level, steps, ng),
        "glrlm": sizes(runs(level, steps), ng, "SRE LRE GLN RLN RP LGRE HGRE SRLGE SRHGE LRLGE LRHGE GLV RLV"),
        "glszm": sizes(zones(levels, ng), ng, "SZE LZE GLN ZSN ZP LGZE HGZE SZLGE SZHGE LZLGE LZHGE GLV ZSV"),
        "ngtdm": tone(level, steps),
    }
    return {f"fusco_{family}_{name}": value for family, values in families.items() for name, value in values.items()}


@pytest.mark.parametrize("levels", [None, 8, 64])
@pytest.mark.parametrize("mode", ["slices", "volume"])
def test_the_48_features_follow_the_formulas(mode, levels):
    image, mask = awkward(1)
    image = image.round(-1)
    table = rv.extract(image, mask, mode, spacing=(1, 1, 2), feature_set="fusco", bin_count=levels)
    regions = [(image, mask)] if mode == "volume" else [(image[k], mask[k]) for k in table.slice_indices]
    expected = [literal(*region, levels or 32) for region in regions]
    assert len(table.names) == 48
    assert table.names == tuple(expected[0])
    assert_same(table.names, table.values, [list(row.values()) for row in expected], rtol=1e-9)

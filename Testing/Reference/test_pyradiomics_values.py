"""The native engine beside PyRadiomics' feature classes."""

import csv

import numpy as np
import pytest

import RadiomicsViTLib as rv
from RadiomicsViTLib.features.extraction import ENGINES
from Testing.features.regions import SPACING, assert_same_tables, awkward, ball, textured

pytest.importorskip("radiomics")


def assert_engines_agree(*case, **options):
    assert_same_tables(rv.extract(*case, **options), rv.extract(*case, engine="pyradiomics", **options))


def cases(folder, manifest):
    with (folder / manifest).open() as stream:
        return [(folder / row["image"], folder / row["mask"]) for row in csv.DictReader(stream)]


@pytest.mark.parametrize("part", range(6))
def test_glioma_cases_agree_by_slice_and_in_3d(data, exhaustive, part):
    every = cases(data / "glioma", "t1c.csv") + (cases(data / "glioma", "t1.csv") if exhaustive else [])
    for case in every[part :: 6 if exhaustive else 30]:
        for mode in ("slices", "volume"):
            assert_engines_agree(*case, mode, label="all")


def test_ultrasounds_agree(data, exhaustive):
    for case in cases(data / "breast_us", "manifest.csv")[:: 1 if exhaustive else 4]:
        assert_engines_agree(*case, bin_width=8)


@pytest.mark.parametrize("mode", ["slices", "volume"])
@pytest.mark.parametrize("bins", [{}, {"bin_width": 7.3}, {"bin_count": 16}, {"bin_width": 2}])
@pytest.mark.parametrize("seed", range(3))
def test_regions_with_holes_islands_and_thin_parts_agree(seed, bins, mode):
    assert_engines_agree(*awkward(seed), mode, spacing=SPACING, **bins)


@pytest.mark.parametrize("bins", [{"bin_width": 0.1}, {"bin_count": 10}, {"bin_count": 7}])
def test_values_on_bin_edges_fall_on_the_same_side(bins):
    image = np.random.default_rng(0).integers(-35, 36, (4, 12, 12)) / 10
    assert_engines_agree(image, ball(image.shape), "volume", spacing=SPACING, **bins)


@pytest.mark.parametrize(
    "settings",
    [
        {"distances": (1, 3)},
        {"distances": (2,), "gldm_alpha": 2},
        {"planar_axis": 0},
        {"planar_axis": 1},
        {"planar_axis": 2, "voxel_shift": 300},
        *({"weighting": norm} for norm in ("manhattan", "euclidean", "infinity", "no_weighting")),
    ],
    ids=str,
)
def test_texture_settings_agree(settings):
    assert_engines_agree(*awkward(4), "volume", spacing=SPACING, params=rv.FeatureSettings(**settings))


@pytest.mark.parametrize("bins", [{}, {"bin_count": 9}])
def test_a_flat_region_agrees(bins):
    assert_engines_agree(np.full((5, 9, 9), 40.0), ball((5, 9, 9)), "volume", spacing=SPACING, **bins)


def test_a_line_agrees():
    mask = np.zeros((30, 30), bool)
    mask[4, 2:28] = True
    assert_engines_agree(textured(mask.shape), mask, spacing=SPACING[:2])


def test_widely_spaced_levels_agree():
    image, mask = awkward(5)
    image[3, 8, 9], mask[3, 8, 9] = 9000, True
    assert_engines_agree(image, mask, "volume", spacing=SPACING, params=rv.FeatureSettings(gldm_alpha=1))


def test_mcc_agrees_where_a_large_lesion_has_a_few_odd_voxels():
    image = textured((50, 50, 50))
    image[25, 25, 25:28] = 1500, 1530, 1500
    only_mcc = rv.FeatureSettings(features=("glcm_MCC",))
    ours, theirs = (
        rv.extract(image, np.ones(image.shape, bool), "volume", params=only_mcc, engine=engine) for engine in ENGINES
    )
    assert_same_tables(ours, theirs, rtol=1e-8)


def test_a_large_sphere_has_the_same_diameters():
    mask = ball((70, 70, 70))
    assert_engines_agree(mask * 1.0, mask, "volume", spacing=(1, 1, 1), families=["shape"])

"""A model must not learn the hand that drew its outlines, and a study says so if it has."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import RadiomicsViTLib as rv
from RadiomicsViTLib.cohort.runner import RunSettings
from RadiomicsViTLib.imaging.regions import load_lesion
from RadiomicsViTLib.measuring.measurement import measure, measure_copies
from RadiomicsViTLib.measuring.outline_styles import roughened, smoothed
from RadiomicsViTLib.measuring.recipe import ImageRecipe
from Testing.cohort.cohorts import write_lines
from Testing.features.regions import assert_same_tables, textured
from Testing.prediction.synthetic import save

QUICK = {"run": RunSettings(workers=0), "folds": 3, "repeats": 1, "inner_folds": 3}


def lesion_of(mask, spacing=1.0):
    return load_lesion(np.ones(mask.shape), mask, spacing=(spacing,) * mask.ndim)


def whole_mask(lesion):
    mask = np.zeros(lesion.image.array.shape, bool)
    mask[lesion.box] = lesion.mask
    return mask


@pytest.mark.parametrize("radius", [3, 9, 22])  # the largest is past the size at which outlines share a batch
def test_outlines_that_are_measured_together_have_the_values_of_each_alone(radius):
    mask = ball(radius, 3)
    lesion = load_lesion(textured(mask.shape), mask, spacing=(0.8, 0.8, 2))
    recipe = ImageRecipe(voxel_mm=0.7, lesion_features=rv.FeatureSettings(families=("shape", "glcm")))
    copies = [smoothed(lesion), roughened(lesion)]
    as_drawn, *expected = (measure(outline, recipe) for outline in (lesion, *copies))
    if radius == 3:  # a copy that is too small to measure gets the lesion's own values
        copies.append(lesion.with_region(lesion.box, np.pad([[[True]]], 3)))
        expected.append(as_drawn)
    together = measure_copies(copies, recipe, otherwise=as_drawn)
    for ours, alone in zip(together, expected, strict=True):
        assert_same_tables(ours, alone, rtol=1e-9)


def ball(radius, dimensions):
    offsets = np.indices((2 * radius + 9,) * dimensions) - radius - 4
    return np.square(offsets).sum(axis=0) <= radius**2


@given(st.integers(12, 24), st.sampled_from([2, 3]), st.floats(0.05, 5))
def test_both_styles_keep_the_lesion_and_differ_in_its_surface_whatever_the_pixel_size(radius, dimensions, spacing):
    def surface(mask):
        return sum(np.count_nonzero(np.diff(mask, axis=axis)) for axis in range(3))

    drawn = lesion_of(ball(radius, dimensions), spacing)
    rough = roughened(drawn)
    for restyled in map(whole_mask, (rough, smoothed(drawn), smoothed(rough))):
        assert 2 * (restyled & whole_mask(drawn)).sum() / (restyled.sum() + drawn.mask.sum()) > 0.93
    assert surface(whole_mask(smoothed(rough))) < surface(whole_mask(rough))
    np.testing.assert_array_equal(rough.mask, roughened(lesion_of(ball(radius, dimensions))).mask)


def test_smoothing_is_scipys_gaussian_filter_cut_at_one_half():
    mask = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(89, 89)), 2) + 0.4 * ball(40, 2) > 0.3
    mask = np.pad(mask, 20)
    blur = np.sqrt(4 * mask.sum() / np.pi) / 20
    assert (
        np.count_nonzero(whole_mask(smoothed(lesion_of(mask)))[0] != (ndimage.gaussian_filter(mask * 1.0, blur) > 0.5))
        < 3
    )


@pytest.mark.parametrize("restyle", [smoothed, roughened])
@pytest.mark.parametrize("region", [np.s_[0, 0, 0], np.s_[2, :, 3], np.s_[:]])
def test_a_dot_a_line_and_a_whole_image_are_restyled_without_vanishing(restyle, region):
    mask = np.zeros((5, 8, 8), bool)
    mask[region] = True
    lesion = lesion_of(ball(1, 3)[3:8, 1:9, 1:9])
    assert restyle(lesion.with_region(lesion.image.geometry.whole, mask)).mask.any()


@pytest.fixture(scope="module")
def two_hands(tmp_path_factory):
    """The lesions differ in size and texture, but not by class. The cancers were outlined by a shakier hand."""
    folder, random = tmp_path_factory.mktemp("hands"), np.random.default_rng(0)
    y, x = np.indices((96, 96)) - 48
    lines = ["patient_id,image,mask,diagnosis"]
    for number in range(48):
        texture = ndimage.gaussian_filter(random.normal(size=y.shape), random.uniform(0.6, 2.5))
        image = random.uniform(80, 200) + random.uniform(5, 25) * texture / texture.std()
        wobble = 0.06 * np.sin(24 * np.arctan2(y, x) + number) * (number % 2)
        mask = np.hypot(y / random.uniform(14, 36), x / random.uniform(14, 36)) < 1 + wobble
        files = [save(array, folder / f"{number}-{name}.nrrd") for name, array in {"i": image, "m": mask * 1}.items()]
        lines.append(",".join([f"p{number}", *files, ("benign", "malignant")[number % 2]]))
    return write_lines(folder / "manifest.csv", *lines)


def test_a_model_that_has_learnt_the_hand_is_named_in_the_headline(two_hands):
    findings = rv.run_study(two_hands, "diagnosis", steady_icc=None, **QUICK)
    assert findings.auc > 0.85
    assert [check.style for check in findings.outlines] == ["smoothed", "roughened"]
    assert "depends on how the outlines were drawn: on smoothed" in " ".join(findings.headline)


@pytest.mark.parametrize("job", [rv.run_study, rv.train])
def test_the_default_recipes_do_not_learn_the_hand(two_hands, job):
    findings = job(two_hands, "diagnosis", **QUICK)
    assert findings.auc < 0.75
    assert "original_shape2D_Sphericity" not in findings.model.columns
    assert [check["mean_change"] < 0.03 for check in findings.summary()["outlines"]] == [True, True]
    assert "outlines were drawn" not in " ".join(findings.headline)

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import RadiomicsViTLib as rv
from RadiomicsViTLib.features import engine
from RadiomicsViTLib.features.extraction import count_grey_levels, extract_lesion, extract_together
from RadiomicsViTLib.imaging.conditioning import Conditioning
from RadiomicsViTLib.imaging.regions import load_lesion
from Testing.features.regions import SPACING, assert_same, assert_same_tables, awkward, ball, textured

seeds = st.integers(0, 10_000)
modes = st.sampled_from(["slices", "volume"])


def extract(image, mask, mode=None, **options):
    return rv.extract(image, mask, mode, spacing=SPACING[: np.ndim(image)], **options)


def test_slices_have_the_papers_104_features_in_its_groups():
    families = [name.split("_")[1] for name in extract(*awkward(0)).names]
    groups = {"firstorder": 19, "shape2D": 10, "glcm": 24, "glszm": 16, "glrlm": 16, "ngtdm": 5, "gldm": 14}
    assert families == [family for family, size in groups.items() for _ in range(size)]


def test_a_volume_has_107_features_in_one_row():
    table = extract(*awkward(0), "volume")
    assert (table.values.shape, table.values.dtype, table.slice_indices) == ((1, 107), np.float64, None)


@given(seeds)
def test_a_slice_has_the_same_features_alone_and_among_others(seed):
    image, mask = awkward(seed)
    table = extract(image, mask)
    alone = [extract(image[k], mask[k]).values[0] for k in table.slice_indices]
    assert_same(table.names, table.values, alone, rtol=1e-9)


@given(
    seeds,
    modes,
    st.sampled_from(
        [
            {},
            {"feature_set": "ibsi"},
            {"feature_set": "fusco"},
            {"convention": "ibsi", "planar_axis": 0, "average_slices": True},
            {"conditioning": Conditioning(resegment=(400, 700))},
        ]
    ),
)
def test_lesions_of_different_shapes_have_the_same_features_alone_and_in_one_batch(seed, mode, choices):
    settings = rv.FeatureSettings(mode=mode, **choices)
    shapes = [(7, 16, 19), (3, 21, 12), (9, 11, 11)]
    lesions = [load_lesion(*awkward(seed + k, shape), spacing=SPACING) for k, shape in enumerate(shapes)]
    for lesion, table in zip(lesions, extract_together(lesions, settings=settings), strict=True):
        alone = extract_lesion(lesion, settings=settings)
        assert_same_tables(table, alone, rtol=1e-9)
        assert (table.pixels.tolist(), table.warnings) == (alone.pixels.tolist(), alone.warnings)


@pytest.mark.parametrize("mode", ["slices", "volume"])
def test_the_ways_that_save_memory_on_a_sparse_mask_give_the_same_values(monkeypatch, mode):
    image, mask = awkward(0, (23, 16, 19))
    expected = rv.extract(image, mask, mode, spacing=SPACING)
    monkeypatch.setattr("RadiomicsViTLib.features.segments._WINDOW", 1)
    monkeypatch.setattr("RadiomicsViTLib.features.batch._SPARSE", 0)
    np.testing.assert_array_equal(rv.extract(image, mask, mode, spacing=SPACING).values, expected.values)


def test_the_size_of_a_batch_does_not_matter(monkeypatch):
    whole = extract(*awkward(1))
    monkeypatch.setattr(engine, "_VOXELS_PER_BATCH", 150)
    assert_same_tables(extract(*awkward(1)), whole, rtol=1e-9)


@given(seeds, modes, st.sampled_from(["uint8", "int16", "float32"]), st.integers(0, 4))
def test_type_and_padding_do_not_matter(seed, mode, dtype, padding):
    image, mask = awkward(seed)
    image = (image / 3).clip(0, 255).round()
    other = extract(np.pad(image, padding, constant_values=9).astype(dtype), np.pad(mask, padding), mode)
    assert_same_tables(other, extract(image, mask, mode), rtol=0, atol=0)


@given(seeds, modes, st.sampled_from(["RAS", "ASL", "IPR", "SLA"]))
def test_storage_orientation_does_not_matter(seed, mode, orientation):
    image, mask = (sitk.GetImageFromArray(array.astype(float)) for array in awkward(seed))
    table, turned = (
        rv.extract(image, mask, mode),
        rv.extract(*(sitk.DICOMOrient(x, orientation) for x in (image, mask)), mode),
    )
    assert_same(table.names, turned.values[:: -1 if "I" in orientation else 1], table.values, rtol=1e-12)


@given(seeds, st.floats(0.02, 1), st.tuples(*[st.integers(1, 6)] * 3), st.sampled_from(["pyradiomics", "fusco"]))
def test_any_small_region_has_finite_values(seed, density, shape, feature_set):
    random = np.random.default_rng(seed)
    mask = random.random(shape) < density
    mask.flat[0] = True
    assert np.isfinite(extract(random.integers(0, 3, shape) * 40, mask, "volume", feature_set=feature_set).values).all()


@given(seeds, st.integers(2, 6))
def test_zones_are_the_connected_components_of_each_level(seed, levels):
    image = np.random.default_rng(seed).integers(0, levels, (3, 30, 30))
    table = extract(image, np.ones(image.shape, bool), bin_width=1, families=["glszm"])
    zones = [sum(ndimage.label(plane == level, np.ones((3, 3)))[1] for level in range(levels)) for plane in image]
    np.testing.assert_allclose(table["original_glszm_ZonePercentage"] * 900, zones)


@pytest.mark.parametrize("width", [60, 8, 1.5])
@pytest.mark.parametrize("noise", [0, 400])
def test_mcc_is_the_second_singular_value_with_few_and_many_levels(width, noise):
    image = textured((60, 60)) + np.random.default_rng(0).uniform(0, noise, (60, 60))
    levels = np.unique(image // width, return_inverse=True)[1].reshape(image.shape)
    expected = []
    for one, other in [
        (levels[:, 1:], levels[:, :-1]),
        (levels[1:], levels[:-1]),
        (levels[1:, 1:], levels[:-1, :-1]),
        (levels[1:, :-1], levels[:-1, 1:]),
    ]:
        p = np.zeros([levels.max() + 1] * 2)
        np.add.at(p, (one, other), 1)
        p += p.T
        p /= p.sum()
        scaled = p / np.sqrt(np.outer(p.sum(axis=0), p.sum(axis=0)) + np.finfo(float).eps)
        expected.append(np.linalg.svd(scaled, compute_uv=False)[1])
    shifted = image - image.min() // width * width  # so that the bin edges are exact multiples of the width
    table = extract(shifted, np.ones(image.shape, bool), bin_width=width, families=["glcm"])
    assert table["original_glcm_MCC"][0] == pytest.approx(np.mean(expected), rel=1e-9)


@pytest.mark.parametrize("outlier", [1e7, 2.0**31, 3e38])
@pytest.mark.parametrize("mode", ["slices", "volume"])
def test_an_outlier_is_one_more_grey_level(outlier, mode):
    image, mask = textured((3, 20, 20)), np.ones((3, 20, 20), bool)
    image[1, 9, 9] = 5000
    near = extract(image, mask, mode)
    image[1, 9, 9] = outlier
    far = extract(image, mask, mode)
    for name in ("firstorder_Entropy", "glcm_JointEntropy", "glcm_MCC", "glrlm_RunEntropy", "glszm_ZonePercentage"):
        np.testing.assert_allclose(far[f"original_{name}"], near[f"original_{name}"])
    plane = image[1] if mode == "slices" else image
    levels = plane // 25 - plane.min() // 25 + 1
    assert far["original_gldm_HighGrayLevelEmphasis"].max() == pytest.approx((levels**2).mean())


def test_non_finite_voxels_are_left_out_and_counted():
    image, mask = textured((3, 12, 12)), np.ones((3, 12, 12), bool)
    image[1, 4, 4:6] = np.nan, np.inf
    table = extract(image, mask)
    assert_same_tables(table, extract(np.nan_to_num(image, posinf=0), np.isfinite(image)), rtol=0, atol=0)
    assert "2 NaN or infinite voxels" in table.warnings[0]


def test_non_finite_voxels_do_not_spread_through_filters_or_resampling():
    image = textured((12, 20, 20))
    image[0, 0, 0] = image[6, 10, 10] = np.nan
    params = {"setting": {"resampledPixelSpacing": [1, 1, 1]}, "imageType": {"LoG": {"sigma": [1]}, "Square": {}}}
    table = extract(image, ball(image.shape), params=params)
    assert np.isfinite(table.values).all()
    assert any("took the image's mean" in warning for warning in table.warnings)


def test_the_default_width_is_refused_for_pet_but_an_explicit_one_is_obeyed():
    image, mask = textured((5, 20, 20)) / 100, ball((5, 20, 20))
    with pytest.raises(rv.RadiomicsViTError, match=r"one bin.*bin width such as 0\.1"):
        extract(image, mask)
    assert (extract(image, mask, bin_width=25)["original_firstorder_Entropy"] == 0).all()


def test_too_many_grey_levels_are_refused():
    with pytest.raises(rv.RadiomicsViTError, match="4,900 occupied grey levels"):
        extract(np.arange(4900).reshape(70, 70), np.ones((70, 70), bool), bin_width=1)


def test_slices_of_16_pixels_are_skipped_and_counted():
    image, mask = textured((4, 20, 20)), np.zeros((4, 20, 20), bool)
    mask[0, 0, :16] = mask[1, 0, :17] = mask[3, 0, :2] = True
    table = extract(image, mask)
    assert (table.slice_indices.tolist(), table.pixels.tolist()) == ([1], [17])
    assert "Skipped 2 slices" in table.warnings[0]
    mask[1] = False
    with pytest.raises(rv.RadiomicsViTError, match="at most 16 pixels"):
        extract(image, mask)


def test_each_label_gets_rows_and_one_that_is_too_small_is_named():
    labels = np.zeros((2, 20, 20), np.uint8)
    labels[:, :5], labels[1, 6:12], labels[0, 15, :3] = 1, 2, 4
    table = extract(textured(labels.shape), labels)
    assert [row[:3] for row in table.rows()] == [["1", 0, 100], ["1", 1, 100], ["2", 1, 120]]
    assert "Region 4 has at most 3 pixels" in table.warnings[0]


def test_isolated_pixels_are_each_paired_with_themselves():
    image, mask = textured((12, 12)), np.zeros((12, 12), bool)
    mask[::2, ::2] = True
    table = extract(image, mask)
    expected = {"glcm_Contrast": 0, "glcm_Correlation": 1, "glrlm_RunPercentage": 1, "ngtdm_Coarseness": 1e6}
    assert {name: table[f"original_{name}"][0] for name in expected} == expected


def test_filtered_features_work_by_slice():
    image, mask = textured((8, 20, 20)), ball((8, 20, 20))
    params = {"imageType": {"Original": {}, "LoG": {"sigma": [2]}}, "featureClass": {"shape": [], "glcm": []}}
    table = extract(image, mask, "slices", params=params)
    source = sitk.GetImageFromArray(image)
    source.SetSpacing(SPACING)
    filtered = extract(sitk.GetArrayFromImage(sitk.LaplacianRecursiveGaussian(source, 2.0, True)), mask, bin_width=25)
    np.testing.assert_allclose(table["log-sigma-2-mm-3D_glcm_Idm"], filtered["original_glcm_Idm"])
    np.testing.assert_allclose(table["original_shape2D_Perimeter"], filtered["original_shape2D_Perimeter"])


def test_resampling_by_slice_keeps_the_users_slices():
    image, mask = textured((20, 30, 30)), np.zeros((20, 30, 30), bool)
    mask[9:13, 8:22, 8:22] = True
    table = extract(image, mask, "slices", params="mri")
    assert table.slice_indices.tolist() == [9, 10, 11, 12]
    np.testing.assert_allclose(table["original_shape2D_PixelSurface"], 14 * 14 * 0.7 * 1.3, rtol=0.1)


def test_grey_levels_are_counted_before_a_run():
    lesion = load_lesion(np.arange(100).reshape(10, 10), np.ones((10, 10), bool))
    assert count_grey_levels(lesion) == 4
    assert count_grey_levels(lesion, rv.FeatureSettings(bin_count=20)) == 20


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"mode": "3d"}, "slices, volume"),
        ({"engine": "pyradiomix"}, "Did you mean 'pyradiomics'"),
        ({"families": ["glcn"]}, "Did you mean 'glcm'"),
        ({"families": []}, "No feature family"),
        ({"bin_width": 0}, "above 0"),
        ({"bin_width": float("nan")}, "above 0"),
        ({"bin_count": 2.5}, "whole number"),
        ({"bin_width": 5, "bin_count": 8}, "Choose one"),
        ({"feature_set": "fusco", "engine": "pyradiomics"}, "native engine"),
    ],
)
def test_bad_options_are_refused_by_name(options, message):
    with pytest.raises(rv.RadiomicsViTError, match=message):
        extract(*awkward(0), **options)


def test_a_parameter_file_without_a_label_takes_the_masks_own():
    image, mask = awkward(0)
    assert extract(image, mask * 255, params={"setting": {"binWidth": 10}}).labels == ("255",)


def test_a_fixed_first_bin_does_not_bind_filtered_images():
    image, mask = textured((10, 20, 20)) / 100, ball((10, 20, 20))
    table = extract(image, mask, params={"preset": "pet", "imageType": {"Original": {}, "Wavelet": {}}})
    assert table["wavelet-HHH_firstorder_Minimum"][0] < 0
    assert table["original_glcm_JointAverage"][0] == pytest.approx(table["original_firstorder_Mean"][0] / 0.25, rel=0.1)


def test_two_default_bins_are_refused_for_z_scores_but_not_for_a_faint_8_bit_lesion():
    image, mask = np.arange(30, 70).reshape(5, 8), np.ones((5, 8), bool)
    assert extract(image, mask)["original_firstorder_Entropy"][0] == 1
    with pytest.raises(rv.RadiomicsViTError, match="two bins"):
        extract((image - image.mean()) / image.std(), mask)


def test_label_1_in_a_parameter_file_takes_a_mask_of_255_but_no_other_label():
    image, mask = awkward(0)
    assert extract(image, mask * 255, params={"setting": {"label": 1}}).labels == ("255",)
    with pytest.raises(rv.RadiomicsViTError, match="no label"):
        extract(image, mask * 2, params={"setting": {"label": 1}})


def test_force_2d_on_a_picture_keeps_all_directions_and_says_so():
    image, mask = textured((20, 20)), ball((20, 20))
    forced = extract(image, mask, params={"setting": {"force2D": True}})
    assert forced["original_glcm_Contrast"] == extract(image, mask)["original_glcm_Contrast"]
    assert "force2D" in forced.warnings[-1]


@pytest.mark.parametrize("preset", ["ct", "mri"])
def test_a_presets_resampling_does_not_depend_on_the_stored_type(preset):
    image, mask = awkward(0)
    stored = (np.rint(image).astype(kind) for kind in (np.int16, np.float32))
    assert_same_tables(*(rv.extract(each, mask, spacing=SPACING, params=preset) for each in stored))


def test_a_sigma_names_its_columns_as_it_was_written():
    content = {"imageType": {"LoG": {"sigma": [1, 2.0]}}, "featureClass": {"firstorder": ["Mean"]}}
    names = rv.extract(*awkward(0), spacing=SPACING, params=content).names
    assert names == ("log-sigma-1-mm-3D_firstorder_Mean", "log-sigma-2-0-mm-3D_firstorder_Mean")


def test_the_extractor_resamples_a_2d_image_of_spacing_1():
    image, mask = (sitk.GetImageFromArray(each) for each in (textured((30, 30)), ball((30, 30)).astype(np.uint8)))
    extractor = rv.RadiomicsFeatureExtractor({"featureClass": {"shape2D": []}}, resampledPixelSpacing=[0.5, 0.5])
    assert extractor.execute(image, mask)["original_shape2D_PixelSurface"] == ball((30, 30)).sum()

"""What must not matter to the features, and the limits, through `rv.extract`."""

import tracemalloc

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

import RadiomicsViTLib as rv
from Testing.imaging.scenes import SPACING, arrays, scene, storages, stored_as, volume

VALUES, INSIDE = arrays()
modes = st.sampled_from(["slices", "volume"])


@given(storages, storages, st.lists(st.integers(0, 3), min_size=3, max_size=3), st.sampled_from("BhHifd"), modes)
def test_orientation_padding_and_type_change_no_feature(for_image, for_mask, pads, dtype, mode):
    image = sitk.ConstantPad(volume(VALUES.astype(dtype)), pads, pads[::-1], 7)
    table = rv.extract(stored_as(image, for_image), stored_as(scene()[1], for_mask), mode=mode)
    expected = rv.extract(*scene(), mode=mode).values
    reversed_slices = for_image[1][for_image[0].index(2)]
    np.testing.assert_allclose(table.values, expected[::-1] if reversed_slices else expected, rtol=1e-9, atol=1e-12)


def test_nan_voxels_give_the_features_of_the_region_without_them():
    holes = np.random.default_rng(0).random(VALUES.shape) < 0.05
    table = rv.extract(np.where(holes, np.nan, VALUES), INSIDE, spacing=SPACING)
    np.testing.assert_array_equal(table.values, rv.extract(VALUES, INSIDE * ~holes, spacing=SPACING).values)
    assert f"{(INSIDE * holes).sum()} NaN or infinite voxels" in " ".join(table.warnings)


@pytest.mark.parametrize("mode", ["slices", "volume"])
def test_one_voxel_of_ten_million_costs_ordinary_memory(mode):
    values = VALUES.astype(np.float32)
    values[4, 10, 10] = 1e7
    rv.extract(VALUES, INSIDE, mode=mode)
    tracemalloc.start()
    table = rv.extract(values, INSIDE, mode=mode)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (table["original_firstorder_Maximum"].max(), np.isfinite(table.values).all(), peak < 30e6) == (
        1e7,
        True,
        True,
    )


def test_z_scored_values_are_refused_under_the_default_width_and_obey_an_explicit_one():
    values = (VALUES - VALUES.mean()) / VALUES.std()
    with pytest.raises(rv.RadiomicsViTError, match="width"):
        rv.extract(values, INSIDE)
    assert rv.extract(values, INSIDE, bin_width=25)["original_firstorder_Entropy"].max() <= 1


def test_slices_of_16_pixels_or_fewer_are_skipped_and_counted_and_alone_are_refused():
    inside = np.zeros_like(INSIDE)
    inside[2:5, :4, :4] = 1
    with pytest.raises(rv.RadiomicsViTError, match="at most 16 pixels"):
        rv.extract(VALUES, inside)
    inside[3, 4, 0] = 1
    table = rv.extract(VALUES, inside)
    assert table.slice_indices.tolist() == [3]
    assert "Skipped 2 slices" in " ".join(table.warnings)


@pytest.mark.parametrize("mode", ["slices", "volume"])
@pytest.mark.parametrize("part", [np.s_[4, 5, :], np.s_[4, :, 5], np.s_[::2, ::2, ::2], np.s_[:]])
@pytest.mark.parametrize("flat", [False, True])
def test_thin_scattered_and_flat_regions_have_defined_values(mode, part, flat):
    inside = np.zeros_like(INSIDE)
    inside[part] = 1
    values = np.full_like(VALUES, 100) if flat else VALUES
    assert np.isfinite(rv.extract(values, inside, mode=mode, spacing=SPACING).values).all()
    assert 0 <= rv.predict(values, inside, model="glioma-survival", spacing=SPACING).probability <= 1


def test_over_4096_grey_levels_are_refused():
    values = np.arange(70 * 70).reshape(70, 70)
    with pytest.raises(rv.RadiomicsViTError, match=r"4,?096"):
        rv.extract(values, values >= 0, bin_width=1)


@given(storages)
def test_a_volume_stored_in_any_orientation_has_the_same_probability(storage):
    image, mask = scene()
    turned, expected = (rv.predict(each, mask, model="glioma-survival") for each in (stored_as(image, storage), image))
    assert turned.probability == pytest.approx(expected.probability, abs=1e-6)

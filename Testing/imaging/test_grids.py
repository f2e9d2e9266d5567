"""Masks on other grids, and volumes stored in other orientations. SimpleITK is the independent reference."""

import itertools

import numpy as np
import pytest
import SimpleITK as sitk
from hypothesis import given
from hypothesis import strategies as st

from RadiomicsViTLib import RadiomicsViTError
from RadiomicsViTLib.imaging.geometry import Geometry, bounding_box
from RadiomicsViTLib.imaging.image import Image
from RadiomicsViTLib.imaging.regions import load_lesion, load_lesions
from Testing.imaging.scenes import (
    SPACING,
    arrays,
    assert_same_lesion,
    notes,
    rotation,
    saved,
    scene,
    storages,
    stored_as,
    volume,
)


@given(storages, storages, st.sampled_from([0, 20]), st.sampled_from(["axial", "coronal", "sagittal"]))
def test_storage_orientation_of_image_and_mask_changes_nothing(for_image, for_mask, tilt, plane):
    image, mask = scene(direction=rotation(tilt))
    lesion = load_lesion(stored_as(image, for_image), stored_as(mask, for_mask), plane=plane)
    assert_same_lesion(lesion, load_lesion(image, mask, plane=plane))
    assert lesion.notes == ()


@given(storages, st.sampled_from([(1, 0, 0), (0, 0, 1)]))
def test_a_volume_at_exactly_45_degrees_is_sliced_one_way_however_it_is_stored(storage, axis):
    image, mask = scene(direction=rotation(45, axis))
    assert_same_lesion(load_lesion(stored_as(image, storage), mask), load_lesion(image, mask))


@given(storages, st.sampled_from([None, 0, 3.0]), st.sampled_from(["axial", "coronal", "sagittal", "stored"]))
def test_slice_indices_point_at_the_stored_slices(storage, margin, plane):
    image, mask = (stored_as(each, storage) for each in scene())
    lesion = load_lesion(image, mask, margin=margin, plane=plane)
    outlined = sitk.GetArrayFromImage(image) * sitk.GetArrayFromImage(mask)
    indices = lesion.stored_indices(np.arange(lesion.box[0].start, lesion.box[0].stop))
    expected = [outlined.take(index, axis=lesion.slice_axis).sum() for index in indices]
    np.testing.assert_array_equal((lesion.values * lesion.mask).sum(axis=(1, 2)), expected)


@pytest.mark.parametrize(("plane", "code"), [("axial", "LPS"), ("coronal", "LIP"), ("sagittal", "PIL")])
def test_each_plane_is_the_orientation_that_simpleitk_gives(plane, code):
    image, mask = scene(direction=rotation(100))
    turned = load_lesion(image, mask, plane=plane).image
    expected = Image.from_sitk(sitk.DICOMOrient(image, code))
    np.testing.assert_array_equal(turned.array, expected.array)
    np.testing.assert_allclose(turned.geometry.affine, expected.geometry.affine, atol=1e-9)


def test_the_plane_stored_keeps_the_axes():
    image, mask = (sitk.DICOMOrient(each, "ASR") for each in scene())
    np.testing.assert_array_equal(load_lesion(image, mask, plane="stored").image.array, sitk.GetArrayFromImage(image))


@given(st.lists(st.integers(0, 4), min_size=6, max_size=6), st.floats(-0.01, 0.01))
def test_padding_cropping_and_a_rounded_origin_lose_nothing(pads, error):
    image, mask = scene()
    cropped = mask[7:22, 5:16, 1:9]
    cropped.SetOrigin(np.add(cropped.GetOrigin(), error).tolist())
    for outline in (cropped, sitk.ConstantPad(mask, pads[3:], pads[:3])):
        lesion = load_lesion(sitk.ConstantPad(image, pads[:3], pads[3:]), outline)
        assert_same_lesion(lesion, load_lesion(image, mask))
        assert lesion.notes == ()


@pytest.mark.parametrize(
    "grid",
    [
        {"spacing": (0.31, 0.43, 1.1)},
        {"spacing": (1.13, 1.27, 3.1)},
        {"direction": rotation(9)},
        {"origin": (-31.2, 12.6, 81)},
    ],
)
def test_a_mask_at_another_resolution_or_angle_is_resampled_and_says_so(grid):
    image, mask = scene()[0], scene(**grid)[1]
    lesion = load_lesion(image, mask)
    assert_same_lesion(lesion, load_lesion(image, sitk.Resample(mask, image, interpolator=sitk.sitkNearestNeighbor)))
    assert "resampled (nearest neighbour)" in notes(lesion)


@given(storages, storages)
def test_a_mask_half_a_voxel_off_is_resampled_one_way_however_it_is_stored(for_image, for_mask):
    image, mask = scene()
    mask.SetOrigin(np.add(mask.GetOrigin(), np.divide(SPACING, 2)).tolist())
    lesion = load_lesion(stored_as(image, for_image), stored_as(mask, for_mask))
    assert_same_lesion(lesion, load_lesion(image, mask))
    assert lesion.mask.sum() == arrays()[1].sum()


def test_a_mask_outside_the_image_is_refused_with_the_distance():
    # The image ends at z = 80 + 9.5 * 2.5 mm, and the region's first slice lies at 200 + 2 * 2.5 mm.
    with pytest.raises(RadiomicsViTError, match=r"lies 101\.\d mm outside the image"):
        load_lesion(scene()[0], scene(origin=(-31.5, 12.25, 200))[1])


def test_the_part_of_a_region_beyond_the_image_is_counted():
    image, mask = scene()
    inside = arrays()[1]
    lesion = load_lesion(image[:, :, :5], mask)
    assert lesion.mask.sum() == inside[:5].sum()
    assert f"{inside[5:].sum() / inside.sum():.0%} of the region lies outside" in notes(lesion)


def test_a_region_between_the_voxel_centres_is_refused():
    speck = volume(np.ones((1, 1, 2), np.uint8), spacing=(0.05, 0.05, 0.05), origin=(-31.2, 12.6, 81))
    with pytest.raises(RadiomicsViTError, match="covers the centre of no voxel"):
        load_lesion(scene()[0], speck)


def test_an_array_mask_takes_the_place_of_its_image_and_must_have_its_size():
    image, mask = (sitk.DICOMOrient(each, "ASR") for each in scene())
    assert_same_lesion(load_lesion(image, sitk.GetArrayFromImage(mask)), load_lesion(image, mask))
    with pytest.raises(RadiomicsViTError, match="28 x 24 x 10 pixels and the image 24 x 10 x 28"):
        load_lesion(image, arrays()[1])


def test_an_array_image_takes_a_mask_of_its_size_by_index():
    values, inside = arrays()
    lesion = load_lesion(values, scene()[1], spacing=SPACING)
    np.testing.assert_array_equal(lesion.values[lesion.mask], values[inside > 0])
    assert lesion.image.geometry.spacing == SPACING


def test_a_mask_whose_geometry_was_forgotten_is_not_laid_on_the_wrong_voxels():
    with pytest.raises(RadiomicsViTError, match="no geometry of its own"):
        load_lesion(scene(origin=(0, 0, 0))[0], sitk.GetImageFromArray(arrays()[1]))


def test_a_margin_keeps_that_much_of_the_image_and_no_other_value(tmp_path):
    image, mask = scene()
    lesion = load_lesion(saved(image, tmp_path / "image.nii.gz"), mask, margin=1.5)
    assert_same_lesion(lesion, load_lesion(image, mask))
    assert lesion.image.array.size < arrays()[0].size
    for part, size, step in zip(lesion.box, lesion.image.array.shape, SPACING[::-1], strict=True):
        assert min(part.start, size - part.stop) * step >= 1.5


@pytest.mark.parametrize("z", [0, 4, 9])
def test_a_region_in_one_slice_of_a_volume_is_not_taken_for_a_2d_image(z):
    inside = np.zeros((10, 24, 28), np.uint8)
    inside[z, 3, 4] = 1
    assert not load_lesion(scene()[0], inside, margin=0).image.is_2d


@pytest.mark.parametrize("axis", range(3))
def test_a_single_slice_is_one_slice_in_whichever_plane_it_lies(axis):
    part = tuple(slice(k, k + 1) if a == axis else slice(None) for a, k in enumerate((15, 10, 4)))
    lesion = load_lesion(*(each[part] for each in scene()))
    assert lesion.image.is_2d
    assert (len(lesion.mask), lesion.slice_axis) == (1, 2 - axis)
    assert lesion.mask.sum() == arrays()[1][part[::-1]].sum()


def test_a_one_slice_mask_with_a_nominal_thickness_lands_on_its_slice():
    image, mask = scene()
    thin = mask[:, :, 4:5]
    thin.SetSpacing((*SPACING[:2], 1))
    lesion = load_lesion(image, thin)
    assert_same_lesion(lesion, load_lesion(image, mask[:, :, 4:5]))
    assert lesion.notes == ()


def test_the_image_is_never_copied():
    values, inside = arrays()
    grid = Geometry(values.shape, direction=tuple(rotation(170).flat))
    assert np.shares_memory(load_lesions(Image(values, grid), inside)[0].image.array, values)


@given(st.sets(st.sampled_from(list(itertools.product(range(4), repeat=3))), max_size=4), st.sampled_from("?bHif"))
def test_the_bounding_box_is_that_of_the_nonzero_voxels(points, dtype):
    array = np.zeros((4, 4, 4), dtype)
    for point in points:
        array[point] = 1
    expected = tuple(slice(min(axis), max(axis) + 1) for axis in zip(*points, strict=True)) if points else None
    assert bounding_box(array) == expected


@pytest.mark.parametrize("spacing", [(0, 1, 1), (1, -1, 1), (1, np.nan, 1), (1, 1), "wide", (1, 1, 1, 1)])
def test_an_impossible_spacing_is_refused(spacing):
    with pytest.raises(RadiomicsViTError, match="spacing"):
        load_lesion(*arrays(), spacing=spacing)


def test_a_given_spacing_replaces_a_files_own_and_says_so():
    lesion = load_lesion(*scene(), spacing=(2, 2))
    assert lesion.image.geometry.spacing == (2, 2, 2.5)
    assert "replaced the image's own 0.7 x 0.9 x 2.5 mm" in notes(lesion)

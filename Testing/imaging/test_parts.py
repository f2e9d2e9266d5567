"""Regions in separate parts, and what shells lie around."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

import RadiomicsViTLib as rv
from RadiomicsViTLib.imaging.parts import find_parts, survey_parts
from RadiomicsViTLib.imaging.regions import load_lesion
from Testing.imaging.dicom_writing import rectangle, series, structure_set, written
from Testing.imaging.scenes import SPACING, arrays, notes, volume

VALUES, _ = arrays()
MEAN = "original_firstorder_Mean"


@given(st.tuples(*[st.integers(1, 12)] * 3), st.floats(0, 0.6), st.integers(0, 99))
def test_parts_are_those_that_scipy_labels(shape, share, seed):
    mask = np.random.default_rng(seed).random(shape) < share
    labels, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    if mask.any():
        sizes, main_shape = survey_parts(mask)
        assert sizes.tolist() == np.bincount(labels.ravel())[1:].tolist()
        assert tuple(main_shape) == mask[ndimage.find_objects(labels)[sizes.argmax()]].shape
    parts = find_parts(mask)
    assert [inside.sum() for _, inside in parts] == sorted(np.bincount(labels.ravel())[1:], reverse=True)
    assert all(len(set(labels[box][inside])) == 1 for box, inside in parts)


def test_a_part_is_followed_from_one_slab_of_slices_into_the_next(monkeypatch):
    mask = np.random.default_rng(0).random((9, 7, 8)) < 0.12
    monkeypatch.setattr("RadiomicsViTLib.imaging.parts._VOXELS_AT_ONCE", 150)  # two slices
    labels, _ = ndimage.label(mask, np.ones((3, 3, 3)))
    assert survey_parts(mask)[0].tolist() == np.bincount(labels.ravel())[1:].tolist()


def near(inside, mm):
    distance = ndimage.distance_transform_edt(~inside, sampling=SPACING[::-1])
    return (distance > 0) & (distance <= mm)


def organ_and_tumour(organ, tumour):
    labels = np.zeros(VALUES.shape, np.uint8)
    labels[1:9, 2:22, 2:26], labels[4:6, 9:14, 10:16] = organ, tumour
    return labels


@pytest.mark.parametrize(("organ", "tumour"), [(1, 2), (2, 1), (5, 9)])
def test_a_shell_lies_around_the_named_tumour_and_not_around_its_organ(organ, tumour):
    labels = organ_and_tumour(organ, tumour)
    table = rv.extract(VALUES, labels, "volume", spacing=SPACING, regions={"tumour": tumour}, shells=3)
    assert table[MEAN][1] == pytest.approx(VALUES[near(labels == tumour, 3)].mean())


@pytest.mark.parametrize(("regions", "third"), [(None, 0), ({"outer": 1}, 0), ({"tumour": 2}, 3)])
def test_a_shell_asks_where_a_label_may_be_an_organ_or_more_of_the_tumour(regions, third):
    labels = organ_and_tumour(1, 2)
    labels[2, 3:6, 3:6] = third
    with pytest.raises(rv.RadiomicsViTError, match="which of them") as stop:
        rv.extract(VALUES, labels, spacing=SPACING, regions=regions, shells=3)
    assert stop.value.choices[-1].settings == {"label": "all"}


def test_a_shell_lies_around_all_of_a_brats_tumour_also_if_it_has_no_enhancing_part():
    labels = organ_and_tumour(2, 1)
    table = rv.extract(VALUES, labels, "volume", spacing=SPACING, regions={"core": [1, 4]}, shells=3)
    assert table[MEAN][1] == pytest.approx(VALUES[near(labels > 0, 3)].mean())


FINER = volume(VALUES.repeat(3, axis=0)[1:], spacing=(*SPACING[:2], SPACING[2] / 3))


@pytest.mark.parametrize("planes", [(4,), (4, 5), (3, 4, 5), (3, 6)])
def test_few_contours_are_as_thick_as_the_slices_that_their_file_outlines(tmp_path, planes):
    structures = {"GTV": [rectangle(z, (5, 15), (8, 18)) for z in planes]}
    if planes in ((4,), (3, 6)):
        structures["Body"] = [rectangle(z, (1, 23), (1, 27)) for z in range(10)]
    lesion = load_lesion(FINER, structure_set(tmp_path / "rs.dcm", series(VALUES), structures), label="GTV")
    assert lesion.mask.sum() == 300 * len(planes)
    assert "2.5 mm thick" in notes(lesion)


def test_a_few_slices_that_were_chosen_on_purpose_stay_as_they_are_and_that_is_said(tmp_path):
    slices, drawn = series(VALUES), [rectangle(z, (5, 15), (8, 18)) for z in (2, 4, 6)]
    body = [rectangle(z, (1, 23), (1, 27)) for z in range(10)]
    file = structure_set(tmp_path / "rs.dcm", slices, {"GTV": drawn, "Body": body})
    for image in (volume(VALUES), written(tmp_path / "ct", slices)):
        lesion = load_lesion(image, file, label="GTV")
        assert lesion.mask.sum() == 300
        assert "left empty" in notes(lesion)


SMALL, LARGE, SPECK = np.s_[1:3, 2:8, 2:8], np.s_[4:8, 10:20, 12:22], np.s_[9, 0, 27]
METASTASES = np.zeros(VALUES.shape, np.uint8)
METASTASES[SMALL] = METASTASES[LARGE] = METASTASES[SPECK] = 1


def alone(box):
    inside = np.zeros(VALUES.shape, bool)
    inside[box] = True
    return inside


def test_a_region_in_separate_parts_is_said_to_be_and_can_be_measured_part_by_part():
    assert "is in 3 separate parts" in rv.extract(volume(VALUES), METASTASES, "volume").warnings[0]
    assert "together under 1%" in rv.extract(volume(VALUES), alone(LARGE) | alone(SPECK), "volume").warnings[0]
    table = rv.extract(volume(VALUES), METASTASES, "volume", split_lesions=True)
    assert (table.labels, table.warnings) == (("1 part 1", "1 part 2", "1 part 3"), ())
    for row, box in zip(table.values, (LARGE, SMALL, SPECK), strict=True):
        np.testing.assert_array_equal(row, rv.extract(volume(VALUES), alone(box), "volume").values[0])


def test_a_speck_at_the_edge_of_a_large_region_gets_no_warning():
    mask = alone(np.s_[2:8, 2:22, 2:22]) | alone(np.s_[4, 10, 23])
    assert rv.extract(volume(VALUES), mask, "volume").warnings == ()


def test_a_small_faint_part_does_not_stop_the_others():
    image = np.where(alone(SMALL), 101 + VALUES / 12, VALUES)
    assert len(rv.extract(volume(image), METASTASES, "volume", split_lesions=True)) == 3


def test_each_part_has_its_own_shell_which_leaves_out_the_other_parts():
    table = rv.extract(volume(VALUES), METASTASES, "volume", regions={"met": 1}, shells=8, split_lesions=True)
    assert table.labels[:2] + table.labels[3:5] == ("met part 1", "met part 2", "shell8 part 1", "shell8 part 2")
    assert table[MEAN][4] == pytest.approx(VALUES[near(alone(SMALL), 8) & (METASTASES == 0)].mean())


def test_a_wide_row_is_a_part_of_the_named_regions_and_not_of_the_organ_around_them():
    labels = METASTASES + np.pad(np.ones((9, 22, 24), np.uint8), ((0, 1), (0, 2), (0, 4)))
    options = {"wide": True, "split_lesions": True}
    table = rv.extract(volume(VALUES), labels, regions={"met": 2}, **options)
    assert table.labels == ("part 1", "part 2")
    assert table[f"met:{MEAN}"] == pytest.approx([VALUES[LARGE].mean(), VALUES[SMALL].mean()])
    with pytest.raises(rv.RadiomicsViTError, match="belongs to none"):
        rv.extract(volume(VALUES), labels, regions={"met": 2, "organ": 1}, label=2, shells=3, **options)


def test_a_prediction_for_a_part_is_that_for_its_outline_alone():
    image = volume(VALUES)
    assert "3 separate parts" in " ".join(rv.predict(image, METASTASES).warnings)
    parts = rv.predict(image, METASTASES, split_lesions=True)
    assert [part.part for part in parts] == [1, 2]
    assert [part.probability for part in parts] == [rv.predict(image, alone(box)).probability for box in (LARGE, SMALL)]
    assert "1 had too few pixels" in " ".join(parts[0].warnings)

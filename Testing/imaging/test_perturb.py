import numpy as np
import pytest
from scipy import ndimage

from RadiomicsViTLib.imaging.perturb import grow, jitter, rim, shift, shrink
from RadiomicsViTLib.imaging.phantom import tumour_phantom
from RadiomicsViTLib.imaging.regions import load_lesion
from Testing.imaging.scenes import arrays

VALUES, INSIDE = arrays()
CROSS = ndimage.generate_binary_structure(2, 1)[None]


def whole_mask(lesion):
    mask = np.zeros(lesion.image.array.shape, bool)
    mask[lesion.box] = lesion.mask
    return mask


@pytest.mark.parametrize("part", [np.s_[:], np.s_[:, 5:, :21]], ids=["inside", "at the edge"])
def test_growing_shrinking_and_the_rim_are_scipys_morphology_within_each_slice(part):
    inside = INSIDE[part] > 0
    lesion, grown = load_lesion(VALUES[part], inside), ndimage.binary_dilation(inside, CROSS)
    np.testing.assert_array_equal(whole_mask(grow(lesion)), grown)
    np.testing.assert_array_equal(whole_mask(shrink(lesion)), ndimage.binary_erosion(inside, CROSS))
    np.testing.assert_array_equal(whole_mask(rim(lesion, 1)), grown & ~inside)
    np.testing.assert_array_equal(whole_mask(shift(lesion, -1, 2)), ndimage.shift(inside, (0, -1, 2), order=0))


def test_an_outline_never_vanishes_or_takes_in_nan():
    lesion = load_lesion(np.where(INSIDE, VALUES, np.nan), INSIDE)
    for changed in (shrink(lesion, 50), shift(lesion, 100, 0), grow(lesion, 3)):
        np.testing.assert_array_equal(whole_mask(changed), INSIDE > 0)
    assert rim(lesion, 2) is None


def test_jitter_follows_its_seed_and_stays_near_the_outline():
    lesion = load_lesion(VALUES, INSIDE)
    first, again, other = (whole_mask(jitter(lesion, np.random.default_rng(seed))) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first != other).any()
    assert (first <= whole_mask(grow(lesion, 3.5))).all()
    assert (first >= whole_mask(shrink(lesion, 3.5))).all()


def test_the_phantom_is_repeatable_and_has_a_bright_tumour_of_a_usual_size():
    image, mask = tumour_phantom()
    np.testing.assert_array_equal(image.array, tumour_phantom()[0].array)
    assert 20_000 < mask.array.sum() < 100_000
    assert image.array[mask.array > 0].max() > 1.5 * image.array[mask.array == 0].max()

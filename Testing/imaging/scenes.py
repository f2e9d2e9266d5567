"""Small images with known lesions, and ways to compare what was loaded."""

import numpy as np
import SimpleITK as sitk
from hypothesis import strategies as st

SPACING = (0.7, 0.9, 2.5)
storages = st.tuples(st.permutations([0, 1, 2]), st.tuples(st.booleans(), st.booleans(), st.booleans()))


def volume(array, *, spacing=SPACING, origin=(-31.5, 12.25, 80.0), direction=None):
    image = sitk.GetImageFromArray(array)
    image.SetSpacing(spacing)
    image.SetOrigin(origin)
    if direction is not None:
        image.SetDirection(np.ravel(direction).tolist())
    return image


def arrays(shape=(10, 24, 28), seed=0):
    """Noise, and a lesion that no flip or swap of axes maps onto itself."""
    values = np.random.default_rng(seed).integers(1, 250, shape).astype(np.int16)
    mask = np.zeros(shape, np.uint8)
    mask[2:7, 5:16, 8:21] = 1
    mask[2:4, 5:9, 8:13] = 0
    mask[7, 9:12, 15:18] = 1
    return values, mask


def scene(**geometry):
    return tuple(volume(array, **geometry) for array in arrays())


def stored_as(image, storage):
    """The same image with its axes in another order and direction: one of `storages`."""
    return sitk.Flip(sitk.PermuteAxes(image, storage[0]), storage[1])


def saved(image, path, *, compress=False):
    sitk.WriteImage(image, str(path), compress)
    return path


def rotation(degrees, axis=(0.3, 0.5, 0.8)):
    return np.reshape(sitk.VersorTransform(axis, np.radians(degrees)).GetMatrix(), (3, 3))


def assert_same_lesion(one, other):
    np.testing.assert_array_equal(one.mask, other.mask)
    np.testing.assert_array_equal(one.values[one.mask], other.values[other.mask])
    places = [lesion.image.geometry.crop(lesion.box).affine for lesion in (one, other)]
    np.testing.assert_allclose(*places, atol=2e-3)


def notes(lesion):
    return " ".join(lesion.notes)

"""Extraction on inputs far from the usual, each at two sizes, to show how time and memory grow.

python -m Testing.Benchmarks.large_inputs
"""

import time
import tracemalloc

import numpy as np

import RadiomicsViTLib as rv
from Testing.features.regions import ball, textured


def lesion(share):
    shape = [round(176 * share ** (1 / 3))] * 3
    return textured(shape), ball(shape)


def many_slices(share):
    shape = (round(600 * share), 80, 80)
    return textured(shape), np.broadcast_to(ball(shape[1:]), shape)


def mammogram(share):
    shape = [round(1500 * share**0.5)] * 2
    return (textured(shape, spread=6500) + 32000).clip(7000, 57000).astype(np.uint16), ball(shape)


def nearly_flat(share):
    image, mask = lesion(share)
    return np.where(image > 900, 200, 100), mask


def islands(share):
    shape = (round(1000 * share), 512, 512)
    image, mask = np.random.default_rng(0).integers(0, 900, shape, np.int16), np.zeros(shape, bool)
    for z, y, x in np.random.default_rng(1).integers(0, np.array(shape) - 6, (round(500 * share), 3)):
        mask[z : z + 6, y : y + 6, x : x + 6] = True
    return image, mask


def measure(image, mask, mode):
    """CPU seconds, and the peak MB beyond the image."""
    before = time.process_time()
    rv.extract(image, mask, mode, spacing=[1] * image.ndim)
    seconds = time.process_time() - before
    tracemalloc.start()
    rv.extract(image, mask, mode, spacing=[1] * image.ndim)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds, peak / 1e6


if __name__ == "__main__":
    measure(*lesion(0.01), "volume")
    for make in (lesion, many_slices, mammogram, nearly_flat, islands):
        small, large = make(0.1), make(1)
        for mode in ("slices", "volume")[: large[0].ndim - 1]:
            (tenth, _), (seconds, peak) = measure(*small, mode), measure(*large, mode)
            size = f"{make.__name__:12}{mode:7}{large[1].sum():10,} voxels"
            print(f"{size} {seconds:6.2f} s ({tenth:.2f} s at a tenth) {peak:5.0f} MB")

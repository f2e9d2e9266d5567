"""Seeded synthetic images and cohorts. They come from no patient."""

import numpy as np
import SimpleITK as sitk
from scipy.ndimage import gaussian_filter

from Testing.cohort.cohorts import write_lines


def _picture(shape, radii, lobes, random):
    y, x = np.indices(shape) - np.reshape(shape, (2, 1, 1)) / 2
    mask = np.hypot(y / radii[0], x / radii[1]) < 1 + lobes * np.sin(7 * np.arctan2(y, x))
    fine, coarse = (gaussian_filter(random.standard_normal(shape), blur) for blur in ((0.9, 2), (4, 9)))
    return mask, fine / fine.std(), coarse / coarse.std()


def ultrasound(lobes=0.0):
    """A dark mass in speckle, and its mask."""
    mask, speckle, layers = _picture((260, 320), (45, 70), lobes, np.random.RandomState(1))
    image = (110 - 65 * gaussian_filter(mask * 1.0, 2.5)) * (1 + 0.17 * speckle + 0.15 * layers)
    return image.clip(0, 255).astype(np.uint8), mask.astype(np.uint8)


def mammogram(enhancement=40):
    """An enhancing mass on a grey ground, and its mask."""
    mask, noise, tissue = _picture((512, 512), (35, 50), 0.1, np.random.RandomState(2))
    image = 70 + enhancement * gaussian_filter(mask * 1.0, 4) + 3 * noise + 4 * tissue
    return image.clip(0, 255).astype(np.uint8), mask.astype(np.uint8)


def small_volume(seed, rough):
    """A ball (z, y, x) whose texture is fine if `rough`, on a scale of its own, and its mask."""
    random = np.random.RandomState(seed)
    z, y, x = np.ogrid[-4:5, -11:12, -11:12]
    mask = (z / 3) ** 2 + (y / random.uniform(6, 9)) ** 2 + (x / random.uniform(6, 9)) ** 2 < 1
    texture = gaussian_filter(random.standard_normal(mask.shape), random.uniform(0.6, 0.9) + 0.8 * (not rough))
    return (random.uniform(100, 900) * (1 + 0.2 * texture / texture.std())).astype(np.float32), mask.astype(np.uint8)


def save(array, path):
    series = [sitk.GetImageFromArray(frame) for frame in array] if array.ndim == 4 else None
    sitk.WriteImage(sitk.JoinSeries(series) if series else sitk.GetImageFromArray(array), str(path))
    return path.name


def write_cohort(folder, count=16):
    """A manifest in which the odd patients are rough, malignant and short-lived. `coin` is unrelated to the images."""
    lines = ["patient_id,image,mask,diagnosis,days,died,age,sex,coin"]
    for number in range(count):
        rough = number % 2
        image, mask = (
            save(a, folder / f"{number}_{k}.nrrd") for a, k in zip(small_volume(number, rough), "im", strict=True)
        )
        follow_up = (100, 0) if number == 0 else (150 + number, 1) if rough else (500 + number, number % 4 // 2)
        cells = (f"patient{number:03}", image, mask, ("benign", "malignant")[rough], *follow_up)
        lines.append(",".join(map(str, (*cells, 40 + number * 7 % 30, "FM"[number // 2 % 2], number // 2 % 2))))
    return write_lines(folder / "manifest.csv", *lines)

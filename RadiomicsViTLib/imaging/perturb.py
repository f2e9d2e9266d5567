"""Other outlines of the same lesion: as a second reader might draw it, and the rim around it.

Outlines are drawn slice by slice, so these act within each slice and in pixels. They reach only as far as the
lesion's image does: load it whole, or with a margin.
"""

import math

import numpy as np

from ..arrays import Bools, Floats
from .geometry import Box, box_shape, box_within, shift_box
from .regions import Lesion


def grow(lesion: Lesion, pixels: float = 1.0) -> Lesion:
    """`lesion` with every pixel that lies within `pixels` of it."""
    box, inside = _with_room(lesion, pixels)
    return _redrawn(lesion, box, _distance_to(inside) <= pixels)


def shrink(lesion: Lesion, pixels: float = 1.0) -> Lesion:
    """`lesion` without the pixels within `pixels` of its outside. It stays as it is if none would remain."""
    box, inside = _with_room(lesion, 1)
    return _redrawn(lesion, box, inside & (_distance_to(~inside) > pixels))


def shift(lesion: Lesion, rows: int, columns: int) -> Lesion:
    """`lesion` with its outline moved over the image."""
    return _redrawn(lesion, shift_box(lesion.box, (0, rows, columns)), lesion.mask)


def jitter(lesion: Lesion, random: np.random.Generator, pixels: float = 1.0) -> Lesion:
    """`lesion` with its outline pushed in and out by a smooth random amount, of about `pixels`."""
    from scipy.ndimage import gaussian_filter

    box, inside = _with_room(lesion, 3 * pixels)
    wobble = gaussian_filter(random.standard_normal(inside.shape), (1, 4, 4), mode="wrap")
    push = pixels * np.clip(0.7 * (random.standard_normal() + wobble / wobble.std()), -3, 3)
    beyond_outline = np.where(inside, 0.5 - _distance_to(~inside), _distance_to(inside) - 0.5)
    return _redrawn(lesion, box, beyond_outline < push)


def rim(lesion: Lesion, pixels: float) -> Lesion | None:
    """The band around `lesion` that is `pixels` wide, or None if the image has no finite voxel there."""
    box, inside = _with_room(lesion, pixels)
    band = _redrawn(lesion, box, ~inside & (_distance_to(inside) <= pixels))
    return None if band is lesion else band


def _with_room(lesion: Lesion, pixels: float) -> tuple[Box, Bools]:
    """The mask with `pixels` of background around each slice, and its box, which may reach beyond the image."""
    room = math.ceil(pixels)
    z, *within = lesion.box
    box = (z, *(slice(part.start - room, part.stop + room) for part in within))
    return box, np.pad(lesion.mask, ((0, 0), (room, room), (room, room)))


def _distance_to(region: Bools) -> Floats:
    """For each pixel, the distance to `region` within its slice: infinite in a slice without it."""
    from scipy.ndimage import distance_transform_edt

    return np.stack([distance_transform_edt(~z) if z.any() else np.full(z.shape, np.inf) for z in region])


def _redrawn(lesion: Lesion, box: Box, inside: Bools) -> Lesion:
    """`lesion` with the part of `inside` that is on finite voxels of the image; `lesion` itself if there is none."""
    kept = lesion.image.geometry.clip(box)
    if 0 in box_shape(kept):
        return lesion
    inside = inside[box_within(kept, box)] & np.isfinite(lesion.image.array[kept])
    return lesion.with_region(kept, inside) if inside.any() else lesion

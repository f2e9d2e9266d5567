"""Bringing an outline onto an image's grid, through their places in the patient."""

from dataclasses import replace

import numpy as np

from ..arrays import Bools, Floats
from ..errors import RadiomicsViTError
from .geometry import Box, Geometry, bounding_box, box_corners, box_shape, box_start, box_within, shift_box
from .image import Image
from .orientation import Turn
from .scan import Scan

_ROUNDING = 0.05  # voxels; headers store positions with few digits
_TIE_BREAK = 1e-3  # voxels; a point midway between two voxels always takes the same one, whatever the rounding


def turned_like(mask: Scan, image: Scan) -> Scan:
    """`mask`, turned if it was drawn on the stored pixels of a picture that is shown rotated.

    Raises:
        RadiomicsViTError: if nothing tells which of the two it was drawn on.
    """
    turn = image.upright
    if turn == Turn() or mask.upright != Turn() or turn.geometry(mask.geometry).shape != image.geometry.shape:
        return mask
    # Viewers of volume files, such as Slicer, show the stored pixels. Picture editors differ.
    if mask.geometry.shape == image.geometry.shape and not mask.geometry.placed:
        raise RadiomicsViTError(
            f"{image.name} is rotated or mirrored by its EXIF tag, and the mask fits it both before and after that. "
            "Save the image as a PNG, the way up that the mask was drawn on."
        )
    frames = np.stack([turn.array(mask.read(frame=frame).array) for frame in range(len(mask.frames))])
    return Scan.of_frames(mask.name, frames, image.geometry)


def in_frame_of(image: Geometry, mask: Geometry, outline: Image) -> Image:
    """`outline`, a crop of a mask on the grid `mask`, given a place if the mask or the image states none.

    Raises:
        RadiomicsViTError: if only their sizes could match them, and those differ; or if one has lost its geometry.
    """
    blank = replace(mask, spacing_known=True) == Geometry(mask.shape)  # as SimpleITK gives a 2D array
    if mask.placed and image.placed and not (blank and image.is_2d and mask.shape == image.shape):
        _refuse_lost_geometry(image, mask)
        return outline
    if mask.shape != image.shape:
        raise RadiomicsViTError(
            f"The mask has {mask.size_text} pixels and the image {image.size_text}. A picture or an array has no "
            "position, so the two must be of one size. Export the mask on the image's whole grid."
        )
    start = np.rint(_index_map(outline.geometry, mask)[:3, 3])
    return replace(
        outline, geometry=replace(image, shape=outline.geometry.shape, origin=image.position(start.tolist()))
    )


def align(outline: Image, grid: Geometry, name: str) -> tuple[Box, Bools, tuple[str, ...]]:
    """The box of `grid` that bounds the boolean `outline`, the outline in that box, and notes on any loss.

    Raises:
        RadiomicsViTError: if no voxel of the grid is inside the outline.
    """
    to_grid = _index_map(outline.geometry, grid)
    lossless = _turned_onto(outline, to_grid)
    box, inside = lossless or _resampled(outline, grid)
    kept = grid.clip(box)
    within = inside[box_within(kept, box)]
    if (tight := bounding_box(within)) is None:
        raise _nothing_inside(outline, grid, name)
    notes = [] if lossless else ["The mask is on another grid than the image, and was resampled (nearest neighbour)."]
    outside = 1 - np.count_nonzero(within) / np.count_nonzero(inside) if lossless else np.mean(_gaps(outline, grid) > 0)
    if outside:
        share = f"{outside:.0%}" if outside >= 0.01 else "Under 1%"
        notes.append(f"{share} of the region lies outside the image, and was left out.")
    return shift_box(tight, box_start(kept)), within[tight], tuple(notes)


def _refuse_lost_geometry(image: Geometry, mask: Geometry) -> None:
    """Raise if two grids of one size lie apart, and one has what SimpleITK or nibabel give a bare array.

    They often overlap all the same, and the region would then be laid on the wrong voxels.
    """
    mask_lost = _is_at_zero(mask)
    image_lost = _is_at_zero(image) and image.spacing == (1, 1, 1) and mask.spacing != (1, 1, 1)
    if sorted(image.shape) != sorted(mask.shape) or not (mask_lost or image_lost) or image == mask:
        return
    corners = [np.array([grid.position(c) for c in box_corners(grid.whole).tolist()]) for grid in (image, mask)]
    distance = np.linalg.norm(corners[0][:, None] - corners[1], axis=-1).min(axis=0).max()
    if distance > min(image.spacing) / 2:
        lost, other = ("image", "mask") if image_lost else ("mask", "image")
        raise RadiomicsViTError(
            f"The {lost} has the {other}'s size but no geometry of its own: its origin is 0, and their corners lie up "
            f"to {distance:.1f} mm apart. Give it the {other}'s geometry, or pass it as a bare array."
        )


def _is_at_zero(grid: Geometry) -> bool:
    return not any(grid.origin) and all(abs(cosine) == 1 for cosine in grid.direction[::4])


def _index_map(source: Geometry, target: Geometry) -> Floats:
    """The 4 x 4 matrix from (z, y, x) indices of `source` to those of `target`."""
    order = [2, 1, 0, 3]
    return np.linalg.solve(target.affine, source.affine)[order][:, order]


def _apply(matrix: Floats, points: Floats) -> Floats:
    return points @ matrix[:3, :3].T + matrix[:3, 3]


def _turned_onto(outline: Image, to_grid: Floats) -> tuple[Box, Bools] | None:
    """The outline's place on the grid if each of its voxels is a voxel of the grid, else None."""
    steps = to_grid[:3, :3].copy()
    for axis in np.flatnonzero(np.equal(outline.geometry.shape, 1)):
        if (thickness := np.abs(steps[:, axis]).max()) < 1.5:  # that of a lone slice is often only nominal
            steps[:, axis] /= thickness
    whole_steps = np.rint(steps)
    if (np.abs(whole_steps).sum(axis=0) != 1).any() or (np.abs(whole_steps).sum(axis=1) != 1).any():
        return None
    indices = box_corners(outline.geometry.whole)
    corners = _apply(to_grid, indices)
    snapped = indices @ whole_steps.T + np.rint(corners[0])
    if np.abs(corners - snapped).max() > _ROUNDING or np.abs(steps - whole_steps).max() > _ROUNDING:
        return None
    turn = Turn(tuple(np.abs(whole_steps).argmax(axis=1).tolist()), tuple((whole_steps.sum(axis=1) < 0).tolist()))
    box = tuple(slice(int(low), int(high) + 1) for low, high in zip(snapped.min(0), snapped.max(0), strict=True))
    return box, turn.array(outline.array)


def _resampled(outline: Image, grid: Geometry) -> tuple[Box, Bools]:
    from scipy.ndimage import affine_transform

    outline = Turn.to_plane(outline.geometry, "axial").image(outline)  # so that its storage order breaks no tie
    corners = _apply(_index_map(outline.geometry, grid), box_corners(outline.geometry.whole, reach=0.5))
    starts = np.clip(np.floor(corners.min(axis=0)), 0, grid.shape).astype(int).tolist()
    stops = np.clip(np.ceil(corners.max(axis=0)) + 1, 0, grid.shape).astype(int).tolist()
    box = tuple(map(slice, starts, stops))
    if 0 in box_shape(box):
        return box, np.zeros(box_shape(box), bool)
    to_outline = _index_map(grid.crop(box), outline.geometry)
    to_outline[:3, 3] += _TIE_BREAK
    return box, affine_transform(outline.array, to_outline, output_shape=box_shape(box), order=0, mode="grid-constant")


def _gaps(outline: Image, grid: Geometry) -> Floats:
    """For up to about 100,000 evenly chosen voxels of the outline, how many mm each lies outside `grid`."""
    flat = np.flatnonzero(outline.array)
    voxels = np.transpose(np.unravel_index(flat[:: len(flat) // 100_000 + 1], outline.array.shape))
    indices = _apply(_index_map(outline.geometry, grid), voxels.astype(np.float64))
    beyond = indices - np.clip(indices, -0.5 - _ROUNDING, np.subtract(grid.shape, 0.5 - _ROUNDING))
    return np.linalg.norm(beyond * grid.spacing[::-1], axis=1)


def _nothing_inside(outline: Image, grid: Geometry, name: str) -> RadiomicsViTError:
    if gap := _gaps(outline, grid).min():
        return RadiomicsViTError(
            f"{name} lies {gap:.1f} mm outside the image. Expected a region inside it. Check that the mask was drawn "
            "on this image, and that both kept their origin when they were exported."
        )
    return RadiomicsViTError(
        f"{name} is so small that it covers the centre of no voxel of the image. Draw it on the image's own grid."
    )

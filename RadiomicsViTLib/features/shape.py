"""Size and shape of a slice's outline, and of a whole lesion."""

import math

import numpy as np

from ..arrays import Floats, Ints
from ..threads import cached
from .batch import Batch
from .diameters import Corners, diameters
from .distributions import Distributions, ratio
from .family import Family, Feature
from .mesh import outline_size, surface_size
from .segments import Segments, stretches


def _covariances(batch: Batch, axes: tuple[int, ...]) -> Floats:
    """(regions, axes, axes): of the voxels' indices. Each stretch of voxels along x enters as its centre."""
    rows = stretches(batch.places, 1)
    region, z, y, x = np.unravel_index(batch.places.take(rows.starts), (len(batch), *batch.padded_shape))
    voxels = Distributions(region, rows.sizes)
    deviations = voxels.deviations(np.array([z, y, x + (rows.sizes - 1) / 2]))
    covariances = voxels.mean(deviations[:, None] * deviations)
    covariances[2, 2] += voxels.mean((rows.sizes**2 - 1) / 12)  # the variance within a stretch
    return covariances[np.ix_(axes, axes)].transpose(2, 0, 1)


def _axis_lengths(covariances: Floats, spacing: tuple[float, ...]) -> Floats:
    """(axes, n): the axes of the ellipsoid with these covariances, longest first."""
    variances = np.linalg.eigvalsh(covariances * np.outer(spacing, spacing)).T[::-1]
    return 4 * np.sqrt(np.where(variances > 1e-14 * variances[0], variances, 0))


class Outlines:
    """The shape of regions that each lie in one slice."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch
        (across,) = {0, 1, 2} - set(batch.axes)
        self._slices, self._spacing = batch.mask.squeeze(across + 1), tuple(batch.spacing[axis] for axis in batch.axes)
        self.area, self.perimeter = outline_size(self._slices, self._spacing)
        self.pixel_area = batch.regions.sizes * math.prod(self._spacing)
        self.sphericity = 2 * np.sqrt(np.pi * self.area) / self.perimeter

    @cached
    def axes(self) -> Floats:
        return _axis_lengths(_covariances(self._batch, self._batch.axes), self._spacing)

    def diameter(self) -> Floats:
        points, sizes, planes = Corners(self._slices[:, None], (1, *self._spacing), (1, 2)).vertices_in_planes(0)
        return diameters(points, sizes, Segments(planes))


class Solid:
    """The shape of whole lesions."""

    def __init__(self, batch: Batch) -> None:
        self._batch, self._spacing = batch, batch.spacing
        self._is_ibsi = batch.settings.convention == "ibsi"
        self.volume, self.area = surface_size(batch.mask, batch.spacing, watertight=self._is_ibsi)
        self.voxel_volume = batch.regions.sizes * math.prod(batch.spacing)
        self.sphericity = np.cbrt(36 * np.pi * self.volume**2) / self.area

    @cached
    def axes(self) -> Floats:
        covariances, voxels = _covariances(self._batch, (0, 1, 2)), self._batch.regions.sizes
        if self._is_ibsi:  # it takes the sample covariance
            covariances = (voxels / np.maximum(voxels - 1, 1))[:, None, None] * covariances
        return _axis_lengths(covariances, self._spacing)

    @cached
    def _corners(self) -> Corners:
        return Corners(self._batch.mask, self._spacing, (0, 1, 2))

    @cached
    def _vertices(self) -> tuple[Floats, Ints]:
        """(3, points), in mm: those of the meshes that may be corners of a convex hull; and how many each mesh has."""
        return self._corners.vertices()

    @cached
    def diameters_across(self) -> Floats:
        """(3, regions): the largest diameter in any plane across each axis."""
        points, sizes, planes = zip(*map(self._corners.vertices_in_planes, range(3)), strict=True)
        longest = diameters(np.concatenate(points, axis=1), np.concatenate(sizes), Segments(np.concatenate(planes)))
        return longest.reshape(3, -1)

    def diameter(self) -> Floats:
        points, sizes = self._vertices
        return diameters(points, sizes, Segments(np.ones_like(sizes)))


_OUTLINE_FEATURES: list[Feature[Outlines]] = [
    Feature("Elongation", None, lambda s: ratio(s.axes[1], s.axes[0], otherwise=1)),
    Feature("MajorAxisLength", None, lambda s: s.axes[0]),
    Feature("MaximumDiameter", None, Outlines.diameter),
    Feature("MeshSurface", None, lambda s: s.area),
    Feature("MinorAxisLength", None, lambda s: s.axes[1]),
    Feature("Perimeter", None, lambda s: s.perimeter),
    Feature("PerimeterSurfaceRatio", None, lambda s: s.perimeter / s.area),
    Feature("PixelSurface", None, lambda s: s.pixel_area),
    Feature("SphericalDisproportion", None, lambda s: 1 / s.sphericity, default=False),
    Feature("Sphericity", None, lambda s: s.sphericity),
]
_SOLID_FEATURES: list[Feature[Solid]] = [
    Feature("Compactness1", "SKGS", lambda s: s.volume / np.sqrt(np.pi * s.area**3), default=False),
    Feature("Compactness2", "BQWJ", lambda s: s.sphericity**3, default=False),
    Feature("Elongation", "Q3CK", lambda s: ratio(s.axes[1], s.axes[0], otherwise=1)),
    Feature("Flatness", "N17B", lambda s: ratio(s.axes[2], s.axes[0], otherwise=1)),
    Feature("LeastAxisLength", "7J51", lambda s: s.axes[2]),
    Feature("MajorAxisLength", "TDIC", lambda s: s.axes[0]),
    Feature("Maximum2DDiameterColumn", None, lambda s: s.diameters_across[1]),
    Feature("Maximum2DDiameterRow", None, lambda s: s.diameters_across[2]),
    Feature("Maximum2DDiameterSlice", None, lambda s: s.diameters_across[0]),
    Feature("Maximum3DDiameter", "L0JK", Solid.diameter),
    Feature("MeshVolume", "RNU0", lambda s: s.volume),
    Feature("MinorAxisLength", "P9VJ", lambda s: s.axes[1]),
    Feature("SphericalDisproportion", "KRCK", lambda s: ratio(np.ones(1), s.sphericity, otherwise=0), default=False),
    Feature("Sphericity", "QCFX", lambda s: s.sphericity),
    Feature("SurfaceArea", "C0JK", lambda s: s.area),
    Feature("SurfaceVolumeRatio", "2PR5", lambda s: ratio(s.area, s.volume, otherwise=0)),
    Feature("VoxelVolume", "YEKZ", lambda s: s.voxel_volume),
]
SHAPE_2D = Family("shape2D", Outlines, _OUTLINE_FEATURES)
SHAPE = Family("shape", Solid, _SOLID_FEATURES)

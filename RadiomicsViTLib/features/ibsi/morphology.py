"""IBSI's morphology: the shape of a region's outline, and how the resegmented intensities lie within it."""

import math

import numpy as np

from ...arrays import Floats, Ints
from ...threads import cached
from ..batch import Batch
from ..distributions import ratio
from ..family import Family, Feature
from ..segments import split_keys
from ..shape import SHAPE, Solid
from .autocorrelation import autocorrelation
from .statistics import intensities

_LAST_TERM = 20


def _indices(batch: Batch) -> Ints:
    """(3, voxels), along (z, y, x)."""
    _, in_region = split_keys(batch.places, math.prod(batch.padded_shape))
    z, in_slice = split_keys(in_region, batch.strides[0])
    return np.array([z, *split_keys(in_slice, batch.strides[1])])


class Distribution:
    """How the intensities lie in space. It is defined for slices and pictures too."""

    def __init__(self, batch: Batch) -> None:
        self._regions = batch
        self.mean_intensity = intensities(batch).mean

    def centre_of_mass_shift(self) -> Floats:
        """From the outline's centre to that of the intensities; 0 if they add up to 0."""
        batch = self._regions
        outline = batch.of_outline()
        centres = outline.regions.mean(outline.once(_indices))
        moments = batch.regions.sum((batch.once(_indices) - batch.regions.broadcast(centres)) * batch.values)
        distance = np.linalg.norm(moments.T * batch.spacing, axis=1)
        return ratio(distance, abs(batch.regions.sum(batch.values)), otherwise=0)

    @cached
    def moran_and_geary(self) -> Floats:
        """(2, regions)"""
        batch = self._regions
        indices, deviations = batch.once(_indices), intensities(batch).deviations
        parts = map(slice, batch.regions.starts, batch.regions.ends)
        return np.transpose([autocorrelation(indices[:, part], deviations[part], batch.spacing) for part in parts])


class Morphology(Solid, Distribution):
    """Of the one lesion in a batch."""

    def __init__(self, batch: Batch) -> None:
        Distribution.__init__(self, batch)
        Solid.__init__(self, batch.of_outline())

    @cached
    def box(self) -> tuple[float, float]:
        """The volume and area of the mesh's bounding box."""
        depth, height, width = np.ptp(self._vertices[0], axis=1)
        return depth * height * width, 2 * (depth * height + depth * width + height * width)

    @cached
    def ellipsoid(self) -> tuple[Floats, Floats]:
        """The volume and area of the ellipsoid with the principal axes.

        The area is IBSI's series, 4 pi a b sum (e f)^n P_n((e² + f²) / 2 e f) / (1 - 4 n²), where e and f are the
        eccentricities and P is Legendre's polynomial. The true area differs, but IBSI's values rest on this.
        """
        a, b, c = self.axes / 2
        e2, f2 = 1 - ratio(b, a, otherwise=1) ** 2, 1 - ratio(c, a, otherwise=1) ** 2
        terms = [np.ones(1), (e2 + f2) / 2]  # (e f)^n P_n by Bonnet's recursion, which never divides by e f
        for n in range(1, _LAST_TERM):
            terms.append(((2 * n + 1) * terms[1] * terms[n] - n * e2 * f2 * terms[n - 1]) / (n + 1))
        series = sum(term / (1 - 4 * n**2) for n, term in enumerate(terms))
        return 4 / 3 * math.pi * a * b * c, 4 * math.pi * a * b * series

    @cached
    def hull(self) -> tuple[float, float]:
        """The volume and area of the mesh's convex hull."""
        from scipy.spatial import ConvexHull

        hull = ConvexHull(self._vertices[0].T)
        return hull.volume, hull.area


_OF_INTENSITIES: list[Feature[Distribution]] = [
    Feature("CentreOfMassShift", "KLMA", Distribution.centre_of_mass_shift, tag="morph_com"),
    Feature("MoranI", "N365", lambda s: s.moran_and_geary[0], tag="morph_moran_i"),
    Feature("GearyC", "NPT7", lambda s: s.moran_and_geary[1], tag="morph_geary_c"),
]
_OF_SOLIDS: list[Feature[Morphology]] = [
    Feature("MeshVolume", "RNU0", SHAPE.formula("MeshVolume"), tag="morph_volume"),
    Feature("VoxelVolume", "YEKZ", SHAPE.formula("VoxelVolume"), tag="morph_vol_approx"),
    Feature("SurfaceArea", "C0JK", SHAPE.formula("SurfaceArea"), tag="morph_area_mesh"),
    Feature("SurfaceVolumeRatio", "2PR5", SHAPE.formula("SurfaceVolumeRatio"), tag="morph_av"),
    Feature("Compactness1", "SKGS", SHAPE.formula("Compactness1"), tag="morph_comp_1"),
    Feature("Compactness2", "BQWJ", SHAPE.formula("Compactness2"), tag="morph_comp_2"),
    Feature("SphericalDisproportion", "KRCK", SHAPE.formula("SphericalDisproportion"), tag="morph_sph_dispr"),
    Feature("Sphericity", "QCFX", SHAPE.formula("Sphericity"), tag="morph_sphericity"),
    Feature("Asphericity", "25C7", lambda s: 1 / s.sphericity - 1, tag="morph_asphericity"),
    Feature("Maximum3DDiameter", "L0JK", SHAPE.formula("Maximum3DDiameter"), tag="morph_diam"),
    Feature("MajorAxisLength", "TDIC", SHAPE.formula("MajorAxisLength"), tag="morph_pca_maj_axis"),
    Feature("MinorAxisLength", "P9VJ", SHAPE.formula("MinorAxisLength"), tag="morph_pca_min_axis"),
    Feature("LeastAxisLength", "7J51", SHAPE.formula("LeastAxisLength"), tag="morph_pca_least_axis"),
    Feature("Elongation", "Q3CK", SHAPE.formula("Elongation"), tag="morph_pca_elongation"),
    Feature("Flatness", "N17B", SHAPE.formula("Flatness"), tag="morph_pca_flatness"),
    Feature("VolumeDensityBox", "PBX1", lambda s: s.volume / s.box[0], tag="morph_vol_dens_aabb"),
    Feature("AreaDensityBox", "R59B", lambda s: s.area / s.box[1], tag="morph_area_dens_aabb"),
    Feature(
        "VolumeDensityEllipsoid",
        "6BDE",
        lambda s: ratio(s.volume, s.ellipsoid[0], otherwise=0),
        tag="morph_vol_dens_aee",
    ),
    Feature(
        "AreaDensityEllipsoid", "RDD2", lambda s: ratio(s.area, s.ellipsoid[1], otherwise=0), tag="morph_area_dens_aee"
    ),
    Feature("VolumeDensityHull", "R3ER", lambda s: s.volume / s.hull[0], tag="morph_vol_dens_conv_hull"),
    Feature("AreaDensityHull", "7T7F", lambda s: s.area / s.hull[1], tag="morph_area_dens_conv_hull"),
    Feature("IntegratedIntensity", "99N0", lambda s: s.volume * s.mean_intensity, tag="morph_integ_int"),
]
MORPHOLOGY = Family("morph", Morphology, [*_OF_SOLIDS, *_OF_INTENSITIES])
PLANAR_MORPHOLOGY = Family("morph", Distribution, _OF_INTENSITIES)

"""The header of a NIfTI-1 or Analyze file."""

import math
import struct
from pathlib import Path

import numpy as np

from ..arrays import Floats
from .geometry import Geometry
from .image import sitk_geometry
from .itk_files import companions, ending, itk_reader, unreadable
from .scan import Scan
from .streams import Voxels, opened

NIFTI_ENDINGS = (".nii", ".nii.gz", ".hdr", ".img")
_TYPES = {2: "u1", 4: "i2", 8: "i4", 16: "f4", 64: "f8", 256: "i1", 512: "u2", 768: "u4", 1024: "i8", 1280: "u8"}
_HEADER_BYTES = 348
_RAS_TO_LPS = np.array([[-1.0], [-1.0], [1.0]])


def open_nifti(path: Path) -> Scan | None:
    """The file as a scan, or None if its voxels are not plain numbers."""
    paired = ending(path) in (".hdr", ".img")
    header_file, voxel_file = sorted([path, *companions(path)], key=ending) if paired else (path, path)
    with header_file.open("rb") as stream:
        gzipped = stream.read(2) == b"\x1f\x8b"
    with opened(header_file, gzipped) as stream:
        header = stream.read(_HEADER_BYTES)
    order = {struct.pack(f"{order}i", _HEADER_BYTES): order for order in "<>"}.get(header[:4])
    if order is None or len(header) < _HEADER_BYTES:
        raise unreadable(path, "it has no NIfTI-1 header")
    (datatype,) = struct.unpack_from(f"{order}h", header, 70)
    offset, slope, intercept = (x if math.isfinite(x) else 0 for x in struct.unpack_from(f"{order}3f", header, 108))
    if datatype not in _TYPES:
        return None
    geometry, frames = _plain_geometry(header, order), 1
    if geometry is None:
        with itk_reader(header_file, ".hdr" if paired else ".nii.gz" if gzipped else ".nii") as reader:
            geometry = sitk_geometry(reader)
            frames = math.prod(reader.GetSize()[3:]) * reader.GetNumberOfComponents()
    if frames >= 2**15:
        raise unreadable(path, f"its header claims {frames} frames")
    voxels = Voxels(
        voxel_file,
        gzipped,
        np.dtype(order + _TYPES[datatype]),
        (frames, *geometry.shape),
        offset=max(int(offset), 0 if paired else _HEADER_BYTES),
        rescale=(slope, intercept) if slope else (1.0, 0.0),
    )
    return Scan(str(path), geometry, voxels.slabs, ("",) * frames)


def _plain_geometry(header: bytes, order: str) -> Geometry | None:
    """The grid of a 3D file in mm whose header says one thing only. That saves loading ITK, a third of a launch.

    A header can give the grid twice, as a quaternion and as a matrix. If they differ or shear, ITK decides, as it does
    for Slicer and PyRadiomics.
    """
    dimensions, *size = struct.unpack_from(f"{order}4h", header, 40)
    handedness, *spacing = struct.unpack_from(f"{order}4f", header, 76)
    has_quaternion, has_matrix, *numbers = struct.unpack_from(f"{order}2h18f", header, 252)
    usual = header[344:] == b"n+1\0" and dimensions == 3 and header[123] & 7 in (0, 2) and min(size) > 0
    if not (usual and has_matrix > 0 and all(map(math.isfinite, spacing + numbers)) and min(spacing) > 0):
        return None
    matrix = np.reshape(numbers[6:], (3, 4))
    direction = matrix[:, :3] / spacing
    differences = [direction.T @ direction - np.eye(3)]
    if has_quaternion:
        rotation = _rotation(*numbers[:3]) * (1, 1, -1 if handedness < 0 else 1)
        differences += [rotation - direction, numbers[3:6] - matrix[:, 3]]
    if max(np.abs(each).max() for each in differences) > 1e-5:
        return None
    origin = _RAS_TO_LPS[:, 0] * matrix[:, 3]
    return Geometry(tuple(size[::-1]), tuple(spacing), tuple(origin), tuple((_RAS_TO_LPS * direction + 0.0).flat))


def _rotation(b: float, c: float, d: float) -> Floats:
    """The matrix of the unit quaternion whose vector part is (b, c, d)."""
    a = math.sqrt(max(1 - b * b - c * c - d * d, 0))
    cross = np.array([[0, -d, c], [d, 0, -b], [-c, b, 0]])
    return np.eye(3) + 2 * a * cross + 2 * cross @ cross

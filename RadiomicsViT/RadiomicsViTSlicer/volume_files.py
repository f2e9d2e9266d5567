"""What the file of a volume node says, and the node no longer does."""

import functools
import os
from pathlib import Path
from typing import Any

import numpy as np

from RadiomicsViTLib.errors import RadiomicsViTError
from RadiomicsViTLib.imaging.geometry import Geometry
from RadiomicsViTLib.imaging.image import sitk_geometry
from RadiomicsViTLib.imaging.itk_files import ending, itk_reader
from RadiomicsViTLib.imaging.nifti import NIFTI_ENDINGS
from RadiomicsViTLib.imaging.reading import VOLUME_ENDINGS, open_scan


def sourceFile(volumeNode: Any) -> Path:
    """The file that the node was last read from or saved to. It has no name if there is none."""
    storage = volumeNode.GetStorageNode()
    return Path((storage and storage.GetFileName()) or "")


def isLeftHanded(grid: Geometry) -> bool:
    return bool(np.linalg.det(grid.affine) < 0)


def leftHandedShape(file: Path) -> tuple[int, ...] | None:
    """The (z, y, x) shape of the volume in `file` if that is left-handed. None if it is not, or cannot be read."""
    try:
        grid = _headerGrid(file, os.stat(file).st_mtime_ns) if ending(file) in VOLUME_ENDINGS else None
    except (OSError, RadiomicsViTError):
        return None
    return grid.shape if grid and isLeftHanded(grid) else None


@functools.lru_cache(maxsize=16)
def _headerGrid(file: Path, _modified: int) -> Geometry:
    if ending(file) in NIFTI_ENDINGS:  # this spares importing SimpleITK, which takes longer than a prediction
        return open_scan(file).geometry
    with itk_reader(file) as reader:
        return sitk_geometry(reader)

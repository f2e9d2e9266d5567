"""Opening files with SimpleITK, whatever they are called."""

import os
import re
import shutil
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..errors import RadiomicsViTError

_DATA_FILE = re.compile(rb"^(?:data ?file:|ElementDataFile *=) *(.+?)\s*$", re.MULTILINE)
_HEADER_BYTES = 1 << 20
# Python passes UTF-8, which ITK's readers on Windows take for the local code page.
_ASCII_ONLY = sys.platform == "win32"


def ending(path: Path) -> str:
    """The lower-case ending that tells the format, such as ".nii.gz"."""
    suffix = path.suffix.lower()
    return Path(path.stem).suffix.lower() + suffix if suffix == ".gz" else suffix


def unreadable(path: Path, reason: object) -> RadiomicsViTError:
    return RadiomicsViTError(
        f"Cannot read {path}: {str(reason).rstrip('.')}. Expected a complete NIfTI, NRRD, MHA, DICOM, PNG, JPEG, "
        "TIFF or BMP file. Copy or export it again."
    )


def companions(path: Path) -> list[Path]:
    """The other file of a format that keeps its header and its voxels apart, if any."""
    kind = ending(path)
    if kind in (".hdr", ".img"):
        other = ".img" if kind == ".hdr" else ".hdr"
        return [path.with_suffix(other.upper() if path.suffix.isupper() else other)]
    if kind in (".nhdr", ".mhd", ".nrrd", ".mha"):
        with path.open("rb") as stream:
            found = _DATA_FILE.search(stream.read(_HEADER_BYTES if kind in (".nhdr", ".mhd") else 4096))
        if found and found[1].upper() != b"LOCAL":
            return [path.parent / os.fsdecode(found[1])]
    return []


@contextmanager
def plain_folder() -> Iterator[Path]:
    """A private scratch folder whose path ITK can open."""
    parent = tempfile.gettempdir()
    if _ASCII_ONLY and not parent.isascii():  # it lies under the user's name
        parent = os.path.join(os.environ["SYSTEMROOT"], "Temp")
    with tempfile.TemporaryDirectory(dir=parent, ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def itk_can_open(path: Path, kind: str) -> bool:
    """Whether ITK takes `path` as it is for a file of the ending `kind`."""
    text = str(path)
    return text.endswith(kind) and (text.isascii() or (not _ASCII_ONLY and text.isprintable()))


@contextmanager
def itk_reader(path: Path, kind: str | None = None) -> Iterator[Any]:
    """A SimpleITK reader that has read the header of `path`, taken as a file of the ending `kind`."""
    import SimpleITK as sitk

    reader = sitk.ImageFileReader()
    try:
        with _plain_name(path, ending(path) if kind is None else kind) as name:
            reader.SetFileName(str(name))
            reader.ReadImageInformation()
            yield reader
    except RuntimeError as error:
        reason = str(error).strip().splitlines()[-1].rpartition("ERROR: ")[2]
        reason = re.sub(r"^\w+\((0x)?[0-9A-Fa-f]+\): ", "", reason)
        raise unreadable(path, "its format is not known" if "Unable to determine" in reason else reason) from error


@contextmanager
def _plain_name(path: Path, kind: str) -> Iterator[Path]:
    if itk_can_open(path, kind):
        yield path
        return
    with plain_folder() as folder:
        alias = folder / f"image{kind if kind.isascii() else ''}"
        _link(path, alias)
        for other in companions(path):
            _link(other, alias.with_suffix(ending(other)) if kind in (".hdr", ".img") else folder / other.name)
        yield alias


def _link(path: Path, alias: Path) -> None:
    try:
        alias.symlink_to(path.resolve())
    except OSError:  # on Windows, links need a privilege
        shutil.copyfile(path, alias)

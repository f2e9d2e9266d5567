"""Picture files. ITK reads the ordinary ones, so that they need no other library; Pillow reads the rest."""

import os
import re
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import RadiomicsViTError
from ..optional import require
from .geometry import Geometry
from .image import sitk_array, sitk_geometry
from .itk_files import itk_reader, unreadable
from .orientation import Turn
from .pictures import colour_scan
from .scan import Scan

# TIFF and EXIF entries of one short, in either byte order: a palette (tag 262 is 3), which ITK widens to 16 bits;
# a rotation (274 is 2 to 8), which it mostly ignores; and grey with alpha (277 is 2), which it interleaves.
_MISREAD_BY_ITK = [
    re.compile(pattern % (tag, values))
    for tag, values in ((rb"\x06", rb"\x03"), (rb"\x12", rb"[\x02-\x08]"), (rb"\x15", rb"\x02"))
    for pattern in (rb"%b\x01\x03\0\x01\0\0\0%b\0", rb"\x01%b\0\x03\0\0\0\x01\0%b")
]
_STDERR_LOCK = threading.Lock()
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "GIF")
_EXIF_ORIENTATION = 274
_EXIF_TURNS = {
    2: Turn((0, 1, 2), (False, False, True)),
    3: Turn((0, 1, 2), (False, True, True)),
    4: Turn((0, 1, 2), (False, True, False)),
    5: Turn((0, 2, 1), (False, False, False)),
    6: Turn((0, 2, 1), (False, False, True)),
    7: Turn((0, 2, 1), (False, True, True)),
    8: Turn((0, 2, 1), (False, True, False)),
}


def open_picture(path: Path, *, as_mask: bool) -> Scan:
    """A picture, upright and in pixels: its dots per inch are meant for printing, and say nothing of the patient."""
    content, pixels, turn = path.read_bytes(), None, Turn()
    if _is_cut_short(content):
        raise unreadable(path, "it ends before its last pixel")
    if not any(pattern.search(content) for pattern in _MISREAD_BY_ITK):
        # If ITK refuses, Pillow may know the format, or else says what is wrong.
        with suppress(RadiomicsViTError), _without_profile_warning(content), itk_reader(path) as reader:
            shape = sitk_geometry(reader).shape
            pixels = sitk_array(reader.Execute()).reshape(*shape, -1)
    if pixels is None:
        pixels, turn = _read_with_pillow(path)
    geometry = Geometry(pixels.shape[:3], spacing_known=False, placed=False)
    return replace(colour_scan(str(path), pixels[None], geometry, as_mask=as_mask), upright=turn)


def _is_cut_short(content: bytes) -> bool:
    """Whether a JPEG or BMP file ends early. ITK would make up the missing pixels."""
    if content.startswith(b"\xff\xd8"):
        # The end-of-image marker must follow the last start-of-scan marker; a thumbnail has its own pair.
        return content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda")
    return content.startswith(b"BM") and int.from_bytes(content[2:6], "little") > len(content)


@contextmanager
def _without_profile_warning(content: bytes) -> Iterator[None]:
    """libpng prints a complaint about most colour profiles of grey pictures, though no profile is ever applied."""
    with ExitStack() as undo:
        if b"iCCP" in content[:4096]:
            undo.enter_context(_STDERR_LOCK)
            with suppress(OSError), open(os.devnull, "wb") as nowhere:  # a windowed program may have no stderr
                undo.callback(os.close, original := os.dup(2))
                undo.callback(os.dup2, original, 2)
                os.dup2(nowhere.fileno(), 2)
        yield


def _read_with_pillow(path: Path) -> tuple[Array, Turn]:
    """The (page, y, x, channel) pixels as they are shown, and the turn that made them so."""
    pillow, operations, sequence = (
        require(f"PIL.{name}", f"Reading {path}, which is damaged or an unusual picture,")
        for name in ("Image", "ImageOps", "ImageSequence")
    )
    try:
        with path.open("rb") as stream, pillow.open(stream, formats=_FORMATS) as picture:
            if picture.mode.startswith("RGB") and ";16" in str(picture.tile[0].args):  # Pillow would keep only 8
                raise ValueError("it has several channels of 16 bits")
            turn = _EXIF_TURNS.get(picture.getexif().get(_EXIF_ORIENTATION), Turn())
            Geometry((picture.n_frames if picture.format == "TIFF" else 1, *picture.size[::-1]))  # refuses a huge one
            pages = sequence.Iterator(picture) if picture.format == "TIFF" else [picture]
            return np.stack([_channels(operations.exif_transpose(page)) for page in pages]), turn
    except (RadiomicsViTError, MemoryError):
        raise
    except Exception as error:  # on a damaged file, Pillow can raise nearly anything
        unknown = isinstance(error, pillow.UnidentifiedImageError)
        raise unreadable(path, "its format is not known" if unknown else error) from error


def _channels(page: Any) -> Array:
    pixels = np.atleast_3d(page if page.mode[0] in "IF" else page.convert("RGBA"))
    return pixels.astype(pixels.dtype.newbyteorder("="))

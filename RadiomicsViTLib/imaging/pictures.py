"""Colour as grey values or as labels, and the checks that ITK's picture readers lack."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array
from .itk_files import ending, unreadable

PICTURE_ENDINGS = (".png", ".jpg", ".jpeg", ".tif", ".tiff", ".bmp")
_LUMINANCE = (299, 587, 114)  # thousandths of red, green and blue: ITU-R BT.601, as in JPEG and DICOM
# PhotometricInterpretation (tag 262), one short, of value 3; in either byte order.
_PALETTE_TAG = re.compile(rb"\x06\x01\x03\0\x01\0\0\0\x03\0|\x01\x06\0\x03\0\0\0\x01\0\x03")
_MAX_COLOURS = 16  # beyond this, the colours of a mask are soft edges or compression noise, not labels


def grey_values(colour: Array) -> tuple[Array, tuple[str, ...]]:
    """(..., 3 or 4) RGB or RGBA as one grey value for each pixel, with a note if the picture had true colour."""
    if _is_grey(colour):
        return colour[..., 0], ()
    thousandths = sum(colour[..., channel] * np.float64(weight) for channel, weight in enumerate(_LUMINANCE))
    return np.divide(thousandths, 1000), ("The image is in colour. Its luminance was used.",)


def label_values(colour: Array) -> Array:
    """(..., 3 or 4) RGB or RGBA as one label for each pixel. Black and transparent pixels are background.

    Grey keeps its value, and any other colour becomes the number 0xRRGGBB.
    """
    grey = _is_grey(colour)
    labels = colour[..., 0] if grey else colour[..., :3].max(axis=-1)
    if colour.dtype == np.uint8 and not grey:
        codes = colour[..., :3] @ np.array([1 << 16, 1 << 8, 1], dtype=np.int32)
        labels = codes if len(np.unique(codes[labels > 0])) <= _MAX_COLOURS else labels
    if colour.shape[-1] == 4 and (alpha := colour[..., 3]).min() != alpha.max():
        visible = np.where(alpha > 0, labels, 0)
        return visible if visible.any() and labels.min() != labels.max() else alpha
    return labels


def refuse_truncated(path: Path) -> None:
    """Raise for a JPEG or BMP file that was cut short. ITK would make up the missing pixels."""
    kind = ending(path)
    if kind in (".jpg", ".jpeg"):
        content = path.read_bytes()
        # The end-of-image marker must follow the last start-of-scan marker; a thumbnail has its own pair.
        if content.rfind(b"\xff\xd9") < content.rfind(b"\xff\xda"):
            raise unreadable(path, "it ends before its last pixel")
    elif kind == ".bmp":
        with path.open("rb") as stream:
            header = stream.read(6)
        if header[:2] == b"BM" and int.from_bytes(header[2:], "little") > path.stat().st_size:
            raise unreadable(path, "it ends before its last pixel")


def with_8_bit_palette(image: Any, path: Path) -> Any:
    """The SimpleITK `image` of the TIFF file `path`. TIFF widens a palette to 16 bits; this narrows it again."""
    import SimpleITK as sitk

    array = sitk.GetArrayViewFromImage(image)
    if array.dtype != np.uint16 or not _PALETTE_TAG.search(path.read_bytes()):
        return image
    return sitk.GetImageFromArray((array >> 8).astype(np.uint8), isVector=image.GetNumberOfComponentsPerPixel() > 1)


def _is_grey(colour: Array) -> bool:
    return np.array_equal(colour[..., 0], colour[..., 1]) and np.array_equal(colour[..., 0], colour[..., 2])

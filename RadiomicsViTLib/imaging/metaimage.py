"""MHA and MHD files. ITK crashes on some damaged headers, and makes up the voxels of a damaged compressed file."""

import math
import re
import zlib
from pathlib import Path
from typing import Any

import numpy as np

from .image import sitk_dtype, sitk_geometry
from .itk_files import companions, itk_errors, itk_reader, unreadable

_LAST_FIELD = re.compile(rb"^ElementDataFile *=.*\n?", re.MULTILINE)
_FIELD = re.compile(rb"^[ \t]*(\w+)[ \t]*[=:][ \t]*(\S*)", re.MULTILINE)


def read_metaimage(path: Path) -> Any:
    """The file as a SimpleITK image."""
    import SimpleITK as sitk

    fields, header_bytes = _header(path)
    with itk_reader(path) as reader:
        if 0 in sitk_geometry(reader).shape:  # it also refuses a huge image before anything is allocated
            raise unreadable(path, "its header states no voxels")
        if not _is_true(fields, b"CompressedData"):
            return reader.Execute()
    big_endian = _is_true(fields, b"BinaryDataByteOrderMSB") or _is_true(fields, b"ElementByteOrderMSB")
    dtype, channels = sitk_dtype(reader), reader.GetNumberOfComponents()
    shape = (*reversed(reader.GetSize()), *[channels] * (channels > 1))
    packed = other[0].read_bytes() if (other := companions(path)) else path.read_bytes()[header_bytes:]
    voxels = np.frombuffer(_inflated(path, packed, math.prod(shape) * dtype.itemsize), dtype).reshape(shape)
    with itk_errors(path):
        image = sitk.GetImageFromArray(voxels.byteswap() if big_endian else voxels, isVector=channels > 1)
        image.SetSpacing(reader.GetSpacing())
        image.SetOrigin(reader.GetOrigin())
        image.SetDirection(reader.GetDirection())
    return image


def _header(path: Path) -> tuple[dict[bytes, bytes], int]:
    """The fields and the length of a header that is safe to give to ITK."""
    with path.open("rb") as stream:
        start = stream.read(1 << 20)
    length = last.end() if (last := _LAST_FIELD.search(start)) else 0
    fields = dict(_FIELD.findall(start[:length]))
    if fields.get(b"NDims") not in (b"2", b"3", b"4", b"5"):
        raise unreadable(path, "it has no MetaImage header of 2 to 5 dimensions")
    return fields, length


def _is_true(fields: dict[bytes, bytes], name: bytes) -> bool:
    return fields.get(name, b"")[:1] in (b"T", b"t", b"1")


def _inflated(path: Path, packed: bytes, size: int) -> bytes:
    inflater = zlib.decompressobj(zlib.MAX_WBITS + 32)  # with a zlib or a gzip header, as ITK takes either
    try:
        content = inflater.decompress(packed, size + 1)
    except (zlib.error, OverflowError) as error:
        raise unreadable(path, f"it is damaged ({error})") from error
    if len(content) != size or not inflater.eof:
        raise unreadable(path, "it does not hold the voxels that its header states")
    return content

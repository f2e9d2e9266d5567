"""The segments of a DICOM SEG or RTSTRUCT, each placed by its own positions."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from ..arrays import Array, Floats
from ..errors import RadiomicsViTError
from .contours import fill_contours, planes_grid
from .dicom_files import dataset_errors, dicom_kind, frame_geometry, frame_item, read_dataset
from .geometry import Geometry, bounding_box, box_shape, box_start, shift_box
from .image import Image
from .itk_files import folder_files, split_series, unreadable
from .scan import Scan, listing, paste
from .segments import Segment


def read_dicom_segments(path: Path, image: Scan) -> list[Segment] | None:
    """The segments of the SEG or RTSTRUCT that is `path`, or is in the folder `path`. None if there is none."""
    if split_series(path)[1]:
        return None
    files = [file for file in (folder_files(path) if path.is_dir() else [path]) if dicom_kind(file) == "mask"]
    if not files:
        return None
    if len(files) > 1:
        names = listing(list(map(str, files)))
        raise RadiomicsViTError(f"{path} holds {len(files)} segmentations: {names}. Give one of those files.")
    dataset = read_dataset(files[0], "Reading a DICOM SEG or RTSTRUCT")
    with dataset_errors(files[0]):
        _refuse_truncated(files[0], dataset)
        series, frames_of_reference = referenced_uids(dataset)
        uids = series | frames_of_reference
        if image.uids and uids and not image.uids & uids:
            raise RadiomicsViTError(
                f"{files[0]} was drawn on another scan than {image.name}: their series and frames of reference "
                "differ. Give the series that it was drawn on, or register the two and export the mask again."
            )
        elsewhere = not image.uids & series
        if "StructureSetROISequence" in dataset:
            found = _structures(dataset, image.geometry, foreign=elsewhere if image.uids and series else None)
        else:
            found = _seg(dataset, image.geometry, foreign=elsewhere)

    def guarded(outline: Callable[[], Image | None]) -> Image | None:
        with dataset_errors(files[0]):
            return outline()

    return [replace(segment, outline=partial(guarded, segment.outline)) for segment in found]


def referenced_uids(dataset: Any) -> tuple[set[str], set[str]]:
    """The UIDs of the series that a SEG or RTSTRUCT was drawn on, and of their frame of reference."""
    references = dataset.get("ReferencedFrameOfReferenceSequence", ())
    studies = [study for reference in references for study in reference.get("RTReferencedStudySequence", ())]
    series = [each for study in studies for each in study.get("RTReferencedSeriesSequence", ())]
    series += dataset.get("ReferencedSeriesSequence", ())
    return (
        {str(uid) for item in series if (uid := item.get("SeriesInstanceUID"))},
        {str(uid) for item in (dataset, *references) if (uid := item.get("FrameOfReferenceUID"))},
    )


def _refuse_truncated(path: Path, dataset: Any) -> None:
    """pydicom gives as much of a file as there is, which would be a lesion without its last contours."""
    last = dataset.get_item(max(dataset.keys()))
    if getattr(last, "length", 0xFFFFFFFF) != 0xFFFFFFFF and len(last.value or b"") < last.length:
        raise unreadable(path, "it ends too early")


def _structures(dataset: Any, grid: Geometry, *, foreign: bool | None) -> list[Segment]:
    if not grid.placed:
        raise RadiomicsViTError("An RTSTRUCT needs an image with a position. Give its DICOM series or a volume file.")
    names = {int(roi.ROINumber): str(roi.get("ROIName") or roi.ROINumber) for roi in dataset.StructureSetROISequence}

    def outline(contours: list[Any]) -> Image | None:
        return fill_contours(list(map(_points, contours)), grid, foreign=foreign)

    closed = defaultdict(list)
    for roi in dataset.ROIContourSequence:
        for contour in roi.get("ContourSequence", ()):
            if contour.ContourGeometricType in ("CLOSED_PLANAR", "CLOSEDPLANAR_XOR"):
                closed[int(roi.ReferencedROINumber)].append(contour)
    return [Segment(name, number, partial(outline, closed[number])) for number, name in names.items()]


def _points(contour: Any) -> Floats:
    """(n, 3) in mm. The stored text is split here, since pydicom makes an object of each of a million numbers."""
    stored = contour.get_item("ContourData").value
    numbers = stored.rstrip(b" \0").split(b"\\") if isinstance(stored, bytes) else stored
    return np.array(numbers, dtype=np.float64).reshape(-1, 3)


def _seg(dataset: Any, image: Geometry, *, foreign: bool) -> list[Segment]:
    frames = range(len(dataset.PerFrameFunctionalGroupsSequence))
    grid, planes = _frame_planes(dataset, image, foreign=foreign)
    kind, frames_of = dataset.SegmentationType, defaultdict(list)
    for frame in frames if kind != "LABELMAP" else ():
        frames_of[frame_item(dataset, frame, "SegmentIdentificationSequence").ReferencedSegmentNumber].append(frame)
    threshold = dataset.MaximumFractionalValue / 2 if kind == "FRACTIONAL" else 0
    notes = ("The segmentation is fractional. The region is where it is over one half.",) * (kind == "FRACTIONAL")

    def outline(number: int) -> Image | None:
        pieces = []
        for frame in frames if kind == "LABELMAP" else frames_of[number]:
            pixels = _frame_pixels(dataset, frame)[None]
            inside = pixels == number if kind == "LABELMAP" else pixels > threshold
            if box := bounding_box(inside):
                pieces.append((shift_box(box, (planes[frame], 0, 0)), inside[box].copy()))
        if not pieces:
            return None
        box, inside = paste(pieces)
        return Image(inside, replace(grid, shape=box_shape(box), origin=grid.position(box_start(box))), notes)

    background = dataset.get("PixelPaddingValue", 0)
    return [
        Segment(str(item.get("SegmentLabel") or number), number, partial(outline, number))
        for item in dataset.SegmentSequence
        if (number := int(item.SegmentNumber)) != background
    ]


def _frame_planes(dataset: Any, image: Geometry, *, foreign: bool) -> tuple[Geometry, list[int]]:
    """A grid that holds all the frames of a SEG, and the slice of it that each frame is."""
    found = [frame_geometry(dataset, frame) for frame in range(len(dataset.PerFrameFunctionalGroupsSequence))]
    grids = [grid for grid in found if grid]
    if len(grids) < len(found):
        if image.shape != (1, dataset.Rows, dataset.Columns):
            raise RadiomicsViTError(
                f"The SEG has no positions, so it must be of one image of {dataset.Columns} x {dataset.Rows} pixels. "
                f"The image has {image.size_text}."
            )
        return image, [0] * len(found)
    origins: Floats = np.array([grid.origin for grid in grids])
    return planes_grid(grids[0], origins, image, foreign=foreign)


def _frame_pixels(dataset: Any, frame: int) -> Array:
    size = dataset.Rows * dataset.Columns
    if dataset.BitsAllocated != 1 or dataset["PixelData"].is_undefined_length:
        return dataset.pixel_array.reshape(-1, dataset.Rows, dataset.Columns)[frame]
    # Unpacked all at once, the frames of a whole-body segmentation take gigabytes. A frame may start inside a byte.
    byte, bit = divmod(frame * size, 8)
    packed = np.frombuffer(dataset.PixelData, np.uint8, count=(bit + size + 7) // 8, offset=byte)
    return np.unpackbits(packed, bitorder="little")[bit : bit + size].reshape(dataset.Rows, dataset.Columns)

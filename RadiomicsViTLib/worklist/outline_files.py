"""A case's image and outlines as a viewer needs them, and outlines back to a file that means the same."""

import itertools
import os
import re
import shutil
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..arrays import Array, Bools
from ..cohort.case import Case
from ..errors import RadiomicsViTError
from ..files import atomic_path
from ..imaging.aligning import align
from ..imaging.geometry import Box, Geometry
from ..imaging.image import Image
from ..imaging.itk_files import plain_folder
from ..imaging.masks import read_mask
from ..imaging.orientation import Turn
from ..imaging.reading import open_scan, spacing_at, with_spacing
from ..imaging.regions import load_lesions
from ..imaging.scan import Frame, Scan
from ..imaging.segments import Label, Segment, choose_segments

LESION = "Lesion"
"""The name of a new outline. It is saved as a plain mask, which every program reads."""
_NAME_LENGTH = 80
_WHITE = 255


@dataclass(frozen=True, eq=False)
class SavedSegment:
    """One segment: the voxels `inside` the `box` of its image. `value` is its label, which a manifest may choose."""

    name: str
    value: int
    box: Box
    inside: Bools

    def is_same(self, other: "SavedSegment") -> bool:
        return (self.name, self.box) == (other.name, other.box) and np.array_equal(self.inside, other.inside)


@dataclass(frozen=True, eq=False)
class OpenImage:
    """One row of a manifest, read.

    Attributes:
        image: whole and as it is stored, with the manifest's pixel size. Of a series, it is the one `frame`.
        grid: of `image` as its files state it, which is where a mask must lie.
        outlines: those that the row's label chooses.
        others: the rest of a labelmap, which a corrected copy keeps.
        mask_problem: why the row's mask could not be read, if it has one and it could not.
    """

    case: Case
    scan: Scan
    image: Image
    grid: Geometry
    frame: Frame
    outlines: list[SavedSegment]
    others: list[SavedSegment]
    mask_problem: str = ""

    @property
    def new_segment_names(self) -> list[str]:
        """What the segments of a new outline must be called, for the row's label to choose them."""
        if self.case.label is None or str(self.case.label).casefold() == "all":
            return [LESION]
        labels = self.case.label if isinstance(self.case.label, list | tuple) else str(self.case.label).split(",")
        return [str(label).strip() for label in labels]


def open_image(case: Case, *, has_mask: bool, frame: Frame = None) -> OpenImage:
    """Read a row. `frame` is for a series whose row names none. A mask that cannot be read leaves the image bare."""
    frame = frame if case.frame is None else case.frame
    scan = open_scan(case.image, frame=frame, suv=case.suv)
    frame = frame if len(scan.frames) > 1 or case.frame is not None else None
    image, problem = None, ""
    outlines: list[SavedSegment] = []
    others: list[SavedSegment] = []
    if has_mask:
        try:
            image, frame, outlines, others = _with_mask(scan, case.mask, case.label, frame)
        except RadiomicsViTError as error:
            problem = error.cause
    image = image or scan.read(frame=frame)
    if case.label is None and [outline.name for outline in outlines] == [str(_plain_value(scan, image.geometry))]:
        outlines = [replace(outlines[0], name=LESION)]  # as it was called before it was saved
    spacing = case.spacing or (spacing_at(scan, outlines[0].box, None) if outlines else None)
    return OpenImage(case, scan, with_spacing(image, spacing), image.geometry, frame, outlines, others, problem)


def write_outlines(opened: OpenImage, outlines: Sequence[SavedSegment], folder: Path, name: str) -> Path:
    """Write a new file, never in place of another, and check that the row will be measured inside just `outlines`.

    A picture gets a PNG, a scan a labelmap in NRRD, and segments with names of their own a Slicer segmentation.
    """
    kept = [*opened.others, *outlines]
    names = [outline.name for outline in kept]
    is_plain = names == [LESION] or all(name.isdecimal() and int(name) > 0 for name in names)
    with plain_folder() as scratch:
        write = _write_labelmap if is_plain else _write_segmentation
        draft = write(opened, kept, scratch)
        _check_reads_back(opened, outlines, draft)
        path = _unused_path(folder, name, "".join(draft.suffixes))
        with atomic_path(path) as target, target.open("r+b") as stream, draft.open("rb") as content:
            shutil.copyfileobj(content, stream)
            stream.flush()
            os.fsync(stream.fileno())
    return path


def _with_mask(
    scan: Scan, path: Path, label: Label, frame: Frame
) -> tuple[Image, Frame, list[SavedSegment], list[SavedSegment]]:
    mask = read_mask(path, scan) if not scan.stretches else None
    if mask is None:  # only the loader finds the even part of a series that holds the lesion
        lesions = load_lesions(scan, path, label=label, frame=frame, plane="stored")
        return (
            lesions[0].image,
            frame,
            [SavedSegment(lesion.name, 1, lesion.box, lesion.mask) for lesion in lesions],
            [],
        )
    chosen = mask.segments if label is None or not mask.segments else choose_segments(mask.segments, label, mask.name)
    if mask.doubt and len(chosen) == len(mask.segments):
        raise mask.doubt
    if mask.by_frame and frame is None:
        frame = _only_outlined_frame(chosen, scan)
    lesions = load_lesions(scan, replace(mask, segments=chosen, doubt=None), frame=frame, plane="stored")
    outlines = [SavedSegment(lesion.name, _label_value(lesion.value), lesion.box, lesion.mask) for lesion in lesions]
    rest = [segment for segment in mask.segments if segment not in chosen and not (segment.named or mask.doubt)]
    others = load_lesions(scan, replace(mask, segments=rest), frame=frame, plane="stored") if rest else []
    return (
        lesions[0].image,
        frame,
        outlines,
        [SavedSegment(lesion.name, _label_value(lesion.value), lesion.box, lesion.mask) for lesion in others],
    )


def _only_outlined_frame(segments: Sequence[Segment], film: Scan) -> Frame:
    spans = [align(outline, film.stack, segment.name)[0][0] for segment in segments if (outline := segment.outline())]
    frames = {number for span in spans for number in range(span.start, span.stop)}
    return frames.pop() if len(frames) == 1 else None


def _label_value(value: float) -> int:
    return int(value) if value >= 1 and float(value).is_integer() else 1


def _plain_value(scan: Scan, grid: Geometry) -> int:
    """The label of a `LESION` in its file."""
    is_picture = grid.shape[0] == 1 and not grid.placed and scan.upright == Turn()
    return _WHITE if is_picture else 1


def _write_labelmap(opened: OpenImage, outlines: Sequence[SavedSegment], folder: Path) -> Path:
    import SimpleITK as sitk

    plain_value = _plain_value(opened.scan, opened.grid)
    values = [plain_value if outline.name == LESION else int(outline.name) for outline in outlines]
    labels = np.zeros(opened.grid.shape, np.min_scalar_type(max(values)))
    for outline, value in zip(outlines, values, strict=True):
        labels[outline.box][outline.inside] = value
    # A picture of a mask is read with doubts, about blended edges and about which side is the lesion.
    if values == [plain_value] == [_WHITE] and not labels[0, [0, 0, -1, -1], [0, -1, 0, -1]].any():
        sitk.WriteImage(sitk.GetImageFromArray(labels[0]), str(path := folder / "mask.png"))
    else:
        sitk.WriteImage(_as_stored(opened, labels).to_sitk(), str(path := folder / "mask.nrrd"), True, 1)
    return path


def _write_segmentation(opened: OpenImage, outlines: Sequence[SavedSegment], folder: Path) -> Path:
    """In Slicer's format: segments that overlap, or that share a label value, lie in separate layers."""
    import SimpleITK as sitk

    layers: list[Array] = []
    used: set[tuple[int, int]] = set()
    fields: dict[str, str] = {}
    dtype = np.min_scalar_type(max(outline.value for outline in outlines))
    for number, outline in enumerate(outlines):
        for place in itertools.count():
            if place == len(layers):
                layers.append(np.zeros(opened.grid.shape, dtype))
            if (place, outline.value) not in used and not layers[place][outline.box][outline.inside].any():
                break
        layers[place][outline.box][outline.inside] = outline.value
        used.add((place, outline.value))
        name = " ".join(outline.name.split())
        described = {"ID": f"Segment_{number + 1}", "Name": name, "Layer": place, "LabelValue": outline.value}
        fields |= {f"Segment{number}_{field}": str(value) for field, value in described.items()}
    images = [_as_stored(opened, layer).to_sitk() for layer in layers]
    segmentation = sitk.Compose(images) if len(images) > 1 else images[0]
    extent = " ".join(f"0 {size - 1}" for size in segmentation.GetSize())
    for field, text in (fields | {f"Segment{number}_Extent": extent for number in range(len(outlines))}).items():
        segmentation.SetMetaData(field, text)
    sitk.WriteImage(segmentation, str(path := folder / "mask.seg.nrrd"), True, 1)
    return path


def _as_stored(opened: OpenImage, labels: Array) -> Image:
    """A volume file lies on the stored pixels of a picture, before the turn that its EXIF tag asks for."""
    stored = opened.scan.upright.inverse().array(labels)
    return Image(stored, replace(opened.grid, shape=stored.shape))


def _check_reads_back(opened: OpenImage, outlines: Sequence[SavedSegment], path: Path) -> None:
    label = opened.case.label
    unchosen = [outline.name for outline in outlines if not _is_chosen(outline, outlines, label)]
    if unchosen:
        raise RadiomicsViTError(
            f"The manifest's label for this case is {label}, so the segment {unchosen[0]!r} would not be measured. "
            "Draw in the segments that the label names, or change the label."
        )
    segments = {segment.name: segment for segment in read_mask(path, opened.scan).segments}
    for outline in outlines if not opened.scan.stretches else ():
        segment = segments.get(outline.name) or next(iter(segments.values()), None)
        saved = segment and segment.outline()
        box, inside, _notes = align(saved, opened.grid, outline.name) if saved else ((), outline.inside[:0], ())
        if not outline.is_same(replace(outline, box=box, inside=inside)):
            raise RadiomicsViTError(
                f"The segment {outline.name!r} cannot be saved as it is drawn. If it overlaps another that is named by "
                "a number, erase the overlap, or give the segments names."
            )


def _is_chosen(outline: SavedSegment, outlines: Sequence[SavedSegment], label: Label) -> bool:
    if label is None:
        return True
    segments = [Segment(other.name, other.value, lambda: None) for other in outlines]
    return outline.name in [segment.name for segment in choose_segments(segments, label, "The outline")]


def _unused_path(folder: Path, name: str, ending: str) -> Path:
    """A name that every system allows. An earlier outline stays, so that an earlier study can still be run again."""
    stem = re.sub(r"[^\w-]+", "_", name).strip("_-")[-_NAME_LENGTH:]
    numbered = (folder / f"{stem}{f'-{number}' if number > 1 else ''}{ending}" for number in itertools.count(1))
    return next(path for path in numbered if not os.path.lexists(path))

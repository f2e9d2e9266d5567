"""Pairing images with masks by their names, as BraTS, nnU-Net and most people name them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from ..errors import RadiomicsViTError
from ..imaging.itk_files import ending
from ..records import read_settings_file

_EDGE = "_-. "
_MASK_WORD = r"(?:masks?|seg|segs|segm|segmentations?|labels?|labelmap|roi|gt|gtv)"
_START = r"(?:^|[_\-. ])"
_MASK_NAME = re.compile(rf"(.*?)(?:{_START}(?:tumou?r|lesion))?{_START}{_MASK_WORD}(?:{_START}.*|\d*)", re.IGNORECASE)
_MASK_FIRST = re.compile(rf"{_MASK_WORD}[_\-. ]?(\d.*|(?<=[_\-. ]).+)", re.IGNORECASE)  # mask_12 goes with image_12
_SLICER_MASK = re.compile(r"()Segmentation(?:_\d+)?(?:-.+)?(?:\.seg|-label)")  # as Slicer names what it saves
_NAMED_AFTER_LESION = re.compile(r"(.+)[_\-. ](?:tumou?r|lesion)", re.IGNORECASE)  # a mask, if X lies beside it
_VISIT = re.compile(r"(BraTS-[A-Z]+-\d{5})-\d{3}|(UPENN-GBM-\d{5})_\d\d|(sub-[A-Za-z0-9]+)_ses-.+")
_MAMMOGRAM = re.compile(r"(.+?)(?:[_\-. ](L|R|left|right))?[_\-. ]((?:[CD]M[_\-. ])?(?:CC|MLO))", re.IGNORECASE)
_MRI = r"t[12]w?(?:[_\-]?(?:c|ce|gd))?"
_SEQUENCE = re.compile(rf"{_MRI}|\D+", re.IGNORECASE)  # a name that is no patient's
# P1/P1_T2 is a sequence of patient P1. Any other word, as in P1/P1_left, may be another lesion, and is kept apart.
_PART_OF_PATIENT = re.compile(rf"(.*\d.*)/\1[_\-. ](?:({_MRI}|flair|adc|dwi|ct|pet)|(\D+))", re.IGNORECASE)
_IMAGE_FIRST = re.compile(r"^(?:image|img|volume|scan)[_\-. ]?(?=\d)", re.IGNORECASE)
_MASK_FOLDER = re.compile(rf"(?:images_)?{_MASK_WORD}(Tr|Ts)?", re.IGNORECASE)
_IMAGE_FOLDER = re.compile(r"(?:images?|imgs?|imaging|scans?|volumes?|dicom)(?:_structural)?(Tr|Ts)?", re.IGNORECASE)


@dataclass(frozen=True, kw_only=True)
class Pair:
    """A row of a draft. `alias` is another id under which the user's own table may know the patient."""

    patient_id: str
    image: Path
    mask: Path | None = None
    lesion_id: str = ""
    view: str = ""
    alias: str = ""


def pair_by_name(root: Path, files: Sequence[Path]) -> tuple[list[Pair], list[Path]]:
    """A pair for each image among `files` and each of its masks, or none; and the masks that have no image."""
    masks: dict[tuple[tuple[str, ...], str], list[Path]] = defaultdict(list)
    images, stems = [], {file.parent / _stem(file) for file in files}
    for file in files:
        stem = _stem(file)
        named = _SLICER_MASK.fullmatch(stem) or _MASK_FIRST.fullmatch(stem) or _MASK_NAME.fullmatch(stem)
        if not named and (beside := _NAMED_AFTER_LESION.fullmatch(stem)) and file.parent / beside[1] in stems:
            named = beside
        if file.parent.name in ("imagesTr", "imagesTs"):  # whatever nnU-Net's cases are called, such as liver_seg_1
            images.append(file)
        elif named or any(map(_MASK_FOLDER.fullmatch, file.relative_to(root).parts[:-1][-2:])):
            own = named[1] if named and file.parent.name not in ("labelsTr", "labelsTs") else stem
            masks[_home(root, file), own].append(file)
        elif not file.name.endswith("-Scene.png"):  # the screenshot that Slicer saves with a scene
            images.append(file)
    pairs, used = [], set()
    for image in images:
        home, stem = _home(root, image), _stem(image)
        # The longest start of the name, cut between words, that a mask here or one folder up answers to.
        starts = [stem, *(stem[:cut] for cut in reversed(range(len(stem))) if stem[cut] in _EDGE)]
        starts.insert(1, _IMAGE_FIRST.sub("", stem))
        places = [(folder, start) for start in starts for folder in (home, home[:-1])] + [(home, "")]
        place = next((place for place in places if place in masks), None)
        if place is None:
            pairs.append(Pair(patient_id="/".join((*home, stem)), image=image))
            continue
        used.add(place)
        folder, start = place
        view = stem.partition(start)[2].strip(_EDGE) if start else stem
        view = "" if _IMAGE_FOLDER.fullmatch(view) else _channel_name(image, view)
        for mask in masks[place]:
            lesion = _stem(mask) if len(masks[place]) > 1 else ""
            patient = start or (folder[-1] if folder else root.name)
            pairs.append(Pair(patient_id=patient, image=image, mask=mask, lesion_id=lesion, view=view))
    return _distinct_patients(root, pairs), [mask for place in masks if place not in used for mask in masks[place]]


def _stem(path: Path) -> str:
    return path.name if path.is_dir() else path.name[: len(path.name) - len(ending(path))]


def _home(root: Path, file: Path) -> tuple[str, ...]:
    """The folders above `file`, without those that only say whether it is an image or a mask."""
    parts = file.relative_to(root).parts[:-1]
    kinds = (_MASK_FOLDER.fullmatch(part) or _IMAGE_FOLDER.fullmatch(part) for part in parts)
    return tuple(filter(None, (kind[1] if kind else part for part, kind in zip(parts, kinds, strict=True))))


def _channel_name(image: Path, view: str) -> str:
    """nnU-Net numbers its channels, 0000 and up, and names them in dataset.json."""
    if not re.fullmatch(r"\d{4}", view):
        return view
    try:
        dataset = read_settings_file(image.parent.parent / "dataset.json")
        return str((dataset.get("channel_names") or dataset["modality"])[str(int(view))])
    except (RadiomicsViTError, LookupError, TypeError):
        return view


def _distinct_patients(root: Path, pairs: list[Pair]) -> list[Pair]:
    """The same name in two folders is two patients. The time points or mammograms of one patient are one."""
    homes, visits = defaultdict(set), defaultdict(set)
    for pair in pairs:
        homes[pair.patient_id].add(_home(root, pair.mask or pair.image))
        visits[_without_visit(pair.patient_id)].add(pair.patient_id)

    def renamed(pair: Pair) -> Pair:
        if len(homes[pair.patient_id]) > 1:
            home = [part for part in _home(root, pair.image) if part != pair.patient_id]
            if home and _SEQUENCE.fullmatch(pair.patient_id):  # such as T2 or left: the folder is the patient
                return replace(pair, patient_id="/".join(home), view=f"{pair.patient_id} {pair.view}".strip())
            return replace(pair, patient_id="/".join([*home, pair.patient_id]))
        if len(visits[patient := _without_visit(pair.patient_id)]) > 1:
            return replace(pair, patient_id=patient, lesion_id=pair.lesion_id or pair.patient_id)
        if mammogram := _MAMMOGRAM.fullmatch(pair.patient_id):
            patient, side, view = mammogram.groups("")
            lesion, view = f"{side} {pair.lesion_id}".strip(), f"{view} {pair.view}".strip()
            return replace(pair, patient_id=patient, lesion_id=lesion, view=view)
        if part := _PART_OF_PATIENT.fullmatch(f"{pair.image.parent.name}/{pair.patient_id}"):
            patient, sequence, lesion = part.groups("")
            lesion, view = f"{lesion} {pair.lesion_id}".strip(), f"{sequence} {pair.view}".strip()
            return replace(pair, patient_id=patient, lesion_id=lesion, view=view)
        return pair

    return list(map(renamed, pairs))


def _without_visit(name: str) -> str:
    return visit[visit.lastindex or 0] if (visit := _VISIT.fullmatch(name)) else name

"""A manifest as a list of cases, each of which is to do, done or excluded."""

import os
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ..cohort.case import Case
from ..cohort.left_out import EXCLUSION_REASONS, NOTE_COLUMN, REASON_COLUMN, STATUS_COLUMN, Status
from ..cohort.manifest import Manifest, read_manifest
from ..data.clinical import clinical_rows, lesion_clinical
from ..errors import RadiomicsViTError
from ..files import PathLike
from ..imaging.scan import Frame
from ..prediction.columns import ClinicalInput
from ..records import unknown_name
from ..tables.names import column_key
from .manifest_cells import change_cells, check_editable
from .outline_files import OpenImage, SavedSegment, open_image, write_outlines

FIRST_READER, SECOND_READER = "mask", "mask_2"
"""The columns that the readers' outlines go into."""
OUTLINES_FOLDER = "outlines"
METHOD_COLUMN = "outlined_by"


@dataclass(frozen=True, kw_only=True)
class Entry:
    """One lesion, with a row of the manifest for each of its images.

    Attributes:
        positions: of those rows in the manifest's table.
        reason, note: why it is excluded, if it is.
    """

    patient: str
    lesion: str
    positions: tuple[int, ...]
    status: Status
    reason: str = ""
    note: str = ""

    @property
    def key(self) -> tuple[str, str]:
        return self.patient, self.lesion

    @property
    def title(self) -> str:
        return " ".join(filter(None, self.key))


@dataclass(frozen=True, eq=False)
class Drawing:
    """What a reader has drawn on an image. `method` is how it was begun, such as "box"; empty if by hand."""

    outlines: Sequence[SavedSegment]
    method: str = ""


class Worklist:
    """The cases of a manifest, for one reader. The manifest is the only record, so work can resume at any time.

    Every change starts from the manifest as it is then, and so keeps what others have written meanwhile.

    Args:
        mask_column: where this reader's outlines go. Another than `mask` is a further reader's, who sees no others.
        reading: as for `read_manifest`.
    """

    def __init__(self, path: PathLike, *, mask_column: str = FIRST_READER, **reading: Any) -> None:
        self.path, self.mask_column, self._reading = Path(path).absolute(), mask_column.strip(), reading
        self.is_first_reader = column_key(self.mask_column) == FIRST_READER
        if not self.is_first_reader and not column_key(self.mask_column).startswith(FIRST_READER):
            self._refuse_unless_masks()
        self._content: bytes | None = None
        self.refresh()

    def refresh(self) -> None:
        """Read the manifest again, if it has changed."""
        content = None
        with suppress(OSError):  # reading it as a manifest says what is wrong
            content = self.path.read_bytes()
        if content is None or content != self._content:
            self._read()
            self._content = content

    def _read(self) -> None:
        self.manifest = read_manifest(self.path, mask_column=self.mask_column, need_masks=False, **self._reading)
        positions = defaultdict(list)
        for position, case in enumerate(self.manifest.cases):
            positions[case.patient_id or f"Row {case.row}", case.lesion_id].append(position)
        self._masks = self.cells(self.mask_column)
        statuses = self._statuses()
        reasons, notes = self.cells(REASON_COLUMN), self.cells(NOTE_COLUMN)
        self.entries: list[Entry] = []
        for (patient, lesion), rows in positions.items():
            active = [row for row in rows if statuses[row] != Status.EXCLUDED]
            if active:
                status = Status.DONE if all(statuses[row] == Status.DONE for row in active) else Status.TO_DO
                self.entries.append(Entry(patient=patient, lesion=lesion, positions=tuple(active), status=status))
            else:
                why = {"reason": reasons[rows[0]], "note": notes[rows[0]]}
                entry = Entry(patient=patient, lesion=lesion, positions=tuple(rows), status=Status.EXCLUDED, **why)
                self.entries.append(entry)

    def cells(self, column: str) -> list[str]:
        """A column of the manifest. All is empty if it has none of that name."""
        stated = self.manifest.table.find(column)
        return stated.ids.tolist() if stated else [""] * len(self.manifest.table)

    def find(self, patient: str, lesion: str = "") -> Entry:
        """The case of a patient. Where they have several lesions, that is the first unless `lesion` names one."""
        for entry in self.entries:
            if entry.patient == patient and lesion in ("", entry.lesion):
                return entry
        raise unknown_name("case", f"{patient} {lesion}".strip(), [entry.title for entry in self.entries[:20]])

    def check_editable(self) -> None:
        """Raise if an outline could not be saved now: the disk is full, say, or the manifest is open in Excel."""
        check_editable(self.path)

    def clinical_values(
        self, entry: Entry, inputs: Sequence[ClinicalInput], joined: Manifest | None = None
    ) -> dict[str, float | str]:
        """The case's values of a model's `inputs`. `joined` is the manifest with a sheet's columns added."""
        rows = (joined or self.manifest).table.take(entry.positions)
        return dict(lesion_clinical(clinical_rows(rows, inputs), range(len(rows))))

    def open(self, entry: Entry, frame_of: Callable[[str], Frame] = lambda _view: None) -> list[list[OpenImage]]:
        """Read a case's images. Those in one list share an outline, which is that of the first.

        Images share one if their rows name the same mask, or if they have none yet and are scans on one grid.

        Args:
            frame_of: gives the frame to show of a view's series, where its row names none.
        """
        first_masks = self.cells(FIRST_READER)
        groups: dict[object, list[OpenImage]] = {}
        for position in entry.positions:
            case = self.manifest.cases[position]
            mask = self._masks[position] or first_masks[position]
            key: object = (mask, str(case.label))
            has_mask = bool(self._masks[position]) and key not in groups
            opened = open_image(case, has_mask=has_mask, frame=frame_of(case.view))
            if not mask:
                place = np.round(opened.grid.affine, 2) + 0.0  # adding zero clears the sign of -0.0
                key = position if opened.grid.is_2d else (opened.grid.shape, place.tobytes(), str(case.label))
            groups.setdefault(key, []).append(opened)
        return list(groups.values())

    def save(
        self, groups: Sequence[Sequence[OpenImage]], drawings: Sequence[Drawing | None], *, finished: bool = True
    ) -> None:
        """Save what was drawn on the `groups` that `open` gave: each changed outline as a new file, then the cells.

        Args:
            drawings: one for each group; None where the outline is as the manifest has it.
            finished: an image with an outline is now done. Otherwise a changed one is still to do.

        Raises:
            RadiomicsViTError: if that cannot be done. The manifest is then as it was.
        """
        self.refresh()
        statuses, changes, written = self._statuses(), defaultdict[int, dict[str, str]](dict), []
        for images, drawing in zip(groups, drawings, strict=True):
            positions = [self._position_of(opened.case) for opened in images]
            mask = self._masks[positions[0]]
            if drawing is not None:
                self.check_editable()
                mask = self._write(images, drawing.outlines) if drawing.outlines else ""
                written += [self.path.parent / mask] if mask else []
            for opened, position in zip(images, positions, strict=True):
                if drawing is not None:
                    changes[position] |= self._outline_cells(opened, position, mask, drawing.method)
                status = (
                    Status.DONE if mask and finished and not (drawing is None and opened.mask_problem) else Status.TO_DO
                )
                is_news = drawing is not None or (status == Status.DONE and statuses[position] == Status.TO_DO)
                if is_news and statuses[position] != Status.EXCLUDED:
                    changes[position][self._status_column()] = status
        try:
            self._change(changes)
        except RadiomicsViTError:
            for file in written:
                file.unlink(missing_ok=True)
            raise

    def rescue(self, groups: Sequence[Sequence[OpenImage]], drawings: Sequence[Drawing | None]) -> list[Path]:
        """Write the changed outlines alone, where `save` has failed and they are about to be lost. Gives the files."""
        changed = [(images, drawing) for images, drawing in zip(groups, drawings, strict=True) if drawing]
        return [
            self.path.parent / self._write(images, drawing.outlines) for images, drawing in changed if drawing.outlines
        ]

    def set_status(self, entry: Entry, status: Status, *, reason: str = "", note: str = "") -> None:
        """Mark a case. An exclusion needs one of `EXCLUSION_REASONS`; the free `note` never reaches a report."""
        self.refresh()
        entry = self.find(*entry.key)
        if Status.EXCLUDED in (status, entry.status) and not self.is_first_reader:
            raise RadiomicsViTError("Only the first reader can exclude a case from the study, or take it back.")
        if status == Status.EXCLUDED and reason not in EXCLUSION_REASONS:
            raise unknown_name("reason", reason, EXCLUSION_REASONS)
        if status == Status.DONE and not all(self._masks[position] for position in entry.positions):
            raise RadiomicsViTError(f"{entry.title} is not done before each of its images has an outline.")
        cells = {self._status_column(): str(status)}
        for column, text in ((REASON_COLUMN, reason), (NOTE_COLUMN, " ".join(note.split()))):
            if self.is_first_reader and (text or self.manifest.table.find(column)):
                cells[column] = text
        self._change(dict.fromkeys(entry.positions, cells))

    def _refuse_unless_masks(self) -> None:
        """A reader's column must not be one that holds something else, such as the images or the outcome."""
        manifest = read_manifest(self.path, mask_column=self.mask_column, need_masks=False, **self._reading)
        column = manifest.table.find(self.mask_column)
        cases = [case for case, cell in zip(manifest.cases, column.ids if column else (), strict=False) if cell]
        holds_masks = any(os.path.exists(case.mask) and case.mask != case.image for case in cases)
        if not self.mask_column or (cases and not holds_masks):
            raise RadiomicsViTError(
                f"The column {self.mask_column!r} of {self.path.name} does not hold masks. Name a new column, such as "
                f"{SECOND_READER}.",
                setting="mask_column",
            )

    def _status_column(self) -> str:
        column = f"{self.mask_column}_status"
        return STATUS_COLUMN if self.is_first_reader and not self.manifest.table.find(column) else column

    def _statuses(self) -> list[Status]:
        statuses = []
        for stated, of_row, mask in zip(
            self.cells(self._status_column()), self.cells(STATUS_COLUMN), self._masks, strict=True
        ):
            if Status.EXCLUDED in (stated.casefold(), of_row.casefold()):
                statuses.append(Status.EXCLUDED)
            else:
                statuses.append(Status.DONE if mask and stated.casefold() in ("", Status.DONE) else Status.TO_DO)
        return statuses

    def _position_of(self, case: Case) -> int:
        """Where a row is now. Someone may have sorted the manifest, or added rows, since it was opened."""

        def identity(row: Case) -> tuple[object, ...]:
            lesion = row.lesion_id if self.manifest.patient_column else ""  # else it is named after the mask
            return row.patient_id, lesion, row.view, row.image, row.label

        rows = {
            row.row: position for position, row in enumerate(self.manifest.cases) if identity(row) == identity(case)
        }
        if case.row in rows:
            return rows[case.row]
        if len(rows) != 1:
            raise RadiomicsViTError(
                f"{self.path.name} has been changed, and no longer has just one row for {case.title}."
            )
        return rows.popitem()[1]

    def _write(self, images: Sequence[OpenImage], outlines: Sequence[SavedSegment]) -> str:
        case = images[0].case
        view = case.view if len(images) == 1 else ""
        name = "_".join(filter(None, (case.patient_id, case.lesion_id, view, self.mask_column)))
        file = write_outlines(images[0], outlines, self.path.parent / OUTLINES_FOLDER, name)
        return f"{OUTLINES_FOLDER}/{file.name}"

    def _outline_cells(self, opened: OpenImage, position: int, mask: str, method: str) -> dict[str, str]:
        cells = {self.mask_column: mask}
        original_column, before = f"{self.mask_column}_original", self._masks[position]
        if before and not before.startswith(f"{OUTLINES_FOLDER}/") and not self.cells(original_column)[position]:
            cells[original_column] = self.manifest.table.require(self.mask_column).texts[position]
        method_column = METHOD_COLUMN if self.is_first_reader else f"{self.mask_column}_{METHOD_COLUMN}"
        if method or (not mask and self.cells(method_column)[position]):
            cells[method_column] = method
        if opened.scan.is_film and opened.case.frame is None:  # the new mask is one picture, and names no frame
            cells["frame"] = str(opened.frame)
        return cells

    def _change(self, changes: Mapping[int, Mapping[str, str]]) -> None:
        if changes:
            by_row = {self.manifest.cases[position].row: cells for position, cells in changes.items()}
            change_cells(self.path, by_row, self.manifest.table.format)
            self.refresh()

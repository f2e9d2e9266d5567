"""Jobs for the runner's tests. A worker must be able to import them. Each case's "image" is a text of instructions."""

import os
import time

import numpy as np
import psutil

from RadiomicsViTLib.cohort.case import Case
from RadiomicsViTLib.errors import RadiomicsViTError
from RadiomicsViTLib.optional import require


def text_cases(folder, words):
    cases = []
    for row, word in enumerate(words):
        image, mask = folder / f"{row}.txt", folder / f"{row}.mask"
        image.write_text(word)
        mask.write_text(str(row))
        cases.append(Case(image=image, mask=mask, patient_id=f"P{row}", row=row + 2))
    return cases


def obey(case, *, factor=1):
    """Leaves a line with its process id in `<case>.runs` each time that it runs."""
    word, number = case.image.read_text(), int(case.mask.read_text())
    with case.image.with_suffix(".runs").open("a") as log:
        print(os.getpid(), file=log)
    crowded = word == "needs all memory" and len(list(case.image.parent.glob("*.slept"))) < 3
    if word == "crash" or (word == "crash once" and runs(case) == 1) or crowded:
        os._exit(70)
    elif word == "refuse":
        raise RadiomicsViTError("No good.")
    elif word == "bug":
        return 1 / 0
    elif word == "exhaust":
        return np.ones(2**59)
    elif word == "import":
        require("no_such_library", "This job")
    elif word == "print":
        os.write(1, b"noise\n")
    elif word == "slow":
        time.sleep(0.3)
        case.image.with_suffix(".slept").touch()
    elif word == "change" and runs(case) == 1:
        case.mask.write_text("100")
        number = 100
    while word == "wait" and not (case.image.parent / "go").exists():
        time.sleep(0.02)
    return {"number": number * factor, "array": np.full(3, number), "patient": case.patient_id}


def numbers(results):
    return [result.value and result.value["number"] for result in results]


def is_working(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def runs(case):
    log = case.image.with_suffix(".runs")
    return len(log.read_text().split()) if log.exists() else 0


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)

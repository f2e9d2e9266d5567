"""What some tests need besides this Python. In CI its absence fails them; elsewhere they are skipped."""

import os

import pytest

from Testing.Slicer.harness.application import REPOSITORY


def needs(present, what):
    if not present:
        (pytest.fail if os.environ.get("RADIOMICSVIT_REQUIRE_DATA") else pytest.skip)(f"this needs {what}")


def slicer_python(version):
    """Python 3.12 with only the NumPy, SciPy and SimpleITK of a Slicer version. Testing/run.py makes it."""
    python = REPOSITORY / f".venv-slicer-{version}" / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    needs(python.exists(), python)
    return python

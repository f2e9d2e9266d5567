import os
import sys

import pytest
from hypothesis import settings
from hypothesis.internal.conjecture import providers

from RadiomicsViTLib.memory import tune_memory
from Testing.run import DATA

tune_memory()  # as the command does for itself

# CUDA builds of torch bring triton, which crashes when it loads into a process that has rendered a Slicer view.
sys.modules["triton"] = None

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")
# Hypothesis draws on the literals of whichever of our modules are imported, so examples would follow the tests' order.
providers._get_local_constants = lambda: providers._local_constants


@pytest.fixture(scope="session")
def data():
    """The folder of real patient data, which is not part of the repository."""
    if not DATA.is_dir():
        (pytest.fail if os.environ.get("RADIOMICSVIT_REQUIRE_DATA") else pytest.skip)(f"no data in {DATA}")
    return DATA


def pytest_addoption(parser):
    parser.addoption("--exhaustive", action="store_true", help="compare every real case with PyRadiomics, not a sample")


@pytest.fixture(scope="session")
def exhaustive(request):
    return request.config.getoption("--exhaustive")

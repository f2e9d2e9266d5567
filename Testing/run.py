"""Installs what the tests need into environments in this checkout; runs the linters, the manual's build and the tests.

    python3 Testing/run.py [pytest's arguments]

It needs only Python 3.11 or 3.12. Tests skip where something else is missing; see CONTRIBUTING.md.
"""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
DATA = Path(os.environ.get("RADIOMICSVIT_DATA", ROOT.parent / "shared" / "data"))
THIS_PYTHON = "{}.{}".format(*sys.version_info)
# PyRadiomics' own release cannot be built past Python 3.11. The fork gives the same values.
PYRADIOMICS = ["--no-build-isolation", "pyradiomics==3.0.1"]
ORACLE = PYRADIOMICS if THIS_PYTHON == "3.11" else ["pyradiomics-bhklab"]
# Compiling every module would take as long as installing them, and the tests import few.
REQUIREMENTS = ["--no-compile", "-r", "Testing/requirements.txt"]
WITHOUT_ORACLE = (
    "PyRadiomics could not be built, so the comparisons with it are skipped. "
    "To have them, install a C compiler and delete .venv-tests."
)
VIRTUAL_DISPLAY = ["xvfb-run", "--auto-servernum", "--server-args=-screen 0 1920x1080x24"]
MANUAL = "Resources/Manual/mkdocs.yml"
SOURCES = ["RadiomicsViTLib", "RadiomicsViT/RadiomicsViT.py", "RadiomicsViT/RadiomicsViTSlicer", "Resources/Packaging"]


def find_python(version):
    """An interpreter of `version`: this one, one on the PATH, or one of pyenv's. None if there is none."""
    if version == THIS_PYTHON:
        return sys.executable
    pyenv = Path(os.environ.get("PYENV_ROOT", Path.home() / ".pyenv"))
    for candidate in [shutil.which(f"python{version}"), *pyenv.glob(f"versions/{version}.*/bin/python")]:
        if candidate and subprocess.run([candidate, "-m", "venv", "-h"], capture_output=True).returncode == 0:
            return candidate
    return None


def environment(name, version, *installs):
    """The Python of `.venv-<name>`, after a `pip install` for each of `installs`, unless they were done already."""
    folder = ROOT / f".venv-{name}"
    python = folder / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    lists = [ROOT / word for words in installs for word in words if word.endswith(".txt")]
    wanted = repr([installs, [path.read_text("utf-8") for path in (ROOT / "pyproject.toml", *lists) if lists]])
    record = folder / "installed"
    if not (record.exists() and record.read_text() == wanted):
        print(f"Setting up {folder.name}", flush=True)
        subprocess.run(
            [find_python(version) or sys.exit(f"Python {version} is needed."), "-m", "venv", folder], check=True
        )
        for words in installs:
            install = [python, "-m", "pip", "install", "--quiet", *words]
            pip = subprocess.run(install, cwd=ROOT, capture_output=True, errors="replace")
            if pip.returncode and words is ORACLE and not os.environ.get("RADIOMICSVIT_REQUIRE_DATA"):
                print(f"{pip.stderr}\n{WITHOUT_ORACLE}", flush=True)
            elif pip.returncode:
                sys.exit(pip.stdout + pip.stderr)
        record.write_text(wanted)
    return python


def main():
    with ThreadPoolExecutor() as pool:
        tests = pool.submit(environment, "tests", THIS_PYTHON, REQUIREMENTS, ORACLE)
        for slicer in ("5.10", "5.12", "numpy1") if find_python("3.12") else ():
            environment(f"slicer-{slicer}", "3.12", ["-r", f"Testing/Slicer/requirements-{slicer}.txt"])
    tools = tests.result().parent
    needs_display = sys.platform == "linux" and not os.environ.get("DISPLAY")
    display = VIRTUAL_DISPLAY if needs_display and shutil.which("xvfb-run") else []
    quick_checks = [[tools / "ruff", "check"], [tools / "ruff", "format", "--check"], [tools / "lint-imports"]]
    slow_checks = [[tools / "mypy", *SOURCES], [tools / "mkdocs", "build", "--config-file", MANUAL]]
    pytest = [*display, tools / "pytest", "--numprocesses=auto", "--dist=worksteal", "-ra", *sys.argv[1:]]
    variables = os.environ | {"MYPYPATH": "RadiomicsViT", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    variables.pop("PYTHONDONTWRITEBYTECODE", None)  # else each process that a test starts would compile all it imports
    run = partial(subprocess.run, cwd=ROOT, env=variables)
    if sys.argv[1:]:
        return run(pytest).returncode
    for command in quick_checks:
        if status := run(command).returncode:
            return status
    with ThreadPoolExecutor(1) as pool:  # beside the tests, which do not keep every core busy
        beside = pool.map(partial(run, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, errors="replace"), slow_checks)
        status = run(pytest).returncode
        for check in beside:
            print(check.stdout, end="", flush=True)
            status = status or check.returncode
    return status


if __name__ == "__main__":
    sys.exit(main())

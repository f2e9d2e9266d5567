"""Bring the file lists of the two CMakeLists.txt up to date with the tree."""

import re
from pathlib import Path

REPOSITORY = Path(__file__).resolve().parents[2]
# Each folder that has a CMakeLists.txt, and what that installs into Slicer's folder of scripted modules.
SHIPPED = {
    REPOSITORY: ("RadiomicsViTLib/**/*", "Resources/Icons/*", "Resources/UI/*"),
    REPOSITORY / "RadiomicsViT": ("**/*.py",),
}


def shipped_files(folder: Path) -> list[str]:
    """The files that the CMakeLists.txt of `folder` must install, relative to it."""
    found = (path.relative_to(folder) for pattern in SHIPPED[folder] for path in folder.glob(pattern) if path.is_file())
    return sorted(
        path.as_posix() for path in found if not any(part.startswith((".", "__pycache__")) for part in path.parts)
    )


def updated_cmake(folder: Path) -> str:
    """What the CMakeLists.txt of `folder` should hold."""

    def listing(match: re.Match[str]) -> str:
        names = [name for name in shipped_files(folder) if name.endswith(".py") == (match[1] == "SCRIPTS")]
        return "\n  ".join([f"set(PYTHON_{match[1]}", *names, ")"])

    text = (folder / "CMakeLists.txt").read_text(encoding="utf-8")
    return re.sub(r"set\(PYTHON_(SCRIPTS|RESOURCES)\s[^)]*\)", listing, text)


if __name__ == "__main__":
    for listed in SHIPPED:
        (listed / "CMakeLists.txt").write_text(updated_cmake(listed), encoding="utf-8", newline="\n")

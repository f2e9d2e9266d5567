"""The Slicer side of RadiomicsViT. Importing this package imports neither Slicer nor Qt: the worker process uses it."""

import sys
from pathlib import Path

MODULE_FOLDER = Path(__file__).resolve().parents[1]
# Installed, the library and the resources lie beside the module. In a checkout they are one level up.
ROOT = MODULE_FOLDER if (MODULE_FOLDER / "RadiomicsViTLib").is_dir() else MODULE_FOLDER.parent
RESOURCES = ROOT / "Resources"

if str(ROOT) not in sys.path:
    sys.path.insert(0, str(ROOT))

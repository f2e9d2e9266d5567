"""Slice-wise radiomics and a variable Vision Transformer. Research software, not a medical device."""

import importlib
from typing import TYPE_CHECKING, Any

from .errors import RadiomicsViTError as RadiomicsViTError

if TYPE_CHECKING:
    from .features.catalogue import ibsi_id as ibsi_id
    from .features.extraction import extract as extract
    from .features.extractor import RadiomicsFeatureExtractor as RadiomicsFeatureExtractor
    from .features.maps import feature_maps as feature_maps
    from .features.settings import FeatureSettings as FeatureSettings
    from .prediction.predict import predict as predict

__version__ = "1.0.0"

# Public names load on first use, so that `radiomicsvit --help` does not pay for NumPy.
_HOMES = {
    "extract": "features.extraction",
    "feature_maps": "features.maps",
    "FeatureSettings": "features.settings",
    "ibsi_id": "features.catalogue",
    "RadiomicsFeatureExtractor": "features.extractor",
    "predict": "prediction.predict",
}
__all__ = ["RadiomicsViTError", *_HOMES]


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})

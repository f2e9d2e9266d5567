"""A front with the calls of PyRadiomics' `RadiomicsFeatureExtractor`, so that a script changes only its import."""

import copy
import json
import warnings
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from .. import __version__
from ..errors import RadiomicsViTError
from ..files import PathLike
from ..imaging.reading import Source
from ..records import read_settings_file
from .catalogue import VOLUME_FAMILIES
from .extraction import extract
from .maps import feature_maps
from .params import IMAGE_TYPES, read_params

_DEFAULT_SETTINGS = {"label": 1, "minimumROIDimensions": 2, "additionalInfo": True}
_CLASSES = ["firstorder", "glcm", "gldm", "glrlm", "glszm", "ngtdm", "shape", "shape2D"]


class RadiomicsFeatureExtractor:
    """Takes a parameter file or its content, and settings as keywords. A script may also edit the three attributes."""

    def __init__(self, params: PathLike | Mapping[str, Any] | None = None, /, **settings: Any) -> None:
        self.featureClassNames = list(_CLASSES)
        self.settings: dict[str, Any]
        self.enabledImagetypes: dict[str, Any]
        self.enabledFeatures: dict[str, Any]
        if params is None:
            self._apply({"featureClass": {family.name: [] for family in VOLUME_FAMILIES}})
        else:
            self._apply(params if isinstance(params, Mapping) else read_settings_file(params))
        self.settings.update(settings)
        read_params(self._content(self.settings))

    def _apply(self, content: Mapping[str, Any]) -> None:
        read_params(content)
        content = copy.deepcopy(dict(content))
        self._preset = content.get("preset")
        self.settings = _DEFAULT_SETTINGS | (content.get("setting") or {}) | (content.get("voxelSetting") or {})
        self.enabledImagetypes = content.get("imageType") or {"Original": {}}
        self.enabledFeatures = content.get("featureClass") or {name: [] for name in _CLASSES}

    def _content(self, settings: dict[str, Any]) -> dict[str, Any]:
        # As in PyRadiomics, a LoG that was enabled without a sigma makes no image.
        image_types = {
            name: own
            for name, own in self.enabledImagetypes.items()
            if name != "LoG" or "sigma" in settings | (own or {})
        }
        if not (image_types and self.enabledFeatures):
            raise RadiomicsViTError("No image type or no feature is enabled. Enable one of each; LoG needs a sigma.")
        return {
            "preset": self._preset,
            "setting": settings,
            "imageType": image_types,
            "featureClass": self.enabledFeatures,
        }

    def execute(
        self,
        imageFilepath: Source,
        maskFilepath: Source,
        label: int | None = None,
        label_channel: int | None = None,
        voxelBased: bool = False,
    ) -> OrderedDict[str, Any]:
        """Each feature's value, or with `voxelBased` its map as a SimpleITK image."""
        given = {"label": label, "label_channel": label_channel}
        content = self._content(self.settings | {name: value for name, value in given.items() if value is not None})
        result: OrderedDict[str, Any] = OrderedDict()
        if self.settings.get("additionalInfo"):
            result["diagnostics_Versions_RadiomicsViT"] = __version__
            result["diagnostics_Configuration_Settings"] = content["setting"]
            result["diagnostics_Configuration_EnabledImageTypes"] = content["imageType"]
        # A 2D image's spacing of 1 would else be taken for unknown, which PyRadiomics has no notion of.
        flat = hasattr(imageFilepath, "GetDimension") and imageFilepath.GetDimension() == 2
        spacing = imageFilepath.GetSpacing() if flat else None
        if voxelBased:
            maps = feature_maps(imageFilepath, maskFilepath, spacing=spacing, params=content)
            result.update((name, image.to_sitk()) for name, image in maps.items())
            return result
        table = extract(imageFilepath, maskFilepath, spacing=spacing, params=content)
        for warning in table.warnings:
            warnings.warn(warning, stacklevel=2)
        result.update(zip(table.names, map(np.array, table.values[0]), strict=True))
        return result

    def loadParams(self, paramsFile: PathLike) -> None:
        self._apply(read_settings_file(paramsFile))

    def loadJSONParams(self, JSON_configuration: str) -> None:
        self._apply(json.loads(JSON_configuration))

    def addProvenance(self, provenance_on: bool = True) -> None:
        self.settings["additionalInfo"] = provenance_on

    def enableAllImageTypes(self) -> None:
        self.enabledImagetypes.update({name: {} for name in IMAGE_TYPES})

    def disableAllImageTypes(self) -> None:
        self.enabledImagetypes = {}

    def enableImageTypeByName(self, imageType: str, enabled: bool = True, customArgs: Any = None) -> None:
        if enabled:
            self.enabledImagetypes[imageType] = customArgs or {}
        else:
            self.enabledImagetypes.pop(imageType, None)

    def enableImageTypes(self, **enabledImagetypes: Mapping[str, Any]) -> None:
        self.enabledImagetypes.update(enabledImagetypes)

    def enableAllFeatures(self) -> None:
        self.enabledFeatures.update({name: [] for name in _CLASSES})

    def disableAllFeatures(self) -> None:
        self.enabledFeatures = {}

    def enableFeatureClassByName(self, featureClass: str, enabled: bool = True) -> None:
        if enabled:
            self.enabledFeatures[featureClass] = []
        else:
            self.enabledFeatures.pop(featureClass, None)

    def enableFeaturesByName(self, **enabledFeatures: Iterable[str] | None) -> None:
        self.enabledFeatures.update({name: list(features or ()) for name, features in enabledFeatures.items()})

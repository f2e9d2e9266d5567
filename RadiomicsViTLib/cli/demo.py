"""`radiomicsvit demo`: a first result without any data."""

import argparse

from ..imaging.phantom import tumour_phantom
from ..prediction.predict import DEFAULT_MODEL, predict
from .predict import add_result_options, show

_AGE = 60


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_result_options(parser)


def run(arguments: argparse.Namespace) -> int:
    if not arguments.json:
        print(
            f"This tumour is synthetic: a computed phantom, given the age of {_AGE}. The result is about no patient.\n"
        )
    explain = arguments.explain or arguments.report is not None
    prediction = predict(*tumour_phantom(), model=DEFAULT_MODEL, clinical={"age": _AGE}, explain=explain)
    show(prediction, arguments, title="Synthetic phantom")
    if not arguments.json:
        print(f"\nFor your own scan: radiomicsvit predict IMAGE MASK --model {DEFAULT_MODEL} --clinical age=63")
    return 0

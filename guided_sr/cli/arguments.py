"""Kinds of argument that several commands take."""

import argparse
from collections.abc import Iterable
from pathlib import Path

from guided_sr.errors import InputError

_PICTURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg")


def noise(text: str) -> float | str:
    return text if text == "auto" else float(text)


def picture(text: str) -> Path:
    if Path(text).suffix.lower() not in _PICTURE_SUFFIXES:
        raise argparse.ArgumentTypeError(f"{text} must end in {', '.join(_PICTURE_SUFFIXES)}")
    return Path(text)


def check_outputs(paths: Iterable[Path | None], *, overwrite: bool) -> None:
    """Refuse, before any work is done, outputs that would replace something or one another."""
    given = [path for path in paths if path]
    for path in given:
        if path.exists() and not overwrite:
            raise InputError(f"{path} exists. Choose another name, or pass --overwrite.")
        if sum(path.resolve() == other.resolve() for other in given) > 1:
            raise InputError(f"{path} is named for two outputs. Give each its own name.")

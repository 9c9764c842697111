"""Outputs that appear whole or not at all, and replace nothing by accident."""

import secrets
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from guided_sr.errors import InputError

_PICTURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a temporary name with the same suffix, and rename it to `path` on success."""
    temporary = path.with_name(f".{path.stem}.{secrets.token_hex(4)}.partial{path.suffix}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield temporary
        temporary.replace(path)
    except OSError as error:
        raise InputError(f"{path} cannot be written: {error.strerror or error}.") from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def write_text(path: Path, text: str) -> None:
    """Write a whole UTF-8 file."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")


def save_figure(figure: Any, path: Path) -> None:
    """Write a Matplotlib figure."""
    check_picture(path)
    with replacing(path) as temporary:
        figure.savefig(temporary, dpi=100)


def check_picture(path: Path) -> None:
    """Refuse a name that no picture can be written under."""
    if path.suffix.lower() not in _PICTURE_SUFFIXES:
        raise InputError(f"{path} must end in {', '.join(_PICTURE_SUFFIXES)}.")


def check_outputs(
    outputs: Sequence[Path | None], inputs: Iterable[Path | None], *, overwrite: bool
) -> None:
    """Refuse outputs that would replace an input, one another, or anything else unasked."""
    given = [path for path in outputs if path]
    for path in given:
        if sum(path.resolve() == other.resolve() for other in given) > 1:
            raise InputError(f"{path} is named for two outputs. Give each its own name.")
    if not (existing := [path for path in given if path.exists()]):
        return
    for source in inputs:
        for path in existing:
            if source and source.exists() and path.samefile(source):
                raise InputError(f"{path} is an input, which is never overwritten.")
    if not overwrite:
        raise InputError(f"{existing[0]} exists. Choose another name, or pass --overwrite.")

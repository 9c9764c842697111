"""Outputs that appear whole or not at all, and replace nothing by accident."""

import os
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from guided_sr._support.locks import locked
from guided_sr.errors import InputError

_PICTURE_SUFFIXES = (".png", ".pdf", ".svg", ".jpg")
_LEFTOVER = re.compile(r"\..+\.([0-9a-f]{8})\.(partial|claim)(\..*)?")


@contextmanager
def replacing(path: Path, companions: Sequence[str] = ()) -> Iterator[Path]:
    """Yield a temporary name with the same suffix, and rename it to `path` on success.

    Files whose names add one of `companions` to that name go with it, and replace the old ones.
    """
    # The name is always the same, so that a write clears what a killed one left.
    temporary = path.with_name(f".guided-sr.{_key(path)}.partial{path.suffix}")
    moves = [(Path(f"{temporary}{end}"), Path(f"{path}{end}")) for end in companions]
    with _writing(path), locked(_lock(path.parent, _key(path), "partial")):
        try:
            _remove([temporary, *(new for new, _ in moves)])
            yield temporary
            written = [(new, old) for new, old in moves if new.exists()]
            for new in (temporary, *dict(written)):
                with new.open("r+b") as file:  # Network drives report a full disk only now.
                    os.fsync(file.fileno())
            temporary.replace(path)
            for new, old in moves:
                if (new, old) in written:
                    new.replace(old)
                elif os.path.lexists(old):
                    old.unlink()
        finally:
            _remove([temporary, *(new for new, _ in moves)])


@contextmanager
def claimed(path: Path) -> Iterator[None]:
    """Keep other commands waiting while this one decides on an output and makes it."""
    with ExitStack() as stack:
        with _writing(path):
            stack.enter_context(locked(_lock(path.parent, _key(path), "claim")))
        yield


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        cause = str(error.strerror or error).rstrip(".")
        raise InputError(f"{path} cannot be written: {cause}.") from error


def remove_leftovers(folder: Path) -> None:
    """Remove what killed commands left in a folder, and nothing that a running one holds."""
    for path in list(folder.glob(".*")):
        if match := _LEFTOVER.fullmatch(path.name):
            with suppress(OSError), locked(lock := _lock(folder, match[1], match[2]), wait=False):
                _remove({path} - {lock})


def _key(path: Path) -> str:
    """Short and ASCII, whatever the name is."""
    return f"{zlib.crc32(os.fsencode(path.name)):08x}"


def _lock(folder: Path, key: str, purpose: str) -> Path:
    return folder / f".guided-sr.{key}.{purpose}.lock"


def _remove(paths: Iterable[Path]) -> None:
    for path in paths:
        with suppress(OSError):
            path.unlink()


def write_text(path: Path, text: str) -> None:
    """Write a whole UTF-8 file."""
    with replacing(path) as temporary:
        temporary.write_text(text, encoding="utf-8", errors="backslashreplace", newline="")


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
        if sum(os.path.realpath(path) == os.path.realpath(other) for other in given) > 1:
            raise InputError(f"{path} is named for two outputs. Give each its own name.")
    if not (existing := [path for path in given if path.exists()]):
        return
    for source in inputs:
        for path in existing:
            if source and source.exists() and path.samefile(source):
                raise InputError(f"{path} is an input, which is never overwritten.")
    if not overwrite:
        raise InputError(f"{existing[0]} exists. Choose another name, or pass --overwrite.")

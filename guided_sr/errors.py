"""The one exception family that bad input raises."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class GuidedSRError(Exception):
    """Something that the user can put right. The message gives the cause and the remedy."""


class InputError(GuidedSRError, ValueError):
    """An array, a file or a folder cannot be used as it is."""


class ConfigError(GuidedSRError, ValueError):
    """A training configuration is wrong, or does not fit its workdir or the devices."""


class WeightsError(GuidedSRError, ValueError):
    """A model has no weights for the job, or a weight file cannot be read."""


class DivergedError(GuidedSRError):
    """Training met a loss or a gradient that is not finite."""


@contextmanager
def naming(*files: Path) -> Iterator[None]:
    """Add the files' names to a complaint about their arrays."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{' with '.join(map(str, files))}: {error}") from error

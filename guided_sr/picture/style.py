"""The choices that shape a picture."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from numbers import Integral, Real
from pathlib import Path
from typing import Any

import numpy as np

from guided_sr.errors import InputError
from guided_sr.picture import palettes, units

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG"}
MAX_MARKERS = 24


@dataclass(frozen=True)
class Style:
    """The keywords of `picture`. Positions are in the result's pixels, from its top left corner."""

    palette: str | None = None
    """`iron`, `depth` or any of Matplotlib's. By default the unit decides."""
    span: tuple[float | None, float | None] | None = None
    """The ends of a linear scale, in the unit that is shown. None stands for the image's own."""
    degrees: str | None = None
    """`C`, `F` or `K`, to convert temperatures."""
    bands: Sequence[int | str] | None = None
    """One band, or three for red, green and blue, by name or by number from 1."""
    spots: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Names, each with `(x, y)`."""
    boxes: Mapping[str, Sequence[float]] = field(default_factory=dict)
    """Names, each with `(left, top, right, bottom)`."""
    extremes: bool = True
    """Whether the highest and the lowest reading are marked."""
    edges: bool = False
    """Whether the photo's edges are drawn over the colours."""
    title: str | None = None
    """By default the file's name."""

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> "Style":
        names = [each.name for each in fields(cls)]
        if unknown := sorted(set(options) - set(names)):
            raise InputError(f"A picture has no option {unknown[0]}. It has {', '.join(names)}.")
        return cls(**options)

    def __post_init__(self) -> None:
        for name in ("palette", "degrees", "title"):
            if not isinstance(getattr(self, name), str | None):
                raise InputError(f"The picture's {name} must be text, not {getattr(self, name)!r}.")
        if self.palette is not None:
            palettes.named(self.palette)
        if self.degrees is not None and not units.temperature(self.degrees):
            raise InputError(f"The degrees must be C, F or K, not {self.degrees!r}.")
        if self.span is not None and not _is_span(self.span):
            raise InputError(f"The span must be a low and a higher value, not {self.span}.")
        if self.bands is not None and not _is_row(self.bands, Integral | str, 1, 3):
            raise InputError(f"A picture shows a list of one band or three, not {self.bands!r}.")
        if self.palette and self.bands is not None and len(self.bands) > 1:
            raise InputError("A palette colours one band. Leave it out, or choose one band.")
        self._check_markers()

    def recorded(self, record: Mapping[str, Any]) -> dict[str, Any]:
        """Add these choices to a result's record, as they come back from JSON."""
        return {**record, "picture": _plain(asdict(self))}

    def _check_markers(self) -> None:
        kinds = {"x and y": (self.spots, 2), "left, top, right and bottom": (self.boxes, 4)}
        for form, (markers, count) in kinds.items():
            if not isinstance(markers, Mapping):
                raise InputError(f"Give a dictionary of names, each with {form}, not {markers!r}.")
            for name, place in markers.items():
                if not (_is_row(place, Real, count) and all(map(math.isfinite, place))):
                    raise InputError(f"The marker {name} needs {form}, not {place!r}.")
        for name, (left, top, right, bottom) in self.boxes.items():
            if left >= right or top >= bottom:
                raise InputError(f"The box {name} is empty. Give its left, top, right and bottom.")
        if len(self.spots) + len(self.boxes) > MAX_MARKERS:
            raise InputError(f"A picture holds up to {MAX_MARKERS} spots and boxes.")


def file_format(path: Path) -> str:
    """Pillow's name for the format that a suffix asks for."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"The picture {path} must end in {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


def _is_row(value: Any, kind: Any, *lengths: int) -> bool:
    listed = isinstance(value, tuple | list) or (isinstance(value, np.ndarray) and value.ndim == 1)
    return listed and len(value) in lengths and all(isinstance(item, kind) for item in value)


def _is_span(span: Any) -> bool:
    if not _is_row(span, Real | None, 2):
        return False
    ends = [end for end in span if end is not None]
    return all(map(math.isfinite, ends)) and ends == sorted(set(ends))


def _plain(value: Any) -> Any:
    if isinstance(value, Mapping):  # As pairs, because their order sets the reference.
        return [[str(key), _plain(item)] for key, item in value.items()]
    if isinstance(value, tuple | list | np.ndarray):
        return [_plain(item) for item in value]
    return value.item() if isinstance(value, np.generic) else value

"""The options of `guided-sr upscale --picture`."""

import argparse
from pathlib import Path
from typing import Any

from guided_sr.cli.arguments import bound
from guided_sr.errors import InputError


def declare(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a picture for a report").add_argument
    add("--picture", type=Path, metavar="FILE", help=".png or .jpg; or a folder")
    add("--picture-format", choices=["png", "jpg"], help="in a folder (default: png)")
    add("--picture-bands", nargs="+", metavar="BAND", help="one, or red, green and blue")
    add("--palette", help="iron, depth or any of Matplotlib's (default: by the unit)")
    add("--span", type=bound, nargs=2, metavar=("LOW", "HIGH"), help="either may be 'none'")
    add("--degrees", choices=["C", "F", "K"], help="to show temperatures in")
    add("--spot", action="append", nargs=3, metavar=("NAME", "X", "Y"), help="repeatable")
    corners = ("LEFT", "TOP", "RIGHT", "BOTTOM")
    add(
        "--box", action="append", nargs=5, metavar=("NAME", *corners), help="in the result's pixels"
    )
    add("--no-extremes", action="store_true", help="leave the highest and lowest reading unmarked")
    add("--edges", action="store_true", help="draw the photo's edges over the colours")
    add("--title", help="(default: the file's name)")


def keywords(options: argparse.Namespace) -> dict[str, Any]:
    """Check those options, and return them as the keywords of `picture`."""
    style = {name: getattr(options, name) for name in ("palette", "span", "degrees", "title")}
    style |= {"bands": options.picture_bands, "edges": options.edges or None}
    style |= {"spots": _markers(options.spot), "boxes": _markers(options.box)}
    style |= {"extremes": False if options.no_extremes else None}
    style = {name: value for name, value in style.items() if value is not None}
    if not options.picture:
        if style or options.picture_format:
            raise InputError("The options for a picture need --picture, to say where it goes.")
        return style
    from guided_sr.picture.style import Style, file_format  # Matplotlib is slow to import.

    Style.of(style)
    if not options.target.is_dir():
        file_format(options.picture)
        if options.picture_format:
            raise InputError("--picture-format is for folders. One file's suffix sets its format.")
    return style


def recorded(style: dict[str, Any], record: dict[str, Any]) -> dict[str, Any]:
    """The record that a picture carries if it was drawn with these keywords."""
    from guided_sr.picture.style import Style

    return Style.of(style).recorded(record)


def _markers(given: list[list[str]] | None) -> dict[str, list[float]] | None:
    if not given:
        return None
    markers = {}
    for name, *place in given:
        if name in markers:
            raise InputError(f"Two markers are named {name}. Give each its own name.")
        try:
            markers[name] = [float(word) for word in place]
        except ValueError:
            raise InputError(f"The marker {name} needs numbers, not {' '.join(place)}.") from None
    return markers

"""Arguments that several commands take."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

from guided_sr.errors import InputError

_PASSED_ON = (
    "nodata",
    "native_size",
    "native_resolution",
    "grid",
    "window",
    "emissivity",
    "reflected",
    "align",
    "field_of_view",
    "shift",
    "model",
    "degradation",
    "blur",
    "noise",
    "bounds",
    "confidence",
    "precision",
)


def declare_pair(parser: argparse.ArgumentParser) -> None:
    """Declare a target, its guide, and how to read, place and model them."""
    add = parser.add_argument
    add("first", type=Path, metavar="TARGET", help="the measurement")
    add("more", type=Path, nargs="*", metavar="GUIDE", help="the photo; with --guide, more bands")
    add(
        "--guide",
        type=Path,
        nargs="*",
        action="extend",
        dest="guides",
        metavar="FILE",
        help="its bands, in one file or several",
    )
    add = parser.add_argument_group("reading").add_argument
    add("--nodata", type=float, metavar="V", help="the stored value that means 'missing'")
    add("--unit", help="the target's, such as K or mm, if its file gives none")
    add("--native-size", type=size, metavar="WxH", help="if the target was stored enlarged")
    add("--native-resolution", type=numbers, metavar="SIZE", help="likewise a map's, such as 100")
    add("--emissivity", type=float, help="in place of a FLIR file's own")
    add("--reflected", type=float, metavar="CELSIUS", help="likewise the reflected temperature")
    add = parser.add_argument_group("placing the guide").add_argument
    add("--align", default="auto", choices=["auto", "metadata", "none"], help="(default: auto)")
    add("--field-of-view", type=float, metavar="SHARE", help="of the guide's width, such as 0.7")
    add("--shift", type=float, nargs=2, metavar=("RIGHT", "DOWN"), help="in the guide's pixels")
    add("--alignment", type=Path, metavar="JSON", help="a saved one, for a fixed rig")
    add = parser.add_argument_group("maps").add_argument
    add("--grid", choices=["target", "guide"], help="whose extent and system (default: target)")
    add("--window", type=float, nargs=4, metavar=("LEFT", "BOTTOM", "RIGHT", "TOP"), help="a part")
    add = parser.add_argument_group("model").add_argument
    add("--model", default="hybrid", help="a name, weight file or workdir (default: hybrid)")
    add("--degradation", default="auto", help="auto (the default), tof, or a kind such as area")
    add("--blur", type=blur, metavar="B", help="the PSF's width in target pixels, or its file")
    add("--noise", type=noise, help="its standard deviation, in the target's unit")
    add("--bounds", type=bound, nargs=2, metavar=("LOW", "HIGH"), help="either may be 'none'")
    add("--confidence", type=Path, metavar="FILE", help="each sample's weight")
    declare_precision(add)


def declare_precision(add: Callable[..., object], default: str | None = "float32") -> None:
    """Declare the precision of the learned layers."""
    add("--precision", default=default, choices=["float32", "bfloat16"], help="(default: float32)")


def declare_processes(parser: argparse.ArgumentParser) -> None:
    """Declare how a process finds the others that share its work."""
    add = parser.add_argument_group("several hosts").add_argument
    add("--distributed", action="store_true", help="as Slurm, Open MPI or a TPU pod says")
    add("--coordinator", metavar="HOST:PORT", help="or by hand: where process 0 listens")
    add("--processes", type=int, metavar="N")
    add("--process-id", type=int, metavar="I")


def pair_files(options: argparse.Namespace) -> tuple[list[Path], list[Path]]:
    """Return the target's files and the guide's."""
    if options.guides is not None:
        return [options.first, *options.more], options.guides
    if len(options.more) > 1:
        raise InputError(
            f"Which of these {1 + len(options.more)} files are the guide? Name them after --guide, "
            "and the target's before it. With no file after --guide, there is no guide."
        )
    return [options.first], options.more


def pair_keywords(options: argparse.Namespace) -> dict[str, Any]:
    """Turn those arguments into the keywords of `upscale_file`."""
    from guided_sr.io.alignment_file import load_motion

    motion = load_motion(options.alignment) if options.alignment else None
    unit = {"unit": options.unit} if options.unit else {}
    return {name: getattr(options, name) for name in _PASSED_ON} | unit | {"motion": motion}


def noise(text: str) -> float | str:
    return text if text == "auto" else float(text)


def numbers(text: str) -> list[float]:
    return [float(word) for word in text.split(",")]


def blur(text: str) -> list[float] | Path:
    try:
        return numbers(text)
    except ValueError:
        return Path(text)


def bound(text: str) -> float | None:
    return None if text.lower() == "none" else float(text)


def size(text: str) -> tuple[int, int]:
    width, height = text.lower().split("x")
    return int(width), int(height)

"""Arguments that several commands take."""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import Any

_PASSED_ON = (
    "nodata",
    "native_size",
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
    parser.add_argument("target", type=Path, help="the measurement")
    parser.add_argument("guide", type=Path, nargs="?", help="the photo; a FLIR file has its own")
    add = parser.add_argument_group("reading").add_argument
    add("--nodata", type=float, metavar="V", help="the stored value that means 'missing'")
    add("--native-size", type=size, metavar="WxH", help="if the target was stored enlarged")
    add("--emissivity", type=float, help="in place of a FLIR file's own")
    add("--reflected", type=float, metavar="CELSIUS", help="likewise the reflected temperature")
    add = parser.add_argument_group("placing the guide").add_argument
    add("--align", default="auto", choices=["auto", "metadata", "none"], help="(default: auto)")
    add("--field-of-view", type=float, metavar="SHARE", help="of the guide's width, such as 0.7")
    add("--shift", type=float, nargs=2, metavar=("RIGHT", "DOWN"), help="in the guide's pixels")
    add("--alignment", type=Path, metavar="JSON", help="a saved one, for a fixed rig")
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


def pair_keywords(options: argparse.Namespace) -> dict[str, Any]:
    """Turn those arguments into the keywords of `upscale_file`."""
    from guided_sr.io.alignment_file import load_motion

    motion = load_motion(options.alignment) if options.alignment else None
    return {name: getattr(options, name) for name in _PASSED_ON} | {"motion": motion}


def noise(text: str) -> float | str:
    return text if text == "auto" else float(text)


def blur(text: str) -> list[float] | Path:
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        return Path(text)


def bound(text: str) -> float | None:
    return None if text.lower() == "none" else float(text)


def size(text: str) -> tuple[int, int]:
    width, height = text.lower().split("x")
    return int(width), int(height)

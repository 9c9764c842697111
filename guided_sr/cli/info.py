"""Show what a file holds and how it would be read."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from guided_sr.errors import InputError


def declare(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="an image, a weight file or a workdir")


def run(options: argparse.Namespace) -> int:
    is_model = options.file.is_dir() or options.file.suffix == ".safetensors"
    for name, value in (_of_model if is_model else _of_image)(options.file):
        if value not in (None, "", ()):
            print(f"{name:<18} {value}")
    return 0


def _of_model(path: Path) -> Iterator[tuple[str, object]]:
    from guided_sr.models import registry, weights

    model = weights.load_model(path)
    yield from registry.describe(model.network).items()
    yield "parameters", sum(leaf.size for leaf in weights.by_name(model.params).values())
    yield "fingerprint", weights.fingerprint([model.params])
    yield "trained on", ", ".join(model.provenance.get("data", ()))


def _of_image(path: Path) -> Iterator[tuple[str, object]]:
    import numpy as np
    from PIL.ExifTags import IFD, Base

    from guided_sr.io import coordinates, provenance, reading
    from guided_sr.io.false_colour import is_rendering
    from guided_sr.io.maps import Map
    from guided_sr.io.record import MAX_VALUES

    file = Map.open(path, nodata=np.nan)
    raster = file.header if file else None
    if raster is None or raster.values.size <= MAX_VALUES:
        raster = reading.read_any(path)
        try:
            raster = raster if is_rendering(raster) else reading.read_target(path)
        except InputError as error:
            yield "as a target", error
    height, width, bands = raster.values.shape
    yield "format", raster.format
    yield "size", f"{width}x{height}, {bands} band(s) of {raster.dtype}"
    if is_rendering(raster):
        yield "use", "as a guide only: it is a colour picture, not a measurement"
    yield "unit", raster.unit or ", ".join(unit or "none" for unit in raster.units)
    if raster.values.size <= MAX_VALUES:
        valid = raster.values[np.isfinite(raster.values)]
        if valid.size:
            yield (
                "values",
                f"{valid.min():.6g} to {valid.max():.6g}, mean {valid.mean(dtype=float):.6g}",
            )
        yield "missing", raster.values.size - valid.size
    yield from {"nodata": raster.nodata, "scales": raster.scales, "offsets": raster.offsets}.items()
    yield "band names", ", ".join(filter(None, raster.names))
    if raster.grid and not raster.fitted:
        yield "crs", raster.grid.crs and raster.grid.crs.split('"')[1]
        yield "transform", raster.grid.transform
        yield "bounds", coordinates.bounds(raster.grid)
        yield "native resolution", raster.native_resolution
    if raster.control:
        yield "control points", len(raster.control.points) or None
        yield "RPCs", raster.control.rpcs and "kept in a TIFF result"
    yield from raster.tags.items()
    for name, value in (provenance.read(path) or {}).items():
        yield f"made with {name}", value
    for note in raster.notes:
        yield "note", note
    yield "camera", raster.exif.get(Base.Model)
    yield "time", raster.exif.get(IFD.Exif, raster.exif).get(Base.DateTimeOriginal)
    yield "position", "GPS tags, kept in a TIFF result" * (IFD.GPSInfo in raster.exif)
    if raster.embedded:
        photo, view, shift = raster.embedded
        yield "photo", f"{photo.values.shape[1]}x{photo.values.shape[0]}, used as the guide"
        yield "field of view", view and f"{view:.3f} of the photo's width, shifted by {shift}"

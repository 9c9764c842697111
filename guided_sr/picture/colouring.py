"""The image itself: values as colours, and the photo's edges over them."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float, UInt8
from matplotlib.colors import Colormap, LinearSegmentedColormap
from scipy import ndimage

from guided_sr import colour
from guided_sr.picture import palettes, units
from guided_sr.picture.scale import Scale
from guided_sr.picture.style import Style
from guided_sr.picture.subject import Band, Subject

_LEAST_KELVIN = 2.0  # A narrower span would show an even wall's noise as a pattern.
_PRIMARIES = ("#ff0000", "#00ff00", "#0000ff")
_SAMPLE = 2**18
_MISSING_GREYS = (96, 120)
_EDGE_CONTRAST = 0.55
_PHOTO_NOISE = 0.012


class Key(NamedTuple):
    """How one band is coloured."""

    band: Band
    scale: Scale
    palette: Colormap


def keys(subject: Subject, style: Style) -> list[Key]:
    """Choose each band's scale and palette."""
    if len(subject.bands) == 1:
        maps = [palettes.named(style.palette or palettes.for_unit(subject.bands[0].unit))]
    else:
        maps = [LinearSegmentedColormap.from_list("", ["black", pure]) for pure in _PRIMARIES]
    return [
        Key(band, _scale(band, style, composite=len(maps) > 1), palette)
        for band, palette in zip(subject.bands, maps, strict=True)
    ]


def coloured(keys: list[Key]) -> UInt8[np.ndarray, "H W 3"]:
    """Add up the bands' colours. Missing pixels are chequered, as no palette is."""
    layers = (key.palette(key.scale(key.band.values), bytes=True)[..., :3] for key in keys)
    image = np.add.reduce(list(layers), dtype=np.uint8)
    rows, columns = np.nonzero(np.any([np.isnan(key.band.values) for key in keys], axis=0))
    side = max(max(image.shape) // 160, 1)
    image[rows, columns] = np.take(_MISSING_GREYS, (rows // side + columns // side) % 2)[:, None]
    return image


def with_edges(
    image: UInt8[np.ndarray, "H W 3"], photo: Float[np.ndarray, "H W channels"]
) -> UInt8[np.ndarray, "H W 3"]:
    """Lighten the bright side of each of the photo's edges, and darken the other."""
    grey = colour.rgb(photo) @ np.array(colour.LUMA, np.float32)
    width = max(max(grey.shape) / 1300, 0.6)
    detail = ndimage.gaussian_filter(grey, width) - ndimage.gaussian_filter(grey, 2.2 * width)
    level = max(np.quantile(np.abs(detail[::3, ::3]), 0.97), _PHOTO_NOISE)
    strength = np.maximum(np.abs(detail) / level - 0.15, 0)
    opacity = _EDGE_CONTRAST * np.tanh(strength)[..., None]
    ink = np.where(detail > 0, 255, 0).astype(np.float32)[..., None]
    return np.rint(image + opacity * (ink - image)).astype(np.uint8)


def _scale(band: Band, style: Style, *, composite: bool) -> Scale:
    known = band.values[np.isfinite(band.values)]
    if not known.size:
        return Scale.linear(0, 1)
    # Deblurring may raise a peak above its measurement, and denoising may lower it.
    both = np.append(band.measured, [known.min(), known.max()])
    ends = np.nanmin(both), np.nanmax(both)
    known = np.append(known[:: known.size // _SAMPLE | 1], ends)
    if style.span is not None:
        return Scale.fixed(style.span, known)
    if composite:
        return Scale.stretched(known)
    heat = units.temperature(band.unit)
    return Scale.equalised(known, _LEAST_KELVIN / heat.degree if heat else 0)

"""Colour maps."""

from matplotlib import colormaps
from matplotlib.colors import Colormap, LinearSegmentedColormap

from guided_sr.errors import InputError
from guided_sr.picture import units

_IRON = (
    (0.00, "#02010f"),
    (0.12, "#1c0570"),
    (0.26, "#670399"),
    (0.40, "#b00f8e"),
    (0.53, "#dc3b45"),
    (0.66, "#f2710a"),
    (0.80, "#fdb004"),
    (0.92, "#ffe452"),
    (1.00, "#fffff0"),
)
_OWN = {
    "iron": LinearSegmentedColormap.from_list("iron", _IRON, 1024),
    "depth": colormaps["turbo_r"],  # Near is red, and far is blue.
}


def named(name: str) -> Colormap:
    if name not in _OWN and name not in colormaps:
        raise InputError(
            f"There is no palette {name!r}. Choose iron, depth, or one of Matplotlib's, such as "
            "gray, turbo or viridis."
        )
    return _OWN.get(name) or colormaps[name]


def for_unit(unit: str) -> str:
    """The default palette's name."""
    return "iron" if units.temperature(unit) else "depth" if units.is_length(unit) else "viridis"

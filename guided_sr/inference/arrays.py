"""`upscale`: a measurement and a photo in, the measurement at the photo's resolution out."""

from importlib.util import find_spec
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from guided_sr.errors import InputError
from guided_sr.inference.inputs import as_target, check_channels_last, guide_image
from guided_sr.inference.passes import ModelLike
from guided_sr.inference.restoration import Restoration
from guided_sr.inference.settings import Noise, Settings


def upscale(
    target: ArrayLike,
    guide: ArrayLike | None = None,
    *,
    scale: float | None = None,
    model: ModelLike = "hybrid",
    degradation: str = "auto",
    blur: ArrayLike | None = None,
    noise: Noise = None,
    bounds: tuple[float | None, float | None] | None = None,
    confidence: ArrayLike | None = None,
    align: str = "auto",
    **more: Any,
) -> Any:
    """Return the target at the guide's resolution, as float32 in the target's own unit.

    The result is a NumPy array, `(H, W)` or `(H, W, bands)`. If an image is an `xarray.DataArray`,
    so is the result, and it is lazy if the image is; `docs/xarray.md` explains that.

    Args:
        target: `(h, w)` or `(h, w, bands)`, of any real type and unit, with NaN where missing.
        guide: `(H, W)` or `(H, W, channels)` showing the same view, with any bands in any unit.
        scale: Makes the output this many times the target's size. With no guide it defaults to 4.
        model: A model's name, a weight file or a workdir.
        degradation: `auto` estimates the sensor. `tof` also lets the guide move depth edges.
        blur: A Gaussian PSF's standard deviation in target pixels, or the PSF itself.
        noise: Its standard deviation in the target's unit.
        bounds: The least and the most that the result may be. Either may be None.
        confidence: Each sample's weight, in 0..1.
        align: `auto` moves the guide onto the target where the evidence is clear.
        more: The other fields of `Settings`, which also explains these.
    """
    sensor = {"degradation": degradation, "blur": blur, "noise": noise, "confidence": confidence}
    options = {"scale": scale, "model": model, "bounds": bounds, "align": align}
    return restore(target, guide, **sensor, **options, **more).values


def restore(target: ArrayLike, guide: ArrayLike | None = None, **options: Any) -> Any:
    """Like `upscale`, but return the uncertainty, the sensor and the alignment too.

    That is a `Restoration` or, if an image is a `DataArray`, a `LabelledRestoration`.
    """
    settings = Settings.of(options)
    if any(hasattr(image, "coords") for image in (target, guide)):
        if not find_spec("rioxarray") or not find_spec("dask"):
            raise InputError("A DataArray needs the xarray extra: pip install dask rioxarray.")
        from guided_sr.inference.labelled import LabelledRestoration

        return LabelledRestoration(target, guide, settings)
    measured = as_target(target)
    if guide is None:
        check_channels_last(measured.shape, "target")
    photo = None if guide is None else guide_image(guide)
    return Restoration(measured[..., 0] if np.ndim(target) == 2 else measured, photo, settings)

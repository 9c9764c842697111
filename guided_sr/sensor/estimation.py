"""Estimate a sensor's blur, aliasing and noise from one image, and a guide if it has one."""

from typing import NamedTuple

import numpy as np
from jaxtyping import Float
from scipy import ndimage, special

from guided_sr._support.threads import one_blas_thread
from guided_sr.sensor import blind, block_fits
from guided_sr.sensor.degradation import Degradation

# A guide that explains little, as a photo does of heat, counts the scene's softness as blur.
_LOG_SHARES, _GUIDE_WEIGHTS = (-2.5, -1.0), (100.0, 8.0)
# Too much deblurring costs more than too little, so with such a guide a low quantile is taken.
_SPECTRAL_TO_THERMAL_LOG_SHARES, _QUANTILES = (-2.5, -1.9), (0.45, 0.15)
_GUIDE_BLUR = 0.32  # In its own pixels. Chosen on Sentinel-2's training chips.
_POINT_SAMPLING = -0.22  # Within the lowest of the levels.
_NEGLIGIBLE_BLUR = 0.08
_LEAST_NOISE = 1e-4  # Of the range. At 0, the estimate would be taken for exact.
_WIDE_BLUR = 1.05  # Beyond it, deblurring in full would amplify any noise that was missed.
_ALIKE_BLURS = 0.12
_SHEER = 0.05  # Of a step, in the one beside it. A blur of 0.2 puts more there.
_LEVELS = np.arange(-30, 161) / 100


class Sensor(NamedTuple):
    """What is known or assumed of each band."""

    blur: Float[np.ndarray, " bands"]
    """The standard deviation of a Gaussian PSF, in target pixels."""
    aliasing: Float[np.ndarray, " bands"]
    """From 0 for area means, to 1 for samples that are taken at points."""
    noise: Float[np.ndarray, " bands"]
    """A standard deviation in the target's unit."""

    @classmethod
    def ideal(cls, bands: int) -> "Sensor":
        return cls(*np.zeros((3, bands)))

    def at(self, scale: float, kind: str = "area") -> Degradation:
        """The operator. Bands that have one PSF share the work on the guide."""
        optics = np.array(
            [self.blur, self.aliasing * (scale > 2)], np.float32
        )  # At x2, the two are one.
        return Degradation(kind, scale, *(optics if np.ptp(optics, axis=1).any() else optics[:, 0]))

    def describe(self, unit: str = "") -> str:
        """A few words for a report."""

        def span(values: np.ndarray, form: str) -> str:
            return " to ".join(dict.fromkeys(format(x, form) for x in (values.min(), values.max())))

        aliasing = f", aliasing {span(self.aliasing, '.1f')}" * bool(self.aliasing.any())
        noise = f"{span(self.noise, '.2g')} {unit}".strip()
        return f"blur {span(self.blur, '.2f')} px{aliasing}, noise {noise}"


@one_blas_thread()
def estimate_sensor(
    target: Float[np.ndarray, "h w bands"], guide: Float[np.ndarray, "H W channels"] | None
) -> Sensor:
    """Weigh what each band shows by itself against how well a blurred guide explains it.

    The guide covers the same area. A band with too few whole patches to judge is taken as ideal.
    """
    sensor = Sensor.ideal(target.shape[-1])
    fits = None if guide is None else block_fits.on_guide(target, guide)
    best_fit = fits.signal_log_share.min() if fits else -np.inf
    quantile = float(np.interp(best_fit, _SPECTRAL_TO_THERMAL_LOG_SHARES, _QUANTILES))
    ceilings = block_fits.noise_beside_bands(target)
    for index, band in enumerate(np.moveaxis(target, -1, 0)):
        if (patches := blind.sample_patches(band)) is None:
            continue
        logits, log_noise = blind.predict(blind.shipped_params(), patches)
        noise = min(float(np.exp(log_noise)) * blind.value_range(band), ceilings[index])
        log_posterior, unseen = np.interp(_LEVELS, blind.LEVELS, logits), 0.0
        if guide is not None and fits:
            curve = _smooth_curve(fits.log_share[index])
            weight = np.interp(curve.min(), _LOG_SHARES, _GUIDE_WEIGHTS)
            unseen = weight / max(_GUIDE_WEIGHTS) * _GUIDE_BLUR * len(target) / len(guide)
            log_posterior -= weight * curve
            # The quietest blocks say nothing of noise along edges, unless the guide explains those.
            ceiling = min(noise, fits.noise[index].min())
            noise = float(np.interp(curve.min(), _LOG_SHARES, (ceiling, noise)))
        if _has_sheer_edges(patches.reshape(-1, blind.SIDE, blind.SIDE)):
            log_posterior[_LEVELS > 0] = -np.inf
        sensor.blur[index], sensor.aliasing[index] = _optics(log_posterior, quantile, unseen)
        sensor.noise[index] = max(noise, _LEAST_NOISE * blind.value_range(band))
    # Slight differences between bands come from the scene, whose softness differs too.
    typical = np.median(sensor.blur)
    sensor.blur[np.abs(sensor.blur - typical) < _ALIKE_BLURS] = typical
    return sensor


def _has_sheer_edges(patches: np.ndarray) -> bool:
    """Whether most contrast lies in steps of one sample, as on a chart. No PSF leaves those."""
    steps = np.abs(np.diff([patches, patches.mT]))
    middle, flank = steps[..., 1:-1], np.maximum(steps[..., :-2], steps[..., 2:])
    return bool(np.sum(middle[flank < _SHEER * middle] ** 2) > np.sum(middle**2) / 2)


def _optics(log_posterior: np.ndarray, quantile: float, unseen: float) -> tuple[float, float]:
    """Choose the blur or the aliasing. A fit does not see the blur that the guide has too."""
    shares = np.cumsum(special.softmax(log_posterior))
    cautious, central = _LEVELS[np.searchsorted(shares, (quantile, max(_QUANTILES)))].tolist()
    level = min(central, max(cautious, 0.0))  # Doubt about a blur is no evidence of aliasing.
    if abs(level) <= _NEGLIGIBLE_BLUR:
        return 0.0, 0.0
    if level < 0:
        return 0.0, min(level / _POINT_SAMPLING, 1)
    return min(float(np.hypot(level, unseen)), _WIDE_BLUR + (level - _WIDE_BLUR) / 3), 0.0


def _smooth_curve(values: np.ndarray) -> np.ndarray:
    """Interpolate with a cubic, so that the minimum need not be a sensor that was tried."""
    places = np.interp(_LEVELS, block_fits.LEVELS, np.arange(len(values)))
    return ndimage.map_coordinates(values, [places], mode="nearest")

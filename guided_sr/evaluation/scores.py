"""One image's scores under a protocol."""

from collections import OrderedDict

import jax
import numpy as np
from jaxtyping import Array

from guided_sr import metrics
from guided_sr.evaluation.cases import Case, quantised
from guided_sr.evaluation.full_resolution import no_reference_scores
from guided_sr.evaluation.methods import scored
from guided_sr.evaluation.protocols import Protocol
from guided_sr.imaging import channels
from guided_sr.picture.units import temperature
from guided_sr.sensor.degradation import Degradation
from guided_sr.sensor.grid import Grid

_LEVELS = 255


def score(values: np.ndarray, case: Case, protocol: Protocol, unit: str = "") -> dict[str, float]:
    """Return PSNR, SSIM and RMSE; for several bands SAM, ERGAS and Q2n; for heat, errors in K.

    The RMSE of integer data is in 8-bit levels, and that of floats in their own unit. A protocol
    with no reference gives HQNR instead.
    """
    if not protocol.reference:
        assert case.guide is not None
        fine = Grid((len(values), values.shape[1]))
        grids = fine.resized(case.target.shape), fine
        sensor = Degradation("area", case.ratio, protocol.blur, grids=grids)
        return no_reference_scores(values, case.target, case.guide, sensor)
    truth, scale = case.truth, round(case.ratio)
    values = quantised(values, truth) if protocol.quantise else values
    kelvin = heat.degree if (heat := temperature(unit or truth.unit)) else None
    data_range = np.ptp(truth.limits)
    found = _scores(
        values, truth.target, scored(case, protocol), data_range, protocol, scale, kelvin
    )
    scores = {name: float(value) for name, value in found.items()}
    for name in scores.keys() & {"rmse", "band_rmse"}:
        scores[name] *= _LEVELS / truth.peak if truth.peak and not protocol.stored_unit else 1
    return scores


@jax.jit(static_argnums=(4, 5, 6))
def _scores(
    a: Array,
    b: Array,
    mask: Array,
    data_range: Array,
    protocol: Protocol,
    scale: int,
    kelvin: float | None,
) -> OrderedDict[str, Array]:
    border = scale if protocol.border is None else protocol.border
    scores = OrderedDict(  # JAX would sort a plain dictionary.
        psnr=metrics.psnr(a, b, data_range=data_range, border=border, mask=mask),
        ssim=metrics.ssim(
            a, b, data_range=data_range, border=border, mask=mask, pool=protocol.pool_ssim
        ),
        rmse=metrics.rmse(a, b, border=protocol.rmse_border, mask=mask),
    )
    if protocol.stored_unit:
        scores["mae"] = metrics.mae(a, b, border=protocol.rmse_border, mask=mask)
    if b.shape[-1] > 1:
        bands = map(channels.first, (a, b, mask))
        by_band = jax.vmap(
            lambda a, b, mask: metrics.rmse(a, b, border=protocol.rmse_border, mask=mask)
        )
        scores["band_rmse"] = by_band(*bands).mean()
        scores["sam"] = metrics.sam(a, b, border=border, mask=mask)
        scores["ergas"] = metrics.ergas(a, b, scale=scale, border=border, mask=mask)
        scores["q2n"] = metrics.q2n(a, b, border=border, mask=mask)
    if kelvin:
        scores["mae_kelvin"] = kelvin * metrics.mae(a, b, border=border, mask=mask)
        scores["hot_spot_kelvin"] = kelvin * metrics.hot_spot_error(a, b, border=border, mask=mask)
    return scores

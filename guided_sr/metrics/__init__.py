"""Scores of one image against another.

Images are `(..., height, width, bands)`, or plain `(height, width)`, and there is one score for
each image of a batch. `border` pixels are dropped from every side, and only pixels where `mask` is
true count. The data range is never guessed.
"""

from guided_sr.metrics.fidelity import ergas, hot_spot_error, mae, psnr, rmse, sam, ssim
from guided_sr.metrics.no_reference import d_lambda, d_s, hqnr
from guided_sr.metrics.quality_index import q2n, q_index

__all__ = [
    "d_lambda",
    "d_s",
    "ergas",
    "hot_spot_error",
    "hqnr",
    "mae",
    "psnr",
    "q2n",
    "q_index",
    "rmse",
    "sam",
    "ssim",
]

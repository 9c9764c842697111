"""Sharpen three days of a made-up scene on two worker processes. It needs the `xarray` extra.

To use a real cluster instead, give `Client` its scheduler's address.
"""

import numpy as np
import xarray as xr
from dask.distributed import Client, LocalCluster

import guided_sr
from guided_sr.data import scenes


def stack(frames: list[np.ndarray], metres: float) -> xr.DataArray:
    centres = metres * (np.arange(len(frames[0])) + 0.5)
    days = np.datetime64("2024-06-01") + np.arange(len(frames), dtype="timedelta64[D]")
    coords = {"time": days, "y": 4.5e6 - centres, "x": 4.4e5 + centres}
    return xr.DataArray(np.stack(frames), coords, ("time", "y", "x", "band")).chunk(time=1)


def main() -> None:
    pairs = [scenes.draw("spectral", seed=9000 + day) for day in range(3)]
    sensor = guided_sr.Degradation("area", 4, blur=0.4)
    coarse = stack([sensor.on_host(pair.target) for pair in pairs], metres=40)
    guide = stack([pair.guide for pair in pairs], metres=10)
    truth = stack([pair.target for pair in pairs], metres=10)

    # Nothing is computed yet.
    results = [guided_sr.upscale(coarse, guide, model=name) for name in ("bicubic", "hybrid")]
    errors = xr.concat([((result - truth) ** 2).mean() ** 0.5 for result in results], "model")

    loopback = {"host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, threads_per_worker=1, **loopback) as cluster, Client(cluster):
        bicubic, hybrid = errors.compute().values
    print(f"{dict(results[1].sizes)}. RMSE: bicubic {bicubic:.4f}, hybrid {hybrid:.4f}")
    assert hybrid < 0.6 * bicubic


if __name__ == "__main__":  # Each worker imports this file.
    main()

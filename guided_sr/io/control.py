"""Ground control points and rational polynomials, which place an image without a transform."""

from typing import Any, NamedTuple

import numpy as np
from jaxtyping import Float

from guided_sr.sensor.grid import Grid, Shape

_MAX_RESIDUAL = 0.25  # In pixels.


class Control(NamedTuple):
    """A file's GCPs, its RPCs, or both."""

    points: Float[np.ndarray, "points 5"]
    """Column, row, x, y and z."""
    crs: str
    rpcs: dict[str, Any] | None

    @classmethod
    def of(cls, file: Any) -> "Control | None":
        """Take them from a rasterio dataset."""
        (gcps, crs), rpcs = file.gcps, file.rpcs
        points = np.array([[p.col, p.row, p.x, p.y, p.z or 0] for p in gcps]).reshape(-1, 5)
        if not gcps and not rpcs:
            return None
        return cls(points, crs.to_wkt() if crs else "", rpcs and rpcs.to_dict())

    def moved(self, to_new: Float[np.ndarray, "3 3"]) -> "Control":
        """Return them for other pixels, given the shift and scale from old pixels to new."""
        scales, shifts = to_new.diagonal()[:2], to_new[:2, 2]
        points = np.hstack([self.points[:, :2] * scales + shifts, self.points[:, 2:]])
        rpcs = self.rpcs and dict(self.rpcs)
        for axis, scale, shift in zip(("samp", "line"), scales, shifts, strict=True):
            if rpcs:  # They count from the first pixel's centre.
                rpcs[f"{axis}_off"] = float((rpcs[f"{axis}_off"] + 0.5) * scale + shift - 0.5)
                rpcs[f"{axis}_scale"] *= float(scale)
        return Control(points, self.crs, rpcs)

    def as_grid(self, shape: Shape) -> Grid | None:
        """Return the grid that says the same, if the geometry is that close to affine."""
        points, crs = (self.points, self.crs) if len(self.points) else self._sampled(shape)
        if len(points) < 3 or not np.isfinite(points).all():
            return None
        centre = points.mean(axis=0)
        pixels, places = (points - centre)[:, :2], (points - centre)[:, 2:4]
        linear = np.linalg.lstsq(pixels, places)[0].T
        if np.linalg.matrix_rank(linear) < 2:
            return None
        if np.abs(np.linalg.solve(linear, places.T) - pixels.T).max() > _MAX_RESIDUAL:
            return None
        transform = np.column_stack([linear, centre[2:4] - linear @ centre[:2]])
        return Grid(shape, tuple(transform.ravel().tolist()), crs)

    def _sampled(self, shape: Shape) -> tuple[np.ndarray, str]:
        """Points that the RPCs give at the scene's mean height."""
        from rasterio.crs import CRS
        from rasterio.rpc import RPC
        from rasterio.transform import RPCTransformer

        assert self.rpcs
        rows, columns = np.mgrid[0 : shape[0] : 5j, 0 : shape[1] : 5j].reshape(2, -1)
        heights = np.full(len(rows), self.rpcs["height_off"])
        with RPCTransformer(RPC(**self.rpcs), RPC_PIXEL_ERROR_THRESHOLD=1e-6) as transformer:
            x, y = transformer.xy(rows, columns, heights, offset="ul")
        return np.column_stack([columns, rows, x, y, heights]), CRS.from_epsg(4326).to_wkt()

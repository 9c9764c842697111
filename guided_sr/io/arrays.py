"""NumPy's `.npy` and MATLAB's `.mat`."""

from pathlib import Path

import numpy as np

from guided_sr.errors import InputError
from guided_sr.io.record import Raster, as_values, check_size


def read_npy(path: Path) -> Raster:
    """Read an array of `(height, width)` or `(height, width, bands)`."""
    stored = np.lib.format.open_memmap(path, "r")
    check_size(*stored.shape)
    return Raster(as_values(np.asarray(stored)), stored.dtype.newbyteorder("="), "NumPy")


def write_npy(path: Path, stored: np.ndarray) -> None:
    """Write `(height, width, bands)`, and one band without its axis."""
    stored = np.ascontiguousarray(stored[..., 0] if stored.shape[-1] == 1 else stored)
    with path.open("wb") as file:  # `np.save` does not notice a failure in its last bytes.
        np.lib.format.write_array_header_1_0(file, np.lib.format.header_data_from_array_1_0(stored))
        file.write(stored.data)


def read_mat(path: Path) -> Raster:
    """Read the one variable that is an image."""
    import h5py
    import scipy.io

    if h5py.is_hdf5(path):  # Version 7.3, whose axes are reversed.
        with h5py.File(path) as file:
            name = _only_image({name: getattr(item, "shape", ()) for name, item in file.items()})
            stored = file[name][()].T
    else:
        try:
            name = _only_image({name: shape for name, shape, _ in scipy.io.whosmat(path)})
        except scipy.io.matlab.MatReadError as error:
            raise InputError(str(error)) from error
        stored = np.asarray(scipy.io.loadmat(path, variable_names=[name])[name])
    return Raster(as_values(stored), stored.dtype, "MATLAB")


def _only_image(shapes: dict[str, tuple[int, ...]]) -> str:
    images = [name for name, shape in shapes.items() if sum(side > 1 for side in shape) >= 2]
    if len(images) != 1:
        raise InputError(
            f"it must hold one image, not {len(images)}: {', '.join(images) or 'none'}"
        )
    check_size(*shapes[images[0]])
    return images[0]

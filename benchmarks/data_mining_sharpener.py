"""Run python-dms on the temperatures that `guided-sr eval --save-inputs` wrote.

python benchmarks/data_mining_sharpener.py INPUTS OUTPUT WINDOW

It needs GDAL's own Python bindings, as from conda-forge, and nothing of guided_sr. WINDOW is the
side of the local regressions in coarse pixels, or 0 for the global one alone.
"""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from osgeo import gdal, osr
from pyDMS.pyDMS import DecisionTreeSharpener

_FINE_METRES = 250


def sharpen(target: np.ndarray, guide: np.ndarray, window: int) -> np.ndarray:
    """Gao et al.'s regression trees, and then their correction by the residual."""
    with TemporaryDirectory() as folder:
        coarse, fine = f"{folder}/coarse.tif", f"{folder}/fine.tif"
        _write(coarse, target, _FINE_METRES * len(guide) / len(target))
        _write(fine, guide, _FINE_METRES)
        sharpener = DecisionTreeSharpener(
            [fine],
            [coarse],
            movingWindowSize=window,
            disaggregatingTemperature=True,
            baggingRegressorOpt={"random_state": 0},
        )
        sharpener.trainSharpener()
        _, corrected = sharpener.residualAnalysis(sharpener.applySharpener(fine, coarse), coarse)
        return corrected.ReadAsArray()


def _write(path: str, image: np.ndarray, metres: float) -> None:
    """The place on the map is arbitrary."""
    height, width, bands = image.shape
    with gdal.GetDriverByName("GTiff").Create(path, width, height, bands, gdal.GDT_Float32) as file:
        file.SetSpatialRef(osr.SpatialReference(epsg=32631))
        file.SetGeoTransform((400_000, metres, 0, 5_000_000, 0, -metres))
        file.WriteArray(np.moveaxis(image, -1, 0))


def main(inputs: Path, output: Path, window: int) -> None:
    gdal.UseExceptions()
    output.mkdir()
    for path in sorted((inputs / "target").iterdir()):
        guide = np.load(inputs / "guide" / path.name)
        np.save(output / path.name, sharpen(np.load(path), guide, window))


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]), int(sys.argv[3]))

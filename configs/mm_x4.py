"""The shipped mm model at x4, with the sensor's operator in its stages.

    python train.py --config configs/mm_x4.py --config.data.root=DATA

It takes about 35 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config, source


def get_config() -> ConfigDict:
    config = load_config("mm_cave_x4")
    config.model.update(sensor_operator=True, stages=6, atoms=32, kernel_size=5)
    config.data.sources = {
        "cave": source("cave", "cave", weight=15, remix=0.1, rescale=0.4),
        "cubes": source("cave_cubes", "cave_cubes", subset="all", weight=2, rescale=0.4),
        "scenes": source("procedural", subset="spectral", weight=3, soften=0.7),
    }
    config.steps = 7000
    config.loss.update(pixel="psnr", psnr_ceiling=52.0)
    config.optimizer.update(learning_rate=2.5e-3, weight_decay=0.03)
    return config

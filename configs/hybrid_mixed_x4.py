"""The hybrid model at x4 for every kind of sampling. Train hybrid_sensor_x4 first.

    python train.py --config configs/hybrid_mixed_x4.py --config.data.root=DATA

It takes about 30 minutes on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config, source


def get_config() -> ConfigDict:
    config = load_config("hybrid_sensor_x4")
    config.init_from = "runs/hybrid_sensor_x4"
    config.seed = 3
    config.steps = 18000
    config.optimizer.update(learning_rate=1.1e-3, schedule="linear", warmup=0.01)
    config.data.degradation = "area,area,bicubic," * 5 + "area,area,pyramid,area,gaussian,bilinear"

    sources = config.data.sources
    sources.modis = source("pairs", "modis/train", weight=4)
    sources.cave.weight, sources.sentinel.weight, sources.middlebury.weight = 20.0, 5.0, 18.0
    return config

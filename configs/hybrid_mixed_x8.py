"""The hybrid model at x8 for every kind of sampling. Train hybrid_sensor_x8 first.

    python train.py --config configs/hybrid_mixed_x8.py --config.data.root=DATA

It takes about 35 minutes on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_sensor_x8")
    config.init_from = "runs/hybrid_sensor_x8"
    config.seed = 3
    config.steps = 17000
    config.optimizer.update(learning_rate=1.1e-3, schedule="linear", warmup=0.01)
    config.data.degradation = "area,area,bicubic," * 5 + "area,bicubic,pyramid,bicubic,gaussian"
    config.data.sources.middlebury.weight = 24.0
    return config

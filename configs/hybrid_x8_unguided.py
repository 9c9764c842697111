"""The hybrid model at x8 for heat alone and with no guide, to tell what a guide is worth.

    python train.py --config configs/hybrid_x8_unguided.py --config.data.root=DATA

Train hybrid_x8 first. It takes about 7 minutes on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config

THERMAL = ("pbvs", "ulb17", "tno", "thermal", "warm_middlebury")


def get_config() -> ConfigDict:
    config = load_config("hybrid_x8")
    config.init_from = "runs/hybrid_x8"
    config.steps = 3000
    config.optimizer.learning_rate = 6e-4
    for name, entry in config.data.sources.items():
        entry.weight *= name in THERMAL
        entry.augment.no_guide = 1.0
    return config

"""The shipped lamar model at x8. Train lamar_x4 first.

    python train.py --config configs/lamar_x8.py --config.data.root=DATA

It takes about 9 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("lamar_x4")
    config.model.scale = 8
    config.init_from = "runs/lamar_x4"
    config.data.patch_size = 160
    config.steps = 2000
    config.optimizer.learning_rate = 1.5e-3
    return config

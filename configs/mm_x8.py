"""The shipped mm model at x8. Train mm_x4 first.

    python train.py --config configs/mm_x8.py --config.data.root=DATA

It takes about 17 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("mm_x4")
    config.model.scale = 8
    config.init_from = "runs/mm_x4"
    config.data.patch_size = 96
    config.batch_size = 4
    config.steps = 2600
    config.optimizer.learning_rate = 2e-3
    return config

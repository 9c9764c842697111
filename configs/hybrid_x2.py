"""The shipped hybrid model at x2. Train hybrid_x4 first.

    python train.py --config configs/hybrid_x2.py --config.data.root=DATA

It takes about 8 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_x4")
    config.model.scale = 2
    config.init_from = "runs/hybrid_x4"
    config.data.patch_size = 64
    config.steps = 5000
    config.optimizer.learning_rate = 1.5e-3
    return config

"""The shipped hybrid model at x4. Train hybrid_base first.

    python train.py --config configs/hybrid_x4.py --config.data.root=DATA

It takes about 10 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_base")
    config.init_from = "runs/hybrid_base"
    config.steps = 5000
    config.optimizer.learning_rate = 8e-4
    # Spectral patches already score above the base's ceiling, so they taught it little.
    config.loss.psnr_ceiling = 56.0
    config.data.sources.cave.weight = 36.0
    config.data.sources.cave.augment.update(remix=0.1, recolour=0.03, grey=0.25, misalign=0.03)
    config.data.sources.outdoor_photos.weight = 7.0
    config.seed = 1
    return config

"""The shipped hybrid model at x4. Train hybrid_mixed_x4 first.

    python train.py --config configs/hybrid_x4.py --config.data.root=DATA

It takes about 35 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config, source


def get_config() -> ConfigDict:
    config = load_config("hybrid_mixed_x4")
    config.init_from = "runs/hybrid_mixed_x4"
    config.seed = 4
    config.steps = 20000
    config.optimizer.learning_rate = 8e-4
    config.data.degradation = "area,area,bicubic,area,bicubic," * 5 + "pyramid,gaussian,bilinear"

    sources = config.data.sources
    sources.modis = source("pairs", "modis/train", weight=3, misalign=0.8, max_shift=2.5)
    sources.middlebury.weight, sources.depth.weight, sources.aerial_photos.weight = 25.0, 8.0, 7.0
    sources.middlebury.augment.update(misalign=0.25, no_guide=0.06)
    sources.aerial_photos.augment.update(max_noise=0.015, misalign=0.4, max_shift=0.7)
    return config

"""The shipped hybrid model at x8. Train hybrid_mixed_x8 first.

    python train.py --config configs/hybrid_x8.py --config.data.root=DATA

It takes about 20 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_mixed_x8")
    config.init_from = "runs/hybrid_mixed_x8"
    config.seed = 4
    config.steps = 9000
    config.optimizer.learning_rate = 6e-4
    config.data.degradation = "area,bicubic," * 9 + "area,pyramid,area,gaussian"

    sources = config.data.sources
    sources.pbvs.weight, sources.middlebury.weight, sources.depth.weight = 40.0, 30.0, 10.0
    sources.pbvs.augment.update(no_guide=0.06, recolour=0.1, invert=0.03, grey=0.05)
    sources.middlebury.augment.update(no_guide=0.05, magnify=0.1, rescale=0.5)
    return config

"""The shipped hybrid model at x2. Train hybrid_x4 first.

    python train.py --config configs/hybrid_x2.py --config.data.root=DATA

It takes about 15 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_x4")
    config.model.scale = 2
    config.init_from = "runs/hybrid_x4"
    config.data.patch_size = 64
    config.steps = 11000
    config.optimizer.learning_rate = 1.3e-3
    config.data.degradation = "area,area,area,bicubic," * 4 + "area,pyramid"

    sources = config.data.sources
    sources.modis.weight, sources.sentinel.weight, sources.aerial_photos.weight = 0.0, 12.0, 8.0
    # At this ratio, a thermal camera's own image is too soft to stand for the scene.
    for name in ("pbvs", "pbvs_aligned", "ulb17", "tno"):
        sources[name].augment.update(rescale=0.9, magnify=0.0)
    return config

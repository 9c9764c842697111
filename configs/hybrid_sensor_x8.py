"""Teaches the hybrid model at x8 blur, noise, weights and displaced edges.

    python train.py --config configs/hybrid_sensor_x8.py --config.data.root=DATA

Train hybrid_ideal_x8 first. It takes about 25 minutes on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_sensor_x4")
    config.model.scale = 8
    config.init_from = "runs/hybrid_ideal_x8"
    config.data.patch_size = 160
    config.batch_size = 4
    config.steps = 9638
    config.optimizer.warmup = 0.0146
    config.data.degradation = "area,area,bicubic"

    sources = config.data.sources
    sources.sentinel.weight = 0.0  # Its chips are smaller than a patch.
    sources.pbvs.weight, sources.middlebury.weight, sources.depth.weight = 28.0, 20.0, 8.0
    sources.middlebury.augment.update(misalign=0.15, magnify=0.2)
    for name in ("middlebury", "depth", "nyu"):
        sources[name].augment.update(time_of_flight=0.45, real_sensor=0.35)
    return config

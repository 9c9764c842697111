"""The hybrid model at x8 for an ideal sensor. Train hybrid_ideal_x4 first.

    python train.py --config configs/hybrid_ideal_x8.py --config.data.root=DATA

It takes about 40 minutes on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_ideal_x4")
    config.model.scale = 8
    config.init_from = "runs/hybrid_ideal_x4"
    config.data.patch_size = 160
    config.batch_size = 4
    config.steps = 20000
    config.optimizer.learning_rate = 1.3e-3
    # At this scale a pair's own offset is under half a target pixel, so `auto` often keeps it.
    config.data.sources.ulb17_as_shot = config.data.sources.ulb17.to_dict()
    config.data.sources.ulb17_as_shot.update(align=False, weight=8.0)
    config.data.sources.ulb17_as_shot.augment.misalign = 0.0
    config.data.sources.ulb17.weight = 16.0
    config.data.sources.cave.weight = 22.0
    config.data.sources.middlebury.weight = 22.0
    config.data.sources.warm_middlebury.weight = 10.0
    return config

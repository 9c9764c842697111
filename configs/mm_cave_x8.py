"""The MM paper's two stages on CAVE at x8, by a recipe that converges quickly.

    python train.py --config configs/mm_cave_x8.py --config.data.root=DATA/cave

It has not been run to the end.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("mm_cave_x4")
    config.model.scale = 8
    config.data.patch_size = 96
    config.batch_size = 4
    return config

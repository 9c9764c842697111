"""The shipped mm_paper model at x8: the paper's two stages, by a recipe that converges quickly.

    python train.py --config configs/mm_cave_x8.py --config.data.root=DATA/cave

Train mm_cave_x4 first. It takes about 5 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("mm_cave_x4")
    config.model.scale = 8
    config.init_from = "runs/mm_cave_x4"
    config.steps = 2500
    config.data.patch_size = 96
    config.batch_size = 4
    return config

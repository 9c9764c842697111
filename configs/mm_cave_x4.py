"""The shipped mm_paper model at x4: the paper's two stages, by a recipe that converges quickly.

    python train.py --config configs/mm_cave_x4.py --config.data.root=DATA/cave

It takes about 12 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source


def get_config() -> ConfigDict:
    config = base_config("mm")
    config.model.update(consistent=True, linear_guide=True)
    config.data.sources.cave = source("cave", remix=0.3)
    config.steps = 5000
    config.batch_size = 8
    config.validate_every = 1000
    return config

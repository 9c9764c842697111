"""A two-stage MM network on procedural scenes, which need no download.

    python train.py --config configs/quickstart.py

It takes one to four minutes on two CPU cores.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config, source


def get_config() -> ConfigDict:
    config = load_config("mm_cave_x4")
    config.data.sources = {"scenes": source("procedural", subset="spectral", soften=0.5)}
    config.steps = 600
    config.validate_every = 200
    return config

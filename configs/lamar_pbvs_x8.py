"""The shipped lamar_paper model at x8: the paper's form, on well-registered pairs.

    python train.py --config configs/lamar_pbvs_x8.py --config.data.root=DATA/pbvs

It takes about 15 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config, source


def get_config() -> ConfigDict:
    config = load_config("lamar_ulb17_x4")
    config.model.scale = 8
    config.data.sources = {"pbvs": source("pairs", simulate=True)}
    config.data.patch_size = 160
    config.steps = 3000
    config.validate_every = 1500
    return config

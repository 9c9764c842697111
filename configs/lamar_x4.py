"""The shipped lamar model at x4.

    python train.py --config configs/lamar_x4.py --config.data.root=DATA

It takes about 20 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source


def get_config() -> ConfigDict:
    config = base_config("lamar")
    config.model.update(additive=True, consistent=True)
    varied = {"invert": 0.2, "soften": 0.3, "misalign": 0.5, "max_shift": 6.0}
    varied |= {"recolour": 0.5, "dark_guide": 0.1, "wrong_guide": 0.05, "no_guide": 0.1}
    config.data.sources = {
        "ulb17": source("pairs", "ulb17", weight=6, rescale=0.3, **varied),
        "tno": source("pairs", "tno", weight=2, rescale=0.5, **varied),
        "scenes": source("procedural", subset="thermal", weight=2, **varied),
    }
    config.data.degradation = "bicubic,area,bicubic"
    config.data.patch_size = 96
    config.steps = 4000
    config.batch_size = 6
    config.loss.pixel = "psnr"
    config.optimizer.weight_decay = 0.03
    config.validate_every = 1000
    return config

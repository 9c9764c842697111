"""The shipped lamar_paper model at x4: the paper's form, with its adversarial loss.

    python train.py --config configs/lamar_ulb17_x4.py --config.data.root=DATA/ulb17

It takes about 17 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source


def get_config() -> ConfigDict:
    config = base_config("lamar")
    config.data.sources.ulb17 = source("pairs", invert=0.5)
    config.data.patch_size = 128
    config.steps = 1500
    config.batch_size = 4
    config.loss.update(pixel="mse", pixel_weight=2000.0, adversarial_weight=1.0)
    # At the generator's pace, the discriminator wins and costs most of the gain over bicubic.
    config.optimizer.discriminator_learning_rate = 1e-5
    return config

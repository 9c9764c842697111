from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source


def get_config() -> ConfigDict:
    config = base_config("lamar")
    config.data.sources.ulb17 = source("pairs", invert=0.5)
    config.batch_size = 8
    config.loss.update(pixel="mse", pixel_weight=2000.0, adversarial_weight=1.0)
    return config

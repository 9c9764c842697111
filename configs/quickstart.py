from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source


def get_config() -> ConfigDict:
    config = base_config("mm")
    config.data.sources.scenes = source("procedural", subset="spectral")
    config.steps = 1000
    config.batch_size = 8
    return config

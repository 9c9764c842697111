from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source


def get_config() -> ConfigDict:
    config = base_config("mm")
    config.data.sources.cave = source("cave", remix=0.3)
    return config

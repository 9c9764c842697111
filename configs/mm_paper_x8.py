from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("mm_paper_x4")
    config.model.scale = 8
    return config

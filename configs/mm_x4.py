from ml_collections import ConfigDict

from guided_sr.training.config import load_config, source


def get_config() -> ConfigDict:
    config = load_config("mm_cave_x4")
    config.data.sources = {
        "cave": source("cave", "cave", weight=6, remix=0.3, rescale=0.4),
        "cubes": source("cave_cubes", "cave_cubes", subset="all", weight=1, rescale=0.4),
        "scenes": source("procedural", subset="spectral", weight=3, soften=0.5),
    }
    return config

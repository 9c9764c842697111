"""The run that wrote the weight file and the checkpoint in `format_1/`."""

from guided_sr.training.config import base_config, source


def get_config():
    config = base_config("mm")
    config.model.update(atoms=4, kernel_size=3, initial_deviation=0.2)
    config.data.sources.own = source("pairs")
    config.data.patch_size = 32
    config.update(steps=3, batch_size=8)
    return config

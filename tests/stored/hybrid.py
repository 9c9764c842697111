"""The run that wrote `hybrid_1/`, `hybrid_2/` and `hybrid_3/`, each with that weight format."""

from guided_sr.training.config import base_config, source


def get_config():
    config = base_config("hybrid")
    config.model.update(width=4, blocks=1)
    config.data.sources.scenes = source("procedural", subset="thermal")
    config.data.patch_size = 32
    config.optimizer.learning_rate = 0.05
    config.update(steps=3, batch_size=8)
    return config

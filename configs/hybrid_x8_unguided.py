from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_x8")
    config.init_from = "runs/hybrid_x8"
    config.data.degradation = "bicubic"
    config.steps = 1200
    config.optimizer.learning_rate = 5e-4
    for name, source in config.data.sources.items():
        source.augment.update(no_guide=1.0, noise=0.0)
        source.weight *= name in ("ulb17", "tno", "thermal")
    return config

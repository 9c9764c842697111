"""The shipped lamar model at x8. Train lamar_x4 first.

    python train.py --config configs/lamar_x8.py --config.data.root=DATA

It takes about 12 minutes on one CPU core. Scores: docs/results.md.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config, source


def get_config() -> ConfigDict:
    config = load_config("lamar_x4")
    config.model.scale = 8
    config.init_from = "runs/lamar_x4"
    config.model.whole_guide = True
    config.data.patch_size = 160
    config.batch_size = 4
    config.steps = 8000
    config.optimizer.learning_rate = 1.5e-3
    config.validate_every = 2000
    varied = {"rescale": 0.2, "invert": 0.1, "no_guide": 0.06, "wrong_guide": 0.03}
    config.data.sources.pbvs = source(
        "pairs", "pbvs", weight=30, simulate=True, misalign=0.1, max_shift=2.0, **varied
    )
    return config

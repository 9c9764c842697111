"""The MM paper's literal recipe at x8. No one band reproduces the paper's bicubic column there.

    python train.py --config configs/mm_paper_x8.py --config.data.root=CAVE

It is meant for an accelerator, and has not been run to the end.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("mm_paper_x4")
    config.model.scale = 8
    return config

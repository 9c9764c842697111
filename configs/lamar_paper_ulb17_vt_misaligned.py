"""The LaMAR paper's recipe with moved guides. Score it with --protocol ulb17_vt_misaligned.

    python train.py --config configs/lamar_paper_ulb17_vt_misaligned.py --config.data.root=ULB17_VT

It is meant for an accelerator, and has not been run to the end.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("lamar_paper_ulb17_vt")
    config.data.sources.thermal.augment.update(
        misalign=1.0, max_shift=8.0, max_zoom=0.04, max_rotation=2.0
    )
    return config

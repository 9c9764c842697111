"""The LaMAR paper's literal recipe on the aligned FLIR ADAS release.

    python train.py --config configs/lamar_paper_flir.py --config.data.root=FLIR

It is meant for an accelerator, and has not been run to the end.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("lamar_paper_ulb17_vt")
    config.data.sources.thermal.dataset = "flir_aligned"
    config.data.update(degradation="bicubic", patch_size=512)
    config.batch_size = 16
    config.steps = 100 * 3304 // 16  # A fifth of the 4129 training pairs is held out.
    return config

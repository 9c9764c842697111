"""The LaMAR paper's literal recipe on ULB17-VT, with the largest square patches that fit.

    python train.py --config configs/lamar_paper_ulb17_vt.py --config.data.root=ULB17_VT

It is meant for an accelerator, and has not been run to the end.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source


def get_config() -> ConfigDict:
    config = base_config("lamar")
    config.model.update(normalisation="range", amplitude=0.5)  # Where tanh is nearly straight.
    config.data.sources.thermal = source("ulb17_vt", transpose=False)
    config.data.update(degradation="pyramid", patch_size=240)
    config.batch_size = 12
    config.steps = 300 * 280 // 12
    config.loss.update(pixel="mse", pixel_weight=2000.0, adversarial_weight=1.0)
    config.optimizer.update(name="adam", learning_rate=1e-4, schedule="constant", warmup=0.0)
    return config

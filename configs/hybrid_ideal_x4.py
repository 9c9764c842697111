"""The hybrid model at x4 for an ideal sensor. Train hybrid_base first.

    python train.py --config configs/hybrid_ideal_x4.py --config.data.root=DATA

It takes about 45 minutes on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config


def get_config() -> ConfigDict:
    config = load_config("hybrid_base")
    config.model.update(context=16, revise=True)
    config.init_from = "runs/hybrid_base"
    config.seed = 1
    config.steps = 28000
    config.optimizer.learning_rate = 1.5e-3
    # Spectral patches already score above the base's ceiling, so they taught it little.
    config.loss.psnr_ceiling = 56.0
    config.data.degradation = "bicubic,area," * 6 + "gaussian,bicubic,pyramid,bicubic,bilinear"

    sources = config.data.sources
    sources.cave.weight, sources.outdoor_photos.weight, sources.middlebury.weight = 32.0, 7.0, 17.0
    sources.cave.augment.update(remix=0.1, recolour=0.02, grey=0.25, misalign=0.03)
    # Two real lenses never share a viewpoint. A model that has seen only exact pairs trusts the
    # photo's edge even where the measurement places it better.
    sources.middlebury.augment.update(misalign=0.4, max_shift=2.0, max_zoom=0.01, soften=0.1)
    sources.thermal.augment.update(misalign=0.85, magnify=0.3)
    for name in ("ulb17", "tno"):
        sources[name].augment.update(magnify=0.25, misalign=0.25, other_sensor=0.55)
    sources.warm_middlebury = sources.middlebury.to_dict() | {"weight": 7.0}
    sources.warm_middlebury.augment.update(as_heat=1.0, misalign=0.85, max_shift=3.0, magnify=0.3)
    return config

"""What the shipped hybrid weights start from.

    python train.py --config configs/hybrid_base.py --config.data.root=DATA

It takes about 50 minutes on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source

SENSOR = {"other_sensor": 0.4, "noise": 0.2}
UNRELIABLE = {"wrong_guide": 0.06, "no_guide": 0.06, "dark_guide": 0.08, "grey": 0.15}
SPECTRAL = SENSOR | {"grey": 0.4, "misalign": 0.1, "max_shift": 1.0, "no_guide": 0.02}
DEPTH = SENSOR | UNRELIABLE | {"invert": 0.5, "recolour": 0.6}
THERMAL = DEPTH | {"invert": 0.2, "soften": 0.3, "misalign": 0.4, "max_shift": 3.0}


def get_config() -> ConfigDict:
    config = base_config("hybrid")
    config.model.update(context=0, revise=False, sensor_inputs=False, target_blocks=0)
    config.data.sources = {
        "cave": source("cave", "cave", weight=14, rescale=0.2, remix=0.2, recolour=0.1, **SPECTRAL),
        "cubes": source("cave_cubes", "cave_cubes", subset="all", weight=2, **SPECTRAL),
        "spectral": source("procedural", subset="spectral", weight=5, recolour=0.5, **SPECTRAL),
        "indoor_photos": source(
            "pairs", "middlebury", weight=3, from_photo=1.0, soften=0.3, recolour=0.5, **SPECTRAL
        ),
        "outdoor_photos": source(
            "pairs", "ulb17", weight=4, from_photo=1.0, soften=0.3, recolour=0.5, **SPECTRAL
        ),
        "middlebury": source("pairs", "middlebury", weight=22, rescale=0.3, **DEPTH),
        "depth": source(
            "procedural", subset="depth", weight=10, misalign=0.3, max_shift=1.5, **DEPTH
        ),
        "ulb17": source("pairs", "ulb17", weight=20, rescale=0.3, align=True, **THERMAL),
        "tno": source("pairs", "tno", weight=10, rescale=0.5, align=True, **THERMAL),
        "thermal": source("procedural", subset="thermal", weight=10, **THERMAL),
    }
    config.data.degradation = (
        "bicubic,area," * 4 + "bicubic,gaussian,bicubic,pyramid,bicubic,bilinear"
    )
    config.data.patch_size = 96
    config.batch_size = 8
    config.steps = 24000
    config.optimizer.weight_decay = 0.03
    config.loss.pixel = "psnr"
    config.validate_every = 4000
    config.checkpoint_every = 1000
    return config

"""Teaches the hybrid model at x4 blur, noise and weights. Train hybrid_ideal_x4 first.

    python train.py --config configs/hybrid_sensor_x4.py --config.data.root=DATA

It takes about 25 minutes on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import load_config, source

SENSOR = {"real_sensor": 0.88, "other_sensor": 0.0, "noise": 0.05, "lost_samples": 0.06}
GUIDE = {"wrong_guide": 0.03, "no_guide": 0.1, "dark_guide": 0.04, "grey": 0.1, "recolour": 0.3}


def get_config() -> ConfigDict:
    config = load_config("hybrid_ideal_x4")
    config.model.update(sensor_inputs=True, target_blocks=4)
    config.init_from = "runs/hybrid_ideal_x4"
    config.seed = 2
    config.steps = 16762
    config.optimizer.update(learning_rate=1.2e-3, schedule="constant", warmup=0.012)
    config.data.degradation = "area,area,area,bicubic"

    sources = config.data.sources
    thermal = GUIDE | {"rescale": 0.25, "magnify": 0.1, "invert": 0.1, "soften": 0.05}
    sources.pbvs = source("pairs", "pbvs", simulate=True, misalign=0.1, max_shift=2.0, **thermal)
    sources.pbvs_aligned = source("pairs", "pbvs", simulate=True, align=True, **thermal)
    sources.nyu = source("pairs", "nyu8", rescale=0.7, invert=0.5, **GUIDE)
    sources.sentinel = source("sentinel2_chips", "sentinel2/train", grey=0.4)
    sources.aerial_photos = source(
        "pairs", "pbvs", simulate=True, from_photo=1.0, rescale=1.0, grey=0.5
    )
    shares = {"cave": 15, "cubes": 1, "spectral": 2, "indoor_photos": 2, "outdoor_photos": 2}
    shares |= {"aerial_photos": 4, "sentinel": 3, "middlebury": 15, "depth": 6, "nyu": 2}
    shares |= {"pbvs": 22, "pbvs_aligned": 6, "ulb17": 10, "tno": 4, "thermal": 3}
    for name, entry in sources.items():
        entry.weight = float(shares.get(name, 3))
        entry.augment.update(SENSOR)
    for name in ("cave", "cubes", "spectral", "sentinel"):
        sources[name].augment.update(real_sensor=0.7, max_noise=0.015)
    for name in ("middlebury", "depth", "nyu"):
        sources[name].augment.update(real_sensor=0.6, lost_samples=0.2)
    for name in ("tno", "thermal", "warm_middlebury"):
        sources[name].augment.max_noise = 0.08
    return config

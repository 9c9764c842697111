"""The MM paper's literal recipe at x4. It needs band 22, which the official download has.

    python train.py --config configs/mm_paper_x4.py --config.data.root=CAVE

It is meant for an accelerator. docs/results.md has its first hour on one CPU core.
"""

from ml_collections import ConfigDict

from guided_sr.training.config import base_config, source


def get_config() -> ConfigDict:
    config = base_config("mm")
    config.model.update(dense=True, skip=False, initial_deviation=0.01, initial_mu=0.2)
    # In 0..1 every response would lie in the threshold's dead zone, and nothing would train.
    config.model.update(normalisation="range", amplitude=255.0)
    config.data.sources.cave = source("cave", subset="22", flip=False, transpose=False)
    config.batch_size = 32
    config.steps = 100 * 40_000 // 32  # The paper gives its 40,000 patches, but not its epochs.
    config.loss.pixel = "mse"
    config.optimizer.update(
        name="adam", learning_rate=1e-4, schedule="constant", warmup=0.0, b2=0.999
    )
    config.validate_every = config.checkpoint_every = 2500
    return config

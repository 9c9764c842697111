"""Fine-tune the default model on a folder that holds `target/` and `guide/`.

python examples/fine_tune.py [FOLDER]
"""

import sys
from pathlib import Path

import numpy as np
from scipy import ndimage

from guided_sr.data import scenes
from guided_sr.data.dataset import Dataset
from guided_sr.evaluation.benchmark import evaluate
from guided_sr.training.config import base_config, source
from guided_sr.training.loop import train


def made_up_folder(folder: Path) -> Path:
    """A sensor with a quirk that the model has never seen: it smears along its rows."""
    for seed in range(15):
        pair = scenes.draw("spectral", 9000 + seed, size=128)
        images = {"target": ndimage.uniform_filter1d(pair.target, 5, axis=1), "guide": pair.guide}
        for part, image in images.items():
            (folder / part).mkdir(parents=True, exist_ok=True)
            np.save(folder / part / f"scene{seed}.npy", image)
    return folder


folder = Path(sys.argv[1]) if sys.argv[1:] else made_up_folder(Path("runs/smeared"))
workdir = f"runs/tuned_on_{folder.name}"

config = base_config("hybrid")
config.init_from = "hybrid"
config.data.root = str(folder)
config.data.sources.mine = source("pairs", transpose=False, no_guide=0.05)
config.update(steps=150, batch_size=4)
config.optimizer.learning_rate = 5e-4
train(config, workdir)

held_out = Dataset("pairs", folder, "validation")
results = evaluate(["bicubic", "hybrid", workdir], held_out, scale=4)
bicubic, shipped, tuned = (result.mean["psnr"] for result in results)
print(f"Held-out PSNR: bicubic {bicubic:.2f}, shipped {shipped:.2f}, tuned {tuned:.2f}")
assert sys.argv[1:] or tuned > shipped + 1

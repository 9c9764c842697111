"""The training loop."""

import math
import time
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

import jax
import numpy as np
from ml_collections import ConfigDict
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from guided_sr.errors import DivergedError
from guided_sr.models.model import Model
from guided_sr.models.weights import WORKDIR_FILE, save_model
from guided_sr.training import summary
from guided_sr.training.checkpoints import Checkpoints
from guided_sr.training.logs import Logs
from guided_sr.training.run import Run
from guided_sr.training.step import TrainState
from guided_sr.training.validation import Restored, mean_psnr
from guided_sr.training.workdir import CHECKPOINT_FOLDER, claim


def train(config: ConfigDict, workdir: str | Path) -> Model:
    """Train, or resume the same run, and leave the weights, logs and a picture in `workdir`."""
    workdir, console = Path(workdir), Console(markup=False, highlight=False, soft_wrap=True)
    console.print("Preparing the data")
    run = Run(config)
    claim(workdir, run.provenance())
    with Checkpoints(workdir / CHECKPOINT_FOLDER) as checkpoints:
        start, state = checkpoints.resume(run.initial_state())
        console.print(
            f"Training {config.model.name} on {run.mesh.size} {jax.default_backend()} device(s), "
            f"from step {start} to {config.steps}"
        )
        with closing(Logs(workdir, start)) as logs:
            for step, state in _updates(run, start, state, logs, console):  # noqa: B020
                if step % config.validate_every == 0 and step < config.steps:
                    _validate(run, run.model(state), step, logs, console)
                if step % config.checkpoint_every == 0 or step == config.steps:
                    checkpoints.save(step, state)
            model = run.model(state)
            save_model(model, workdir / WORKDIR_FILE)
            validated = _validate(run, model, config.steps, logs, console)
    if validated:
        console.print(summary.table(validated))
        summary.save_picture(validated, workdir / "comparison.png")
        console.print(f"Picture: {workdir / 'comparison.png'}")
    else:
        console.print("Nothing was validated: that takes at least five training images.")
    console.print(f"Weights: {workdir / WORKDIR_FILE}")
    return model


def _updates(
    run: Run, start: int, state: TrainState, logs: Logs, console: Console
) -> Iterator[tuple[int, TrainState]]:
    """Yield each state with its step, once it is known to be finite."""
    config = run.config
    batches = map(run.place, run.sampler.batches(start, config.steps))
    recent: list[dict[str, float]] = []
    clock = time.perf_counter()
    with Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console) as bar:
        task = bar.add_task("compiling", total=config.steps, completed=start)
        batch = next(batches, None)
        for step in range(start + 1, config.steps + 1):
            assert batch is not None
            state, metrics = run.step(state, batch)
            batch = next(batches, None)  # Fetched while the devices work.
            recent.append({name: float(value) for name, value in jax.device_get(metrics).items()})
            if not all(map(math.isfinite, recent[-1].values())):
                raise DivergedError(
                    f"The loss or its gradient is not finite at step {step}. The last good "
                    "checkpoint is kept. Lower optimizer.learning_rate, or check the data."
                )
            bar.update(task, completed=step, description=f"loss {recent[-1]['pixel']:.3g}")
            if step % config.log_every == 0 or step == config.steps:
                means = {f"train/{k}": float(np.mean([m[k] for m in recent])) for k in metrics}
                now = time.perf_counter()
                logs.write(step, means | {"train/steps_per_second": len(recent) / (now - clock)})
                recent, clock = [], now
            yield step, state


def _validate(
    run: Run, model: Model, step: int, logs: Logs, console: Console
) -> dict[str, list[Restored]]:
    validated = run.validation(model)
    for name, images in validated.items():
        psnr, bicubic = mean_psnr(images, "model"), mean_psnr(images, "bicubic")
        logs.write(step, {f"validation/{name}/psnr": psnr, f"validation/{name}/bicubic": bicubic})
        if step < run.config.steps:
            console.print(f"step {step}: {name} {psnr:.2f} dB, bicubic {bicubic:.2f}")
    return validated

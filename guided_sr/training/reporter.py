"""All that a run shows and writes, apart from its checkpoints. One process has a reporter."""

import time
from pathlib import Path

import jax
import numpy as np
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from guided_sr.models.model import Model
from guided_sr.models.weights import WORKDIR_FILE, save_model
from guided_sr.training import summary
from guided_sr.training.logs import Logs
from guided_sr.training.run import Run
from guided_sr.training.updates import Update
from guided_sr.training.validation import Restored, mean_psnr


class Reporter:
    """Follows a run from the step `start`. Close it at the end."""

    def __init__(self, run: Run, workdir: Path, start: int, console: Console) -> None:
        self._run, self._workdir, self._console = run, workdir, console
        hosts = f" in {jax.process_count()} processes" * (jax.process_count() > 1)
        console.print(
            f"Training {run.config.model.name} on {run.mesh.size} {jax.default_backend()} "
            f"device(s){hosts}, from step {start} to {run.config.steps}"
        )
        self._logs = Logs(workdir, start)
        self._recent: list[tuple[dict[str, np.ndarray], float]] = []
        self._clock = time.perf_counter()
        self._bar = Progress(*Progress.get_default_columns(), MofNCompleteColumn(), console=console)
        self._task = self._bar.add_task("compiling", total=run.config.steps, completed=start)
        self._bar.start()

    def note(self, update: Update) -> None:
        """Move the bar on, and log and validate if it is time to."""
        config, step = self._run.config, update.step
        loss = f"loss {update.metrics['pixel'][-1]:.3g}"
        self._bar.update(self._task, completed=step, description=loss)
        self._recent.append((update.metrics, update.starved))
        if step % config.log_every == 0 or step == config.steps:
            self._log(step)
        if step % config.validate_every == 0 and step < config.steps:
            for name, images in self._validate(self._run.model(update.state), step).items():
                psnr, bicubic = mean_psnr(images, "model"), mean_psnr(images, "bicubic")
                self._console.print(f"step {step}: {name} {psnr:.2f} dB, bicubic {bicubic:.2f}")

    def finish(self, model: Model) -> None:
        """Write the weights, and show how they do."""
        self._bar.stop()
        save_model(model, self._workdir / WORKDIR_FILE)
        if validated := self._validate(model, self._run.config.steps):
            self._console.print(summary.table(validated))
            summary.save_picture(validated, self._workdir / "comparison.png")
            self._console.print(f"Picture: {self._workdir / 'comparison.png'}")
        else:
            self._console.print("Nothing was validated: that takes at least five training images.")
        self._console.print(f"Weights: {self._workdir / WORKDIR_FILE}")

    def close(self) -> None:
        """Flush the logs."""
        self._bar.live.stop()
        self._logs.close()

    def _log(self, step: int) -> None:
        metrics, starved = zip(*self._recent, strict=True)
        series = {name: np.concatenate([each[name] for each in metrics]) for name in metrics[0]}
        seconds = time.perf_counter() - self._clock
        record = {name: values.mean() for name, values in series.items()} | {
            "steps_per_second": len(series["pixel"]) / seconds,
            "input_wait": sum(starved) / seconds,
        }
        self._logs.write(step, {f"train/{name}": float(value) for name, value in record.items()})
        self._recent, self._clock = [], self._clock + seconds

    def _validate(self, model: Model, step: int) -> dict[str, list[Restored]]:
        validated = self._run.validation(model)
        for name, images in validated.items():
            scores = {"psnr": mean_psnr(images, "model"), "bicubic": mean_psnr(images, "bicubic")}
            self._logs.write(step, {f"validation/{name}/{key}": x for key, x in scores.items()})
        return validated

"""The training loop."""

from collections.abc import Generator, Iterator
from contextlib import ExitStack, closing
from itertools import islice
from pathlib import Path

import jax
from ml_collections import ConfigDict
from rich.console import Console

from guided_sr._support import distributed
from guided_sr.models.model import Model
from guided_sr.training import termination
from guided_sr.training.checkpoints import Checkpoints
from guided_sr.training.reporter import Reporter
from guided_sr.training.updates import Update, updates
from guided_sr.training.workdir import CHECKPOINT_FOLDER, claim, exclusive

_UNPROFILED, _PROFILED = 20, 10  # In dispatches. The first ones compile.


def train(config: ConfigDict, workdir: str | Path, *, profile: bool = False) -> Model:
    """Train, or resume the same run, and leave the weights, logs and a picture in `workdir`.

    Under `jax.distributed` every process must call it, with a workdir that all of them see. On
    SIGTERM it saves a checkpoint and exits. With `profile`, it leaves a trace for TensorBoard.
    """
    workdir = Path(workdir)
    console = Console(
        markup=False, highlight=False, soft_wrap=True, quiet=not distributed.is_primary()
    )
    with ExitStack() as stack:
        stack.enter_context(exclusive(workdir))
        console.print("Preparing the data")
        run = claim(workdir, config)
        checkpoints = stack.enter_context(Checkpoints(workdir / CHECKPOINT_FOLDER))
        start, state = checkpoints.resume(run.initial_state(), console.print)
        reporter = Reporter(run, workdir, start, console) if distributed.is_primary() else None
        if reporter:
            stack.enter_context(closing(reporter))
        stream = updates(run, start, state)
        if profile:
            stream = stack.enter_context(closing(_traced(stream, workdir / "tensorboard")))
        with termination.deferred() as asked_to_stop:
            for update in stream:
                step, state = update.step, update.state
                if reporter:
                    reporter.note(update)
                stopping = asked_to_stop() and step < config.steps
                if stopping or step % config.checkpoint_every == 0 or step == config.steps:
                    checkpoints.save(step, state)
                if stopping:
                    console.print(f"Stopped at step {step}. The same command resumes from there.")
                    raise SystemExit(termination.EXIT_STATUS)
        model = run.model(state)
        if reporter:
            reporter.finish(model)
    distributed.all_gather(None)  # No process returns before the weights are written.
    return model


def _traced(stream: Iterator[Update], folder: Path) -> Generator[Update]:
    yield from islice(stream, _UNPROFILED)
    with jax.profiler.trace(folder):
        yield from islice(stream, _PROFILED)
    yield from stream

"""Train a model, or resume its training."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from guided_sr.cli import arguments, runtime
from guided_sr.errors import ConfigError

_PREFIX = "--config."


def declare(parser: argparse.ArgumentParser) -> None:
    parser.epilog = "Set any key of the config with --config.KEY=VALUE, as in --config.steps=500."
    parser.add_argument("--config", required=True, help="a config file, or a bundled one's name")
    parser.add_argument(
        "--workdir", type=Path, help="for checkpoints, logs and weights (default: runs/CONFIG)"
    )
    parser.add_argument("--profile", action="store_true", help="trace ten steps, for TensorBoard")
    arguments.declare_processes(parser)


def run(options: argparse.Namespace) -> int:
    from guided_sr.training.config import load_config, override
    from guided_sr.training.loop import train

    config = load_config(options.config)
    for key, text in _settings(options.overrides):
        override(config, key, text)
    runtime.join_processes(options)
    runtime.cache_compilations()
    runtime.split_cpu(config.batch_size)
    workdir = options.workdir or Path("runs", Path(options.config).stem)
    train(config, workdir, profile=options.profile)
    return 0


def _settings(words: list[str]) -> Iterator[tuple[str, str]]:
    remaining = iter(words)
    for argument in remaining:
        key, equals, text = argument.partition("=")
        value = text if equals else next(remaining, None)
        if not key.startswith(_PREFIX) or value is None:
            raise ConfigError(f"Cannot read {argument!r}. Write settings as {_PREFIX}KEY=VALUE.")
        yield key.removeprefix(_PREFIX), value

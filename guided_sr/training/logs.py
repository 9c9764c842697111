"""A run's numbers, as JSON Lines and for TensorBoard."""

import json
from pathlib import Path

from tensorboardX import SummaryWriter

from guided_sr._support.outputs import write_text


class Logs:
    """Appends to a run's logs, less whatever was logged after the step that it resumes from."""

    def __init__(self, workdir: Path, start: int) -> None:
        path = workdir / "metrics.jsonl"
        lines = path.read_text(encoding="utf-8").splitlines(True) if path.exists() else []
        kept = (line for line in lines if line.endswith("\n") and json.loads(line)["step"] <= start)
        write_text(path, "".join(kept))
        self._file = path.open("a", encoding="utf-8")
        self._board = SummaryWriter(str(workdir / "tensorboard"), purge_step=start + 1)

    def write(self, step: int, values: dict[str, float]) -> None:
        """Log one record."""
        print(json.dumps({"step": step} | values), file=self._file, flush=True)
        for name, value in values.items():
            self._board.add_scalar(name, value, step)

    def close(self) -> None:
        """Flush both logs."""
        self._file.close()
        self._board.close()

"""A training's history in TensorBoard's format, if the extra `cmcs[tensorboard]` is installed."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path

from cmcs.errors import warn
from cmcs.training.loop import History


@contextmanager
def tensorboard_log(folder: Path) -> Iterator[Callable[[History], None] | None]:
    """Yields the function to show the history to, whenever it has grown."""
    if not find_spec("tensorboard"):
        yield None
        return
    events = _Events(folder)
    try:
        yield events.catch_up
    finally:
        events.close()


class _Events:
    """An earlier attempt may have logged past its checkpoint, so each writes the whole history."""

    def __init__(self, folder: Path) -> None:
        from torch.utils.tensorboard import SummaryWriter

        shutil.rmtree(folder, ignore_errors=True)
        # `purge_step` tells a TensorBoard that is already open to forget the earlier attempt.
        self.writer: SummaryWriter | None = SummaryWriter(str(folder), purge_step=0)
        self.last_step = 0.0

    def catch_up(self, history: History) -> None:
        if self.writer is None:
            return
        points = [
            (row["step"], name if name == "mig" else f"{section}/{name}", value)
            for section, rows in (("loss", history.terms), ("error", history.curve))
            for row in rows
            for name, value in row.items()
            if name != "step" and row["step"] > self.last_step
        ]
        try:
            for step, tag, value in sorted(points):
                self.writer.add_scalar(tag, value, step)
            self.writer.flush()
        except OSError as error:
            warn(f"cannot write TensorBoard's events ({error}). The training goes on without.")
            self.close()
        self.last_step = history.step

    def close(self) -> None:
        if self.writer:
            with suppress(OSError):
                self.writer.close()
            self.writer = None

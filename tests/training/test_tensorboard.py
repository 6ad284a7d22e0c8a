import logging
import re

import pytest
import torch

from cmcs.training.checkpoint import Checkpoint
from cmcs.training.loop import train
from cmcs.training.recipe import Recipe
from cmcs.training.tensorboard import tensorboard_log

CPU = torch.device("cpu")


class Killed(BaseException):
    pass


def test_each_step_is_logged_once_with_the_time_left(make_run, caplog, capsys):
    caplog.set_level(logging.INFO)
    train(*make_run("beta_vae"), Recipe(steps=3), CPU)
    steps = re.findall(r"Step (\d) of 3, \d:\d\d:\d\d left: reconstruction", caplog.text)
    assert steps == ["1", "2", "3"]
    assert capsys.readouterr() == ("", "")


def test_events_are_there_at_once_and_hold_each_step_once_after_a_resume(make_run, tmp_path):
    reader = pytest.importorskip("tensorboard.backend.event_processing.event_accumulator")
    folder, checkpoint = tmp_path / "events", tmp_path / "checkpoint.npz"

    def read(tag):
        events = reader.EventAccumulator(str(folder), purge_orphaned_data=False).Reload()
        return [(event.step, event.value) for event in events.Scalars(tag)]

    def attempt(after_logging):
        with tensorboard_log(folder) as show:
            return train(
                *make_run("beta_vae"),
                Recipe(steps=6),
                CPU,
                checkpoint=Checkpoint(checkpoint, "run", every_seconds=0),
                evaluate=lambda model: {"train": 2.0, "mig": 0.5},
                watch=lambda history: (show(history), after_logging(history.step)),
            )

    def die_before_the_fourth_checkpoint(step):
        assert len(read("error/train")) == step
        if step == 4:
            raise Killed

    with pytest.raises(Killed):
        attempt(die_before_the_fourth_checkpoint)
    history = attempt(lambda step: None)
    expected = [(row["step"], pytest.approx(row["reconstruction"])) for row in history.terms]
    assert read("loss/reconstruction") == expected
    assert read("mig") == [(step, 0.5) for step in range(1, 7)]


def test_without_the_extra_nothing_is_written(tmp_path, monkeypatch):
    monkeypatch.setattr("cmcs.training.tensorboard.find_spec", lambda name: None)
    with tensorboard_log(tmp_path / "events") as show:
        assert show is None
    assert not (tmp_path / "events").exists()

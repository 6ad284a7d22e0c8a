from contextlib import ExitStack

import pytest
import torch

from cmcs import CmcsError
from cmcs.training import devices


@pytest.fixture(autouse=True)
def outside_a_job(monkeypatch):
    monkeypatch.setattr(devices, "tune_cpu", lambda: None)  # it affects the process
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_a_job_that_was_told_to_use_a_gpu_fails_without_one(tmp_path, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with devices.claim("auto", tmp_path) as device:
        assert device.type == "cpu"
    with pytest.raises(CmcsError, match="told to use a GPU"), devices.claim("cuda", tmp_path):
        pass


def test_a_timing_sets_a_card_up_as_a_job_does(tmp_path, monkeypatch):
    chosen = []
    monkeypatch.setattr(devices, "count_cards", lambda choice: 1)
    monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    timed = devices.first("auto", torch.get_num_threads())
    assert torch.backends.cudnn.benchmark
    with devices.claim("auto", tmp_path) as claimed:
        assert chosen == [timed, claimed] == [torch.device("cuda", 0)] * 2


def test_jobs_spread_over_the_cards_before_they_share_one(tmp_path):
    with ExitStack() as jobs:
        cards = [jobs.enter_context(devices.free_card(2, tmp_path, 2)) for _ in range(4)]
    assert cards == [0, 1, 0, 1]


def test_a_job_waits_until_a_card_is_free(tmp_path, monkeypatch):
    with ExitStack() as first, ExitStack() as second:
        first.enter_context(devices.free_card(2, tmp_path, 1))
        second.enter_context(devices.free_card(2, tmp_path, 1))
        monkeypatch.setattr(devices.time, "sleep", lambda seconds: second.close())
        with devices.free_card(2, tmp_path, 1) as card:
            assert card == 1


def test_a_card_is_the_same_card_under_another_visible_list(tmp_path, monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3")
    with devices.free_card(1, tmp_path, 1):
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "3,5")
        with devices.free_card(2, tmp_path, 1) as card:
            assert card == 1

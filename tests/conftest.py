import os
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference_file():
    """Finds third-party images, which are not part of the repository."""
    folder = Path(os.environ.get("CMCS_REFERENCE_DATA", ROOT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{name} is absent; set CMCS_REFERENCE_DATA to the folder that holds it")
        return folder / name

    return find


@pytest.fixture(scope="session")
def make_run():
    """Builds a seeded model of a method, and its feed, on a small grid of noise images."""
    import numpy as np
    import torch

    from cmcs.data.samplers import Pool
    from cmcs.methods import BUILT_IN, Task
    from cmcs.networks import Architecture
    from cmcs.training.feed import Feed

    sizes = (2, 3, 4)
    ranks = np.indices(sizes).reshape(3, -1).T
    # So that every term is at work within a few steps.
    eager = {
        "groupified_vae": {"warm_up": 2, "active_kl": 0},
        "cmcs_gt": {"lambda_de": 1},
        "cmcs_plus": {"position": "b, c"},
        "cmcs_layered": {"blind_steps": 2},
    }

    def make(
        method,
        *,
        seed=1,
        device="cpu",
        resident=False,
        network="small",
        channels=1,
        bf16=False,
        **settings,
    ):
        side = 16 if network == "small" else 64
        shape = (side, side, channels)
        pixels = np.random.default_rng(0).integers(256, size=(24, *shape), dtype=np.uint8)
        loss = "bce" if channels == 1 else "mse"
        task = Task(Architecture(network, shape, bf16=bf16), 10, sizes, 24, loss, ("a", "b", "c"))
        settings = settings or eager.get(method, {})
        method = BUILT_IN.get(method, method)
        torch.manual_seed(seed)
        model = method(method.Settings(**settings), task)
        draw = model.sampler().over(Pool(ranks, sizes, seed))
        device = torch.device(device)
        feed = Feed(
            pixels, np.arange(24), draw, batch_size=8, seed=seed, device=device, resident=resident
        )
        return model, feed

    return make


@pytest.fixture
def fake_cards(monkeypatch):
    """Pretends a driver and cards, which work or not. Returns the devices that get chosen."""
    import ctypes

    import torch

    ones, load_library = torch.ones, ctypes.CDLL

    def install(works=(), driver=13010, built_for="13.0"):
        def ones_on_card(*shape, device=None, **options):
            if device is not None and torch.device(device).type == "cuda":
                if not works[torch.device(device).index]:
                    raise RuntimeError("CUDA error: no kernel image is available\nFor debugging")
                device = "cpu"
            return ones(*shape, device=device, **options)

        def get_version(pointer):
            ctypes.cast(pointer, ctypes.POINTER(ctypes.c_int))[0] = driver
            return 0

        def load(name, *arguments, **options):
            if name != "libcuda.so.1":
                return load_library(name, *arguments, **options)
            if driver is None:
                raise OSError("no such library")
            return SimpleNamespace(cuDriverGetVersion=get_version)

        chosen = []
        monkeypatch.setattr(ctypes, "CDLL", load)
        monkeypatch.setattr(torch, "ones", ones_on_card)
        monkeypatch.setattr(torch.version, "cuda", built_for)
        monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(works))
        monkeypatch.setattr(torch.cuda, "device_count", lambda: len(works))
        monkeypatch.setattr(torch.cuda, "get_device_name", lambda device: "a fake card")
        monkeypatch.setattr(torch.cuda, "set_device", chosen.append)
        monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
        return chosen

    yield install
    if torch.are_deterministic_algorithms_enabled():
        torch.use_deterministic_algorithms(False)


@pytest.fixture
def mock_command(tmp_path, monkeypatch):
    """Puts a shell script first on PATH."""
    folder = tmp_path / "mocks"
    folder.mkdir()
    monkeypatch.setenv("PATH", f"{folder}:{os.environ['PATH']}")

    def write(name, script):
        (folder / name).write_text(f"#!/bin/sh\n{script}\n")
        (folder / name).chmod(0o755)

    return write


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    """Plans an overlay on a two-run study, in an empty working folder."""
    from cmcs.config.overlays import merged
    from cmcs.schedule.planning import plan_study

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CMCS_DATA_DIR", raising=False)
    small = {"extends": "smoke", "targets": ["table2"], "methods": ["beta_vae", "cmcs_gt"]}
    small["tables"] = {"table2": {"metrics": ["mig"]}}
    return lambda **overlay: plan_study([], merged(small, overlay))


@pytest.fixture
def complete(monkeypatch):
    """Runs what a plan lacks, as the workflow's scripts would, and returns the jobs that ran."""
    from cmcs.jobs import data, encode, score, train
    from cmcs.schedule.needs import Needs

    monkeypatch.setattr("cmcs.training.devices.tune_cpu", lambda: None)  # it affects the process
    jobs = {"train": train.train_run, "encode": encode.encode_run}

    def complete(plan):
        for dataset, split in plan.splits():
            data.prepare_data(plan, dataset)
            data.split_data(plan, f"{dataset}/{split}")
        done = []
        for name, run in plan.runs.items():
            for stage in filter(jobs.get, Needs(plan).stages(run)):
                jobs[stage](plan, name)
                done.append(stage)
            for path in Needs(plan).missing_scores(run):
                scores = path.stem.removeprefix("scores-")
                score.score_run(plan, f"{name}/{scores}")
                done.append(plan.scorings_of(run)[scores].part or "metrics")
        return done

    return complete


@pytest.fixture
def write(plan_of):
    """Writes texts, by their paths in the working folder."""

    def write(texts):
        for name, text in texts.items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_text(text)

    return write


@pytest.fixture
def exported(tmp_path, tmp_path_factory, monkeypatch):
    """Unpacks a plan's export in an empty folder, moves there, and plans it."""
    import shutil

    from cmcs.jobs.export import export_study
    from cmcs.schedule.planning import plan_study

    def exported(plan, weights=False):
        folder = tmp_path_factory.mktemp("unpacked")
        export_study(plan, folder / "export.tar.gz", weights)
        shutil.unpack_archive(folder / "export.tar.gz", folder, filter="data")
        monkeypatch.chdir(folder)
        shutil.rmtree(tmp_path)
        return plan_study([Path(f"{plan.config.study}.yaml")], {})

    return exported


@pytest.fixture
def snapshot():
    """The bytes of every file under a folder, and the folders too."""
    return lambda top: {path: path.is_file() and path.read_bytes() for path in top.rglob("*")}


@pytest.fixture(autouse=True)
def _restore_subnormal_floats():
    """A job flushes them for its whole process, and Hypothesis then refuses to draw floats."""
    yield
    if torch := sys.modules.get("torch"):
        torch.set_flush_denormal(False)

import os
from pathlib import Path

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

import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def reference_file():
    """Finds third-party images and reference scores, which are not part of the repository."""
    folder = Path(os.environ.get("CMCS_REFERENCE_DATA", ROOT.parent / "shared" / "data"))

    def find(name):
        if not (folder / name).exists():
            pytest.skip(f"{name} is absent; set CMCS_REFERENCE_DATA to the folder that holds it")
        return folder / name

    return find

import pytest

from cmcs.study.config import load_config, merged
from cmcs.study.resolve import resolve

SMALL = {"extends": "smoke", "targets": ["table2"], "methods": ["beta_vae", "cmcs_gt"]}


@pytest.fixture
def plan_of(tmp_path, monkeypatch):
    """Resolves an overlay on a two-run study, in an empty working folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("CMCS_DATA_DIR", raising=False)
    return lambda **overlay: resolve(load_config(merged(SMALL, overlay)))

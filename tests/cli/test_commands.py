"""`cmcs --version`, and `--config` on the commands that read a study."""

import json
import subprocess

import pytest
import yaml
from typer.testing import CliRunner

import cmcs
from cmcs import provenance
from cmcs.cli import app
from cmcs.cli.overrides import as_overlay
from cmcs.config.shipped import ROOT


def call(*words):
    return CliRunner().invoke(app, words, catch_exceptions=False).output


def test_config_is_read_as_snakemake_reads_it():
    snakemake = pytest.importorskip("snakemake.cli")
    entries = ["seeds=[1,2]", "partial=true", "retrain=True", "count=3", "rate=1e-3", "none="]
    entries += ["data={a: {size: 16}}", "data={a: {loss: mse}}", "title='a=b'", "broken=[1,"]
    assert as_overlay(entries) == snakemake.parse_config(entries)


@pytest.mark.parametrize("command", [["status"], ["plan", "--no-timing"]])
def test_one_flag_changes_several_keys(command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    changes = ["--config", "seeds=[1,2,3]", "targets=[table2]", "-C", "methods=[beta_vae]"]
    rows = [line.split() for line in call(*command, *changes, "smoke").splitlines()]
    assert [row[0] for row in rows[1:3]] == ["table2", "all"]
    assert "3" in rows[2]


def test_a_change_without_a_value_is_refused():
    with pytest.raises(cmcs.CmcsError, match=r"write KEY=VALUE.*not 'seeds'"):
        call("status", "smoke", "--config", "seeds")


def test_the_command_and_the_citation_give_the_version():
    assert call("--version").startswith(f"cmcs {cmcs.__version__} ")
    assert yaml.safe_load((ROOT / "CITATION.cff").read_text())["version"] == cmcs.__version__


def test_an_install_from_a_git_url_knows_its_commit(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "__file__", str(tmp_path / "cmcs" / "provenance.py"))
    record = tmp_path / "cmcs-1.dist-info" / "direct_url.json"
    record.parent.mkdir()
    assert provenance.commit() == "unknown"
    record.write_text(json.dumps({"vcs_info": {"vcs": "git", "commit_id": "0123456789abcdef"}}))
    assert provenance.commit() == "0123456789ab"


def test_a_checkout_is_dirty_for_its_code_and_not_for_its_results(tmp_path, monkeypatch):
    def git(*words):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
        return subprocess.check_output(["git", *identity, *words], cwd=tmp_path, text=True)

    code, table = tmp_path / "cmcs" / "provenance.py", tmp_path / "results" / "table.md"
    monkeypatch.setattr(provenance, "__file__", str(code))
    for path in (code, table):
        path.parent.mkdir()
        path.write_text("first")
    git("init")
    git("add", ".")
    git("commit", "--message=First")
    head = git("rev-parse", "HEAD")[:12]
    table.write_text("second")
    assert provenance.commit() == head
    code.write_text("second")
    assert provenance.commit() == f"{head}-dirty"

"""Which code, libraries and machine made a result."""

import json
import platform
import subprocess
from contextlib import suppress
from importlib import metadata
from pathlib import Path

LIBRARIES = ("cmcs", "torch", "numpy", "scipy", "numba", "snakemake")


def commit() -> str:
    """That of the checkout, marked if its code has changed, or of the git URL installed."""
    root = Path(__file__).parent.parent

    def git(*words: str) -> str:
        command = ["git", "--no-optional-locks", "-C", str(root), *words]
        return subprocess.run(command, capture_output=True, text=True, check=True).stdout.strip()

    if (root / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            # To rebuild a published table changes no code.
            changes = git("status", "--porcelain", "--untracked-files=no", "--", ":!results")
            return git("rev-parse", "--short=12", "HEAD") + ("-dirty" if changes else "")
    # Only the record beside this very code, as another copy may be installed too.
    for installed in metadata.distributions(name="cmcs", path=[str(root)]):
        origin = json.loads(installed.read_text("direct_url.json") or "{}")
        if "vcs_info" in origin:
            return origin["vcs_info"]["commit_id"][:12]
    return "unknown"


def versions() -> dict[str, str]:
    found = {"python": platform.python_version()}
    for library in LIBRARIES:
        with suppress(metadata.PackageNotFoundError):
            found[library] = metadata.version(library)
    return found


def processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or platform.machine()


def of_run(device: str, data_sha256: str | None) -> dict[str, object]:
    return {
        "commit": commit(),
        "versions": versions(),
        "device": device,
        "data_sha256": data_sha256,
    }

"""Where the Snakefile, config.yaml, studies and profiles are, in a checkout or in a wheel."""

from pathlib import Path

from cmcs.errors import CmcsError, unknown

_PACKAGE = Path(__file__).parent.parent
ROOT = _PACKAGE / "pipeline" if (_PACKAGE / "pipeline").is_dir() else _PACKAGE.parent


def study_file(study: str, folder: Path = Path()) -> Path:
    """The overlay that `study` names: a shipped study, or a YAML file relative to `folder`."""
    shipped = {"paper": ROOT / "config.yaml"} | {
        path.stem: path for path in sorted((ROOT / "workflow" / "studies").glob("*.yaml"))
    }
    if study in shipped:
        return shipped[study]
    if (folder / study).is_file():
        return folder / study
    raise CmcsError(f"{unknown('study', study, shipped)} Or give the path of a YAML file.")

"""From a data set's settings to everything that a plan needs to know about it."""

import math
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal

import numpy as np

from cmcs.data.catalogue import CATALOGUE, SIDE, Condition, Source
from cmcs.data.factors import UNLABELLED, Factor, stored_labels
from cmcs.data.info import DatasetInfo, SplitInfo
from cmcs.data.own.reading import read_own_data
from cmcs.data.settings import DataSettings
from cmcs.data.splits import held_out_mask
from cmcs.data.store import read_manifest
from cmcs.errors import CmcsError, unknown
from cmcs.files import digest

MIN_LATENT_DIM = 10
MAX_SPLIT_NAME = 80  # it is part of the name of a run's folder


def describe(
    name: str, settings: DataSettings, data_dir: Path, splits: Iterable[str] = ()
) -> DatasetInfo:
    """Validate the entry `data.<name>`, and size the data set, `full` and each of `splits`."""
    where = f"data.{name}"
    _check_name(name, where)
    source = settings.source or (name if name in CATALOGUE else None)
    if source is None and settings.path is None:
        raise CmcsError(
            f"{where}: {unknown('data set', name, CATALOGUE)} For your own data, set {where}.path."
        )
    if source is not None and source not in CATALOGUE:
        raise CmcsError(f"{where}.source: {unknown('source', source, CATALOGUE)}")
    _refuse_idle_keys(settings, source, where)

    wanted = list(dict.fromkeys(["full", *splits]))
    if source is None:
        return _describe_own(name, settings, data_dir, wanted)
    info = _describe_catalogue(name, source, settings, wanted)
    _check_pin(info, data_dir)
    return info


def _describe_catalogue(
    name: str, source_name: str, settings: DataSettings, splits: list[str]
) -> DatasetInfo:
    where, source = f"data.{name}", CATALOGUE[source_name]
    if settings.size > SIDE:
        raise CmcsError(
            f"{where}.size: {source_name} has {SIDE} pixels a side, and can only shrink."
        )
    factors = {
        factor: Factor(factor, tuple(range(len(names))), names, tuple(range(len(names))))
        for factor, names in source.level_names.items()
    }
    levels = _sub_grid(source, factors, settings, where)
    rows = math.prod(map(len, levels.values()))
    conditions = _conditions(factors, source.splits, settings, splits, where)

    def size(split: str) -> SplitInfo:
        asked = conditions[split]
        present = {f: sorted(set(levels[f]).intersection(asked[f])) for f in asked}
        held_out = 0
        if asked:
            held_out = math.prod(map(len, (levels | present).values()))
        return _split_info(split, present, held_out, rows, 0, settings, where)

    content = _content(source, settings)
    caveats = [source.caveat] if source.caveat else []
    if source.file and source.file.sha256 and not source.sub_grid and content != source.file.sha256:
        caveats.append("not the published file")
    if rows < math.prod(source.sizes):
        caveats.append(f"{rows:,} of {math.prod(source.sizes):,} images")
    if settings.size != SIDE:
        caveats.append(f"shrunk to {settings.size}×{settings.size}")
    kind: Literal["rendered", "official", "subset"] = "subset"
    if source.file is None:
        kind = "rendered"
    elif rows == math.prod(source.sizes) and settings.size == SIDE:
        kind = "official"
    return DatasetInfo(
        name=name,
        settings=settings,
        source=source_name,
        identity=digest([source_name, content, levels, settings.size]),
        kind=kind,
        stands_for=source.stands_for,
        caveat=", ".join(caveats),
        rows=rows,
        unlabelled_rows=0,
        image_shape=(settings.size, settings.size, source.channels),
        factor_names=tuple(factors),
        factor_sizes=tuple(map(len, levels.values())),
        levels=tuple(levels.values()),
        level_names=tuple(tuple(factors[f].level_names[i] for i in levels[f]) for f in levels),
        full_grid=True,
        loss=settings.loss or ("bce" if source.binary else "mse"),
        latent_dim=settings.latent_dim or source.latent_dim or max(MIN_LATENT_DIM, len(factors)),
        splits={split: size(split) for split in splits},
    )


def _describe_own(
    name: str, settings: DataSettings, data_dir: Path, splits: list[str]
) -> DatasetInfo:
    where = f"data.{name}"
    data = read_own_data(settings, data_dir, where)
    factors = {factor.name: factor for factor in data.factors}
    levels = tuple(factor.stored for factor in data.factors)
    sizes = tuple(map(len, levels))
    labels = stored_labels(data.ranks, levels)
    rows, unlabelled = len(labels), int(np.sum(labels[:, 0] == UNLABELLED))
    conditions = _conditions(factors, {}, settings, splits, where)

    def size(split: str) -> SplitInfo:
        held_out = int(held_out_mask(labels, tuple(factors), conditions[split]).sum())
        return _split_info(split, conditions[split], held_out, rows, unlabelled, settings, where)

    may_leak = unlabelled and settings.unlabelled == "train" and splits != ["full"]
    return DatasetInfo(
        name=name,
        settings=settings,
        source=None,
        identity=data.identity,
        kind="own",
        stands_for=None,
        caveat="unlabelled training images may show held-out combinations" if may_leak else "",
        rows=rows,
        unlabelled_rows=unlabelled,
        image_shape=(settings.size, settings.size, data.survey.channels),
        factor_names=tuple(factors),
        factor_sizes=sizes,
        levels=levels,
        level_names=tuple(factor.level_names for factor in data.factors),
        full_grid=rows == math.prod(sizes) and not unlabelled and _all_differ(data.ranks, sizes),
        loss=settings.loss or ("bce" if data.survey.binary else "mse"),
        latent_dim=settings.latent_dim or max(MIN_LATENT_DIM, len(factors)),
        splits={split: size(split) for split in splits},
    )


def _all_differ(ranks: np.ndarray, sizes: tuple[int, ...]) -> bool:
    return bool(np.bincount(np.ravel_multi_index(tuple(ranks.T), sizes)).max() == 1)


def _content(source: Source, settings: DataSettings) -> str | int | None:
    """What stands for a source's pixels in an identity.

    Pinning the hash of a file that has no published one must not rename finished runs.
    """
    if source.file is None:
        return source.renderer.REVISION
    if source.pixels_sha256:
        return source.pixels_sha256
    if source.file.sha256 is None:
        return None
    return settings.sha256 or source.file.sha256


def _sub_grid(
    source: Source, factors: Mapping[str, Factor], settings: DataSettings, where: str
) -> dict[str, tuple[int, ...]]:
    levels = {name: tuple(labels) for name, labels in zip(factors, source.levels, strict=True)}
    for name, selection in settings.levels.items():
        key = f"{where}.levels.{name}"
        chosen = _factor(factors, name, key).select(selection, key)
        present = tuple(label for label in chosen if label in levels[name])
        if not present or (isinstance(selection, list) and len(present) < len(chosen)):
            raise CmcsError(f"{key}: this sub-grid has only the labels {list(levels[name])}.")
        levels[name] = present
    return levels


def _factor(factors: Mapping[str, Factor], name: str, where: str) -> Factor:
    if name not in factors:
        raise CmcsError(f"{where}: {unknown('factor', name, factors)}")
    return factors[name]


def _conditions(
    factors: Mapping[str, Factor],
    standard: Mapping[str, Condition],
    settings: DataSettings,
    wanted: Sequence[str],
    where: str,
) -> dict[str, Condition]:
    """Every split of the entry as stored labels, so that a slip in an unused one shows too."""
    conditions: dict[str, Condition] = {"full": {}, **standard}
    for split, selections in settings.splits.items():
        _check_name(split, f"{where}.splits.{split}")
        if len(split) > MAX_SPLIT_NAME:
            raise CmcsError(f"{where}.splits: a name has at most {MAX_SPLIT_NAME} characters.")
        if split == "full":
            raise CmcsError(f"{where}.splits.full: `full` holds out nothing. Choose another name.")
        condition = {}
        for name, selection in selections.items():
            key = f"{where}.splits.{split}.{name}"
            factor = _factor(factors, name, key)
            condition[name] = sorted(factor.stored[rank] for rank in factor.select(selection, key))
        conditions[split] = condition
    for split in wanted:
        if split not in conditions:
            raise CmcsError(f"{where}.splits: {unknown('split', split, conditions)}")
    return conditions


def _split_info(
    split: str,
    condition: Condition,
    held_out: int,
    rows: int,
    unlabelled: int,
    settings: DataSettings,
    where: str,
) -> SplitInfo:
    if split != "full" and held_out == 0:
        absent = [name for name, labels in condition.items() if not labels]
        cause = f"`levels` has none of its {absent[0]} labels" if absent else "no row matches it"
        raise CmcsError(f"{where}.splits.{split}: this split holds out nothing, as {cause}.")
    if held_out == rows - unlabelled:
        raise CmcsError(f"{where}.splits.{split}: this split holds out everything.")
    if held_out and unlabelled and settings.unlabelled is None:
        raise CmcsError(
            f"{where}.unlabelled: {unlabelled:,} rows have no labels, so they may show what the "
            f"split '{split}' holds out. Set this key to `drop` to leave them out of that split, "
            "or to `train` to train on them anyway."
        )
    dropped = unlabelled if held_out and settings.unlabelled == "drop" else 0
    return SplitInfo(
        identity=digest([condition, dropped]),
        condition={name: tuple(labels) for name, labels in condition.items()},
        train_rows=rows - held_out - dropped,
        held_out_rows=held_out,
        dropped_rows=dropped,
    )


def _check_name(name: str, where: str) -> None:
    if not re.fullmatch("[A-Za-z0-9_]+", name):
        raise CmcsError(f"{where}: a name may hold only letters, digits and underscores.")


def _refuse_idle_keys(settings: DataSettings, source: str | None, where: str) -> None:
    if source is None:
        idle, kind = ["urls", "levels"], "your own data (to use a catalogue set, name its `source`)"
    else:
        idle = ["labels", "images", "columns", "factors", "unlabelled"]
        if CATALOGUE[source].file is None:
            idle += ["path", "urls", "sha256"]
        kind = f"the catalogue's {source} (for your own data, choose another name and no `source`)"
    for key in idle:
        if getattr(settings, key):
            raise CmcsError(f"{where}.{key}: this key does not apply to {kind}.")


def _check_pin(info: DatasetInfo, data_dir: Path) -> None:
    """A hash pinned after `prepare` has run would otherwise never be compared with anything."""
    if info.settings.sha256 and info.manifest(data_dir).exists():
        seen = read_manifest(info.folder(data_dir))["source_sha256"]
        if seen != info.settings.sha256:
            raise CmcsError(
                f"data.{info.name}.sha256: {info.folder(data_dir)} was prepared from a file with "
                f"sha256 {seen}. Pin that hash, or delete the folder and the runs trained on it."
            )

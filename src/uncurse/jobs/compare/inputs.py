"""Sort out what the user gave: which are fits, Robyn runs and our own result, and their names."""

import glob
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from uncurse.common.earlier import earlier_mmm
from uncurse.errors import InputError, check_limit, listing
from uncurse.findings import Findings
from uncurse.tables.fits.arviz import LOG_LIK_NAMES
from uncurse.tables.fits.robyn import EVERY_MODEL, FILE_NAME

MOST_FITS = 2000

_SUFFIXES = (".nc", ".binpb", ".npy", ".npz")


@dataclass(frozen=True)
class Inputs:
    sources: dict[str, Any]
    """By name, in the order given."""
    headline: Findings | None


def sort_inputs(given: Sequence[Any], names: Sequence[str], log_lik: Sequence[str]) -> Inputs:
    found, headlines = [], []
    for name, source in (pair for each in given for pair in _unpacked(each, log_lik)):
        if (ours := earlier_mmm(source)) is not None:
            headlines.append(ours)
        else:
            found += [(name, each) for each in _files(source)]
    if len(headlines) > 1:
        raise InputError("Give one `mmm` result to set beside the fits, not several.")
    if not found:
        raise InputError("Give at least one fit from another tool.")
    check_limit("The comparison", len(found), MOST_FITS, "fits", "Compare fewer at a time.")
    if names and (len(names) != len(found) or len(set(names)) < len(names)):
        raise InputError(f"`names` must hold {len(found)} different names, not: {listing(names)}.")
    labels = names or _names(found)
    sources = {label: source for label, (_, source) in zip(labels, found, strict=True)}
    return Inputs(sources, headlines[0] if headlines else None)


def _unpacked(source: Any, log_lik: Sequence[str]) -> Iterator[tuple[str | None, Any]]:
    """A dict names its models, unless its keys are the parts of one fit."""
    parts = {"posterior", *LOG_LIK_NAMES, *log_lik}
    if isinstance(source, dict) and not parts & set(source):
        yield from ((str(name), each) for name, each in source.items())
    else:
        yield None, source


def _files(source: Any) -> list[Any]:
    """A folder stands for the fits in it, and a pattern that no shell expanded for its matches."""
    if not isinstance(source, str | os.PathLike):
        return [source]
    path = Path(source).expanduser()
    if path.is_dir() and path.suffix != ".zarr":
        for name in (FILE_NAME, EVERY_MODEL):
            if (path / name).is_file():
                return [path / name]
        inside = sorted(each for each in path.iterdir() if each.suffix.lower() in _SUFFIXES)
        if not inside:
            raise InputError(f"{path} holds no {FILE_NAME}, and no file in {listing(_SUFFIXES)}.")
        return inside
    matches = [] if path.exists() else sorted(glob.glob(str(path)))  # noqa: PTH207
    return [Path(match) for match in matches] or [path]


def _names(found: list[tuple[str | None, Any]]) -> list[str]:
    """A file's stem; where stems repeat, with its folder or suffix, and else with a count."""
    paths = {source for _, source in found if isinstance(source, Path)}
    stems = Counter(source.stem for _, source in found if isinstance(source, Path))
    siblings = Counter(path.with_suffix("") for path in paths)
    names: dict[str, None] = {}
    for number, (name, source) in enumerate(found, 1):
        if name is None and isinstance(source, Path):
            folder = f"{source.absolute().parent.name}/" * (stems[source.stem] > 1)
            name = source.name if siblings[source.with_suffix("")] > 1 else folder + source.stem
        wanted = unique = f"model {number}" if name is None else name
        copy = 1
        while unique in names:
            copy += 1
            unique = f"{wanted} ({copy})"
        names[unique] = None
    return list(names)

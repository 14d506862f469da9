"""Find the folders that a mutant's tests must not change."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

_NOT_SEARCHED = frozenset({".git", "node_modules", "site-packages"})


def folders_to_cover(project: Iterable[Path], *, working_folder: Path) -> list[str]:
    """Return real paths: the project, its repository, its links' targets, the working folder and the home."""
    own = set(map(folder_of, project))
    repositories = {parent for folder in own for parent in folder.parents if (parent / ".git").exists()}
    home = Path(os.path.realpath(os.path.expanduser("~")))
    others = {*repositories, *_linked_from(own), folder_of(working_folder), home}
    return sorted(map(str, own.union(filter(_needs_cover, others))))


def is_within(path: str, folders: Iterable[str]) -> bool:
    return any(f"{path}{os.sep}".startswith(folder.rstrip(os.sep) + os.sep) for folder in folders)


def _needs_cover(folder: Path) -> bool:
    """No mount can cover the root of the file system."""
    return folder.parent != folder and os.path.isdir(folder) and os.access(folder, os.W_OK)


def _linked_from(folders: set[Path]) -> set[Path]:
    found: set[Path] = set()
    searched: list[Path] = []
    waiting = sorted(folders, reverse=True)
    while waiting:
        folder = waiting.pop()
        if not _needs_cover(folder) or any(map(folder.is_relative_to, searched)):
            continue
        searched.append(folder)
        for link in map(Path, _links_in(str(folder))):
            if os.path.isdir(link):
                waiting.append(folder_of(link))
            elif os.path.exists(link) and not os.path.isfile(link):  # A device, which no mutant can open.
                continue
            found.add(folder_of(link))
    return found


def _links_in(folder: str) -> Iterator[str]:
    """Environments are passed over: they are large, and link to the interpreter."""
    try:
        entries = {entry.name: entry for entry in os.scandir(folder)}
    except OSError:
        return
    if "pyvenv.cfg" in entries:
        return
    for name, entry in entries.items():
        if entry.is_symlink():
            yield entry.path
        elif entry.is_dir() and name not in _NOT_SEARCHED:
            yield from _links_in(entry.path)


def folder_of(path: Path) -> Path:
    real = Path(os.path.realpath(path))
    return real if os.path.isdir(real) else real.parent

"""The literature's data sets and results, downloaded on first use or read from the user's folder."""

import json
import math
import os
from pathlib import Path, PurePosixPath
from typing import Any

from isingcore._command.values import load_yaml
from isingcore.internal.errors import UsageError, unknown
from isingcore.internal.files import read_text

DATA = Path(__file__).parent.parent / "_data"
MANIFEST = DATA / "library.json"
EXAMPLE = DATA / "example" / "example.csv"
UPSTREAM_FOLDER = "ising_bench/benchmarks"
TIMEOUT_SECONDS = 20


class Library:
    """Files in the layout NAME/NAME.csv and NAME/PROBLEM/CONFIG/{config.yaml,METHOD.json}.

    They come from `folder` or $ISINGCORE_LIBRARY if either is set, and otherwise from the download cache.
    """

    def __init__(self, folder: Path | None = None) -> None:
        self._manifest = json.loads(read_text(MANIFEST))
        named = folder or os.environ.get("ISINGCORE_LIBRARY")
        self._folder = Path(named) if named else None
        files = list(self._manifest["sha256"])
        if self._folder:
            if (self._folder / UPSTREAM_FOLDER).is_dir():
                self._folder /= UPSTREAM_FOLDER
            found = [*self._folder.glob("*/*.csv"), *self._folder.glob("*/*/*/*.*")]
            files = [path.relative_to(self._folder).as_posix() for path in sorted(found)]
        self._files = [PurePosixPath(file) for file in files]
        self._names = [file.stem for file in self._files if file.parts == (file.stem, f"{file.stem}.csv")]
        if not self._names:
            raise UsageError(
                f"The library folder {self._folder} holds no data set such as paintcontrol/paintcontrol.csv. "
                f"Name a clone of IsingBench, or its folder {UPSTREAM_FOLDER}."
            )

    def names(self) -> list[str]:
        return sorted({"example", *self._names})

    def find(self, name: str) -> str:
        """Return a data set's name as the library spells it."""
        return _pick("data set", name, self.names())

    def csv(self, name: str) -> Path:
        return self._fetch(f"{name}/{name}.csv") if name in self._names else EXAMPLE

    def references(self, name: str) -> dict[tuple[str, str], list[str]]:
        """Return the methods with published results, for each problem and configuration."""
        folders = [
            file.parent for file in self._files if file.parts[0] == name and file.name == "config.yaml"
        ]
        return {
            (folder.parts[1], folder.parts[2]): [
                file.stem for file in self._files if file.parent == folder and file.suffix == ".json"
            ]
            for folder in folders
        }

    def params(self, name: str, problem: str, config: int) -> dict[str, Any]:
        """Return the problem parameters that the published results were measured with."""
        known = self.references(name)
        if (problem, str(config)) not in known:
            listing = ", ".join(f"{problem} {config}" for problem, config in known) or "none"
            raise UsageError(
                f"{name} has no configuration {config} for {problem}; it has {listing}. "
                "Leave the library config out and give the problem's parameters yourself."
            )
        path = self._fetch(f"{name}/{problem}/{config}/config.yaml")
        params = load_yaml(read_text(path), path)
        if not isinstance(params, dict):
            raise UsageError(f"{path} must hold the problem's parameters as 'key: value' lines. Restore it.")
        return params

    def baselines(
        self, name: str, problem: str, config: int, methods: list[str]
    ) -> dict[str, dict[str, Any]]:
        known = self.references(name)[problem, str(config)]
        picked = known if "all" in methods else [_pick("baseline", method, known) for method in methods]
        return {
            method: _read_baseline(self._fetch(f"{name}/{problem}/{config}/{method}.json"))
            for method in picked
        }

    def _fetch(self, file: str) -> Path:
        if self._folder:
            return self._folder / file
        import pooch

        url = os.environ.get("ISINGCORE_LIBRARY_URL") or self._manifest["url"]
        cache = os.environ.get("ISINGCORE_CACHE") or pooch.os_cache("isingcore")
        store = pooch.Pooch(Path(cache), url.rstrip("/") + "/", registry=self._manifest["sha256"])
        try:
            return Path(store.fetch(file, downloader=pooch.HTTPDownloader(timeout=TIMEOUT_SECONDS)))
        except (OSError, ValueError) as error:
            cause = "its checksum is wrong" if "hash of downloaded file" in str(error) else _cause(error)
            raise UsageError(
                f"Cannot download {store.get_url(file)} to {cache}: {cause}.\n"
                "To work offline, copy a clone of https://github.com/WSE-Lab/IsingBench to this machine and "
                "name it with --library-path DIR or ISINGCORE_LIBRARY=DIR. --library example works offline."
            ) from None


def _cause(error: BaseException) -> str:
    """Return the innermost reason, such as "Connection refused"."""
    while inner := error.__cause__ or error.__context__:
        error = inner
    return getattr(error, "strerror", None) or str(error)


def _pick(kind: str, name: str, known: list[str]) -> str:
    for candidate in known:
        if candidate.casefold() == name.casefold():
            return candidate
    raise unknown(kind, name, known)


def _read_baseline(path: Path) -> dict[str, Any]:
    text = read_text(path)
    try:
        entry = json.loads(text)
        values = entry["best_fitness_value_per_run"]
        if values and all(map(math.isfinite, values)):
            return entry
    except (ValueError, KeyError, TypeError):
        pass
    raise UsageError(
        f"{path} must be JSON with a list of numbers under 'best_fitness_value_per_run'. Restore it."
    )

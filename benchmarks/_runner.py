"""Run many independent measurements: in parallel, with progress, and so that a second call resumes."""

import importlib
import json
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeVar

from joblib import Parallel, delayed
from tqdm import tqdm

RESULTS = Path(__file__).parent / "results"
FORMAT_VERSION = 1

Row = dict[str, Any]
T = TypeVar("T")


def run_tasks(measure: Callable[..., Row], tasks: Iterable[Row], store: Path, *, jobs: int = 1) -> list[Row]:
    """Return ``task | measure(**task)`` for each task, measuring only those that `store` lacks.

    Tasks and results hold JSON values. `store` gets one line as each task ends; delete it to measure afresh.
    """
    wanted = {json.dumps(task, sort_keys=True): task for task in tasks}
    done = _load(store)
    missing = [key for key in wanted if key not in done]
    if jobs != 1 and measure.__module__ == "__main__":  # Workers cannot import its cached functions.
        measure = getattr(importlib.import_module(sys.modules["__main__"].__spec__.name), measure.__name__)
    results = Parallel(n_jobs=jobs, return_as="generator")(delayed(measure)(**wanted[key]) for key in missing)
    progress = tqdm(results, desc=store.stem, total=len(wanted), initial=len(wanted) - len(missing))
    store.parent.mkdir(parents=True, exist_ok=True)
    with store.open("a", encoding="utf-8") as file:
        for result, key in zip(progress, missing, strict=True):
            done[key] = result
            line = json.dumps({"format_version": FORMAT_VERSION, "task": wanted[key], "result": result})
            file.write(line + "\n")
            file.flush()
    return [task | done[key] for key, task in wanted.items()]


def cpu_seconds(work: Callable[[], T]) -> tuple[float, T]:
    """Return the CPU time that `work` took in this process, and its result."""
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def _load(store: Path) -> dict[str, Row]:
    if not store.exists():
        return {}
    content = store.read_bytes()
    whole = content[: content.rfind(b"\n") + 1]
    rows = [json.loads(line) for line in whole.splitlines()]
    if any(row.get("format_version") != FORMAT_VERSION for row in rows):
        raise SystemExit(
            f"{store} is not in format version {FORMAT_VERSION}. Move it away to measure afresh."
        )
    if whole != content:  # A kill cut the last line short.
        with store.open("r+b") as file:
            file.truncate(len(whole))
    return {json.dumps(row["task"], sort_keys=True): row["result"] for row in rows}

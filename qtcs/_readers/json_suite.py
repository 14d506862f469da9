"""The JSON format: lists `cost`, `covers`, `fault`, `fault_versions` and `ids`, one entry for each test."""

import gzip
import json
import zlib
from collections import Counter
from pathlib import Path
from typing import Any

from isingcore import UsageError
from qtcs._readers.records import Records, own_fault, some

FORMAT_VERSION = 1
_LISTS = ("cost", "covers", "fault", "fault_versions", "ids")
# Left unread, one of these would silently change the selection.
_NEAR_MISSES = {"costs": "cost", "faults": "fault_versions", "id": "ids", "fault_version": "fault_versions"}


def read_json(path: Path, *, gzipped: bool) -> Records:
    data = _parse(path, gzipped)
    if not isinstance(data, dict) or "covers" not in data:
        found = f"the keys {some(data)}" if isinstance(data, dict) and data else "no keys"
        raise UsageError(
            f'{path} has {found}, but a suite needs "covers": a list of each test\'s statements. '
            "For coverage.py, pass its .coverage data file rather than a report."
        )
    if data.get("format_version", FORMAT_VERSION) not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        raise UsageError(
            f"{path} has format_version {data['format_version']!r}, but this qtcs reads {FORMAT_VERSION}. "
            "Upgrade pytest-qomino."
        )
    for key in data:
        spelt = key.strip().lower()
        if (meant := _NEAR_MISSES.get(spelt, spelt)) in _LISTS and meant not in data:
            raise UsageError(f'{path} has the key "{key}". Rename it to "{meant}".')
    size = len(_list(path, "covers", data["covers"]))
    if data.get("n_tests", size) != size:
        raise UsageError(
            f"{path}: n_tests is {data['n_tests']!r}, but covers has {size} entries. Correct one."
        )
    for key in _LISTS:
        if key in data and len(_list(path, key, data[key])) != size:
            raise UsageError(
                f"{path}: {key} has {len(data[key])} entries for {size} tests. Give one for each."
            )
    ids = _names(path, "ids", data["ids"]) if "ids" in data else list(range(size))
    return Records(
        path=path,
        ids=ids,
        covers=_covers(path, data),
        costs=_costs(path, data),
        faults=_faults(path, data, ids),
    )


def _parse(path: Path, gzipped: bool) -> Any:
    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        for key, times in Counter(key for key, _ in pairs).items():
            if times > 1:
                raise UsageError(f'{path} has the key "{key}" {times} times. Keep one.')
        return dict(pairs)

    try:
        content = gzip.decompress(path.read_bytes()) if gzipped else path.read_bytes()
        return json.loads(content, object_pairs_hook=without_repeats)
    except UsageError:
        raise
    except (OSError, EOFError, zlib.error) as error:
        raise UsageError(f"Cannot read {path}: {error}. The file may be damaged or cut short.") from None
    except json.JSONDecodeError as error:
        raise UsageError(
            f"{path}, line {error.lineno}, column {error.colno}: not valid JSON ({error.msg})."
        ) from None
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not readable JSON: {error}. Save it as UTF-8 JSON.") from None


def _list(path: Path, place: str, value: object) -> list[Any]:
    if not isinstance(value, list):
        raise UsageError(f"{path}: {place} is {_shown(value)}. Give a list.")
    return value


def _names(path: Path, place: str, values: Any) -> list[Any]:
    if not set(map(type, _list(path, place, values))) <= {int, str}:
        index = next(index for index, value in enumerate(values) if type(value) not in (int, str))
        raise UsageError(f"{path}: {place}[{index}] is {_shown(values[index])}. Give an integer or a string.")
    return values


def _covers(path: Path, data: dict[str, Any]) -> list[list[Any]]:
    rows = [_names(path, f"covers[{test}]", row) for test, row in enumerate(data["covers"])]
    if (size := data.get("n_statements")) is not None:
        if type(size) is not int:
            raise UsageError(f"{path}: n_statements is {_shown(size)}. Give an integer, or leave it out.")
        wrong = {value for value in set().union(*rows) if isinstance(value, str) or not 0 <= value < size}
        for test, row in enumerate(rows if wrong else []):
            for value in filter(wrong.__contains__, row):
                raise UsageError(
                    f"{path}: covers[{test}] holds {_shown(value)}, but n_statements allows 0 to {size - 1}. "
                    "Correct it, or leave n_statements out."
                )
    return rows


def _costs(path: Path, data: dict[str, Any]) -> list[float] | None:
    for test, cost in enumerate(data.get("cost", ())):
        if type(cost) not in (int, float) or not 0 <= cost < float("inf"):
            raise UsageError(f"{path}: cost[{test}] is {_shown(cost)}. Give a finite number of at least 0.")
    return data.get("cost")


def _faults(path: Path, data: dict[str, Any], ids: list[Any]) -> list[list[Any]]:
    faults = []
    for test, name in enumerate(ids):
        place = f"fault_versions[{test}]"
        versions = _names(path, place, data["fault_versions"][test]) if "fault_versions" in data else []
        flag = data["fault"][test] if "fault" in data else bool(versions)
        if flag not in (0, 1):
            raise UsageError(f"{path}: fault[{test}] is {_shown(flag)}. Give 0 or 1.")
        if versions and not flag:
            raise UsageError(f"{path}: fault[{test}] is 0, but {place} is {_shown(versions)}. Correct one.")
        faults.append([own_fault(name)] if flag and not versions else versions)
    return faults


def _shown(value: object) -> str:
    text = json.dumps(value)
    return text if len(text) <= 40 else text[:37] + "..."

"""A check as built-in types only, which is all that xdist can send from a worker."""

from collections.abc import Iterable
from typing import Any

from pytest_qomino._core.error_budget import as_json
from pytest_qomino._core.judged import WORST_FIRST, Judged
from pytest_qomino._core.message import finite

Record = dict[str, Any]
_OF_THE_WORST = ("outcome", "backend", "seed", "exact", "fidelity", "margin")
_OF_THE_LARGEST_ERROR = ("device_error", "device_error_low", "device_error_high")


def record_of(judged: Judged, replay: str | None) -> Record:
    """Return the record of a check. Its `raised` becomes true if the check decides the test's outcome."""
    verdict, circuit = judged.verdict, judged.circuit
    features = [f"backend:{verdict.backend}"]
    if circuit is not None:
        features += [f"width:{circuit.num_qubits}", *(f"gate:{name}" for name in _stable_names(circuit))]
    error = verdict.device_error
    low, high = verdict.device_error_interval or (None, None)
    return {
        "outcome": verdict.outcome,
        "raised": False,
        "excused": False,
        "reason": str(verdict.reason),
        "backend": str(verdict.backend),
        "exact": bool(verdict.exact),
        "method": str(verdict.method),
        "proved": bool(verdict.proved),
        "counterexample": None if verdict.counterexample is None else dict(verdict.counterexample),
        "cost_change": str(verdict.cost_change),
        "shots": int(verdict.shots),
        "seed": int(verdict.seed),
        "fidelity": finite(verdict.fidelity),
        "margin": finite(verdict.margin),
        "device_error": finite(error),
        "device_error_low": finite(low),
        "device_error_high": finite(high),
        "own_error": finite(verdict.own_error),
        "right_share": 1 - error if error is not None and verdict.counts else None,
        "notes": [str(note) for note in verdict.notes] if verdict.passed else [],
        "error_budget": verdict.error_budget and as_json(verdict.error_budget),
        "job_ids": list(verdict.job_ids),
        "replay": replay,
        "features": features,
    }


def is_expected_failure(record: Record, *, test_failed: bool) -> bool:
    """Tell whether a check did not pass and its test allows that, as by `xfail` or `assert not check()`."""
    return record["outcome"] != "pass" and not record["excused"] and not test_failed


class Totals:
    """A test's number of checks, their shots, the first of the worst, and the largest device error."""

    PROPERTY_NAMES = tuple(
        f"qomino_{name}" for name in (*_OF_THE_WORST, *_OF_THE_LARGEST_ERROR, "checks", "shots")
    )

    def __init__(self) -> None:
        self._num_checks = self._shots = 0
        self._worst: Record = {}
        self._largest: Record = dict.fromkeys(_OF_THE_LARGEST_ERROR)

    def add(self, records: Iterable[Record]) -> None:
        """Count `records` in."""
        for record in records:
            self._num_checks += 1
            self._shots += record["shots"]
            self._worst = min(self._worst or record, record, key=lambda r: WORST_FIRST.index(r["outcome"]))
            self._largest = max(
                self._largest, record, key=lambda r: -1 if r["device_error"] is None else r["device_error"]
            )

    def junit_properties(self) -> list[tuple[str, object]]:
        """Return the names and values for JUnit XML."""
        values = {name: self._worst[name] for name in _OF_THE_WORST}
        values |= {name: self._largest[name] for name in _OF_THE_LARGEST_ERROR}
        values |= {"checks": self._num_checks, "shots": self._shots}
        return [(f"qomino_{name}", value) for name, value in values.items() if value is not None]


def _stable_names(circuit: Any) -> list[str]:
    """Unnamed gates are numbered by a counter of the whole process, so their names differ between runs."""
    return sorted({"custom" if "circuit-" in name else str(name) for name in circuit.count_ops()})

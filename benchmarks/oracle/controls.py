"""Counts alone on mock hardware that is worse than it says: `python -m benchmarks.oracle.controls`."""

import argparse
import contextlib
import functools
import gc
import importlib
import io
import math
import random
import subprocess
import sys
import tarfile
from pathlib import Path
from types import ModuleType
from typing import Any
from unittest import mock

import pandas as pd
from qiskit import QuantumCircuit

import pytest_qomino
from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from benchmarks.devices.mock_hardware import mock_hardware
from benchmarks.oracle.algorithms import HALVES, KINDS, Truth, source, truth_of, with_fault
from pytest_qomino._devices import finding
from pytest_qomino._devices.compiling.compiler import Compiler
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._devices.noise.schedule import CROSSTALK, Schedule
from pytest_qomino._oracles import control, sample

RELEASE = "d0e02e5"
DEVICES = ("fake_fez", "fake_torino", "fake_marrakesh", "fake_boston", "fake_sherbrooke", "fake_cairo")
MIRRORED = ("state", "Unitary", "Equivalent", "Evolves", "TruthTable", "Computes")
RULES = {
    "control": tuple(KINDS),
    "paper": ("state", "Unitary", "Equivalent", "TruthTable", "Computes"),
    "release": ("state", "Unitary", "TruthTable", "Distribution", "Expectation"),
}
DEAR = ("Unitary", "Equivalent", "Evolves", "channel")
"""They run a dozen circuits or more, so they get a third of the cases."""
ONE_CIRCUIT = ("state", "Distribution", "MostLikely", "Expectation", "Detectors")

_mock = functools.cache(mock_hardware)
_device_of = functools.cache(finding._from_backend)  # It would otherwise read the target for each check.


@functools.cache
def _release() -> ModuleType:
    """Import the released package from git, under another name."""
    folder = RESULTS / "release"
    archive = subprocess.run(["git", "archive", RELEASE, "pytest_qomino"], capture_output=True, check=True)
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        for member in filter(tarfile.TarInfo.isfile, files):
            path = folder / member.name.replace("pytest_qomino", "released_qomino")
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(files.extractfile(member).read().replace(b"pytest_qomino", b"released_qomino"))
    sys.path.append(str(folder))
    return importlib.import_module("released_qomino")


def _untouched(compiled: Compiled, backend: Any) -> float:
    """Return the share of shots that meet none of the mock's true errors, waits and ZZ included."""
    errors = backend._errors
    timed = Schedule(compiled.circuit, errors.seconds, backend._couplings).circuit
    angles = [one.params[0] for one in timed.data if one.label == CROSSTALK]
    share = errors.forecast(timed, compiled.measured, lambda _: ()).error_free
    return share * math.prod((5 + 3 * math.cos(angle)) / 8 for angle in angles)


def _reviewed_unless_passed(result: Any, *arguments: Any, **keywords: Any) -> Any:
    """A control never makes a bug of a pass, so a count of false bugs can do without that one."""
    return result if result.passed else (yield from control.reviewed(result, *arguments, **keywords))


def _judged(circuit: QuantumCircuit, truth: Truth, backend: Any, rule: str, seed: int) -> Any:
    package = _release() if rule == "release" else pytest_qomino
    if truth.measures and not circuit.num_clbits:
        circuit = circuit.measure_all(inplace=False)
    settings = {"oracle": "paper"} if rule == "paper" else {"exact": False}
    with package.allow_hardware(max_shots=10**7):
        expected = truth.expected(package)
        return package.check(circuit, expected, backend=backend, seed=seed, **truth.arguments, **settings)


def measure(kind: str, half: str, number: int, is_right: bool, rule: str) -> Row:
    """Judge one case. The right and the wrong circuit of a `number` share their algorithm and device."""
    draw, truth = random.Random(f"{kind}/{half}/{number}"), None
    while truth is None:
        algorithm, width = draw.choice(HALVES[half]), draw.randint(3, 10)
        truth = truth_of(kind, algorithm, width)
    circuit = source(algorithm, width)
    device = draw.choice(DEVICES[:4] if circuit.num_clbits else DEVICES)  # The others cannot branch.
    scale = draw.choice([1, 2, 3])
    backend = _mock(device, scale, f"{half}/{draw.randrange(3)}")
    row = {"algorithm": algorithm, "width": width, "device": device, "scale": scale}
    if not is_right and (circuit := with_fault(circuit, truth, draw)) is None:
        return row | {"outcome": None}
    circuits, compile_, before = [], Compiler.compile, backend.shots

    def watched(compiler: Compiler, *arguments: Any) -> Compiled:
        compiled = compile_(compiler, *arguments)
        if compiler.target is backend.target:  # Advice compiles for other devices too.
            circuits.append(compiled)
        return compiled

    with contextlib.ExitStack() as patches:
        patches.enter_context(mock.patch.object(Compiler, "compile", watched))
        patches.enter_context(mock.patch.object(finding, "_from_backend", _device_of))
        if rule == "blame":
            patches.enter_context(mock.patch.object(sample, "reviewed", _reviewed_unless_passed))
        seconds, verdict = cpu_seconds(lambda: _judged(circuit, truth, backend, rule, number))
    gc.freeze()  # The kept devices hold millions of objects.
    row |= {"outcome": verdict.outcome, "shots": backend.shots - before, "seconds": seconds}
    if is_right and rule == "control":
        is_mirrored = kind in MIRRORED
        row["kept"] = (
            1 - verdict.device_error if is_mirrored else min(_untouched(c, backend) for c in circuits)
        )
    return row | {"reason": verdict.reason}


def main() -> None:
    """Judge the right circuits; then, where they keep half of their shots, everything else."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--half", choices=HALVES, default="held-out")
    parser.add_argument("--cases", type=int, default=30, help="right ones for each kind")
    parser.add_argument(
        "--more-right", type=int, default=0, help="for each kind of one circuit, to count bugs"
    )
    parser.add_argument("--kinds", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument("--rules", nargs="+", choices=RULES, default=list(RULES))
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--results", type=Path, default=RESULTS)
    options = parser.parse_args()
    store = options.results / "controls.jsonl"
    cases = [
        {"kind": kind, "half": options.half, "number": number}
        for number in range(options.cases)
        for kind in options.kinds
        if kind not in DEAR or number % 3 == 0
    ]
    tasks = [case | {"is_right": True, "rule": "control"} for case in cases]
    right = run_tasks(measure, tasks, store, jobs=options.jobs)
    tasks = [
        case | {"is_right": is_right, "rule": rule}
        for case, row in zip(cases, right, strict=True)
        for rule in options.rules
        for is_right in (True, False)
        if row["kept"] >= 0.5 and case["kind"] in RULES[rule]
    ]
    print(report(pd.DataFrame(run_tasks(measure, tasks, store, jobs=options.jobs))))
    tasks = [
        {"kind": kind, "half": options.half, "number": number, "is_right": True, "rule": "blame"}
        for number in range(options.cases, options.cases + options.more_right)
        for kind in ONE_CIRCUIT
    ]
    right += run_tasks(measure, tasks, store, jobs=options.jobs)
    bugs = sum(row["outcome"] == "bug" for row in right)
    print(f"{bugs} of {len(right):,} right circuits were called a bug, at any level of noise.")


def report(rows: pd.DataFrame) -> str:
    """Return the share that passes and the shots, by kind and over the kinds that rules have in common."""
    rows = rows.dropna(subset="outcome").assign(passes=lambda own: 100 * (own["outcome"] == "pass"))
    can_pass = rows[(rows["kind"] != "Conserves") & (rows["rule"] == "control")]
    shared = rows[rows["kind"].isin(set.intersection(*map(set, RULES.values())))]
    rows = pd.concat([rows, can_pass.assign(kind="~all that can pass"), shared.assign(kind="~shared")])
    groups = rows.groupby(["rule", "kind", "is_right"])
    table = groups.agg(cases=("passes", "size"), passes=("passes", "mean"), shots=("shots", "mean"))
    return table.unstack().round(1).to_string()


if __name__ == "__main__":
    main()

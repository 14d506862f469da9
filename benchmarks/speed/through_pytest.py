"""A pytest run of checks, beside the same tests in Qiskit: `python -m benchmarks.speed.through_pytest`.

Each run is a new process, so imports count. The peer runs without the plugin. A failing check also pays for
its diagnosis and its search for suspects, which the peer has none of.
"""

import argparse
import os
import resource
import subprocess
import sys
import tempfile
from pathlib import Path

_TESTS = """
import numpy as np
import pytest
from qiskit.circuit.random import random_circuit
from qiskit.quantum_info import SparsePauliOp, Statevector

CIRCUIT = random_circuit({width}, 20, max_operands=2, seed=0)
STATE, OBSERVABLE = Statevector(CIRCUIT), SparsePauliOp(["X" * {width}, "Z" * {width}])
CHANCES, MEAN = STATE.probabilities(), STATE.expectation_value(OBSERVABLE).real
if {is_wrong}:
    CIRCUIT.ry(1.0, 0)
pytestmark = pytest.mark.parametrize("repeat", range({repeats}))
"""
_OURS = """
from pytest_qomino import Distribution, Expectation

def test_state(qomino_assert, repeat):
    qomino_assert(CIRCUIT, STATE)

def test_distribution(qomino_assert, repeat):
    qomino_assert(CIRCUIT, Distribution(CHANCES))

def test_mean(qomino_assert, repeat):
    qomino_assert(CIRCUIT, Expectation(OBSERVABLE, MEAN))
"""
_PEERS = """
def test_state(repeat):
    assert Statevector(CIRCUIT).equiv(STATE)

def test_distribution(repeat):
    assert np.allclose(Statevector(CIRCUIT).probabilities(), CHANCES)

def test_mean(repeat):
    assert np.isclose(Statevector(CIRCUIT).expectation_value(OBSERVABLE), MEAN)
"""
_RUNS = [(3, 1, False), (3, 100, False), (14, 30, False), (3, 1, True), (14, 1, True)]


def seconds_of_a_run(source: str, flags: list[str], *, is_wrong: bool) -> float:
    """Return the CPU time of pytest on one file, with no other plugin than those in `flags`."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "test_it.py").write_text(source, encoding="utf-8")
        environment = os.environ | {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        before = resource.getrusage(resource.RUSAGE_CHILDREN)
        command = [sys.executable, "-m", "pytest", "-q", *flags]
        done = subprocess.run(command, cwd=folder, env=environment, capture_output=True, check=False)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
    if done.returncode != int(is_wrong):
        raise SystemExit(done.stdout.decode() + done.stderr.decode())
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=2)
    rounds = parser.parse_args().rounds
    print("| tests | qubits | Qomino, s | Qiskit, s | ratio |\n|---|---|---|---|---|")
    for width, repeats, is_wrong in _RUNS:
        start = _TESTS.format(width=width, repeats=repeats, is_wrong=is_wrong)
        ours, peers = [], []
        for _ in range(rounds):
            ours.append(seconds_of_a_run(start + _OURS, ["-p", "qomino"], is_wrong=is_wrong))
            peers.append(seconds_of_a_run(start + _PEERS, [], is_wrong=is_wrong))
        tests = f"{3 * repeats} that {'fail' if is_wrong else 'pass'}"
        print(
            f"| {tests} | {width} | {min(ours):.2f} | {min(peers):.2f} | {min(peers) / min(ours):.2f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()

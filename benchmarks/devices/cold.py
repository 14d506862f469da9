"""A whole pytest run with one noisy test, against the recipe: `python -m benchmarks.devices.cold`.

Qomino keeps nothing between runs but Python's bytecode. Ours is compiled afresh in each run here, and the
recipe runs without our plugin.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from benchmarks.startup import ROOT, cpu_seconds_of

_START = """
from qiskit import QuantumCircuit, transpile

def test_ghz():
    circuit = QuantumCircuit({width})
    circuit.h(0)
    circuit.cx(range({width} - 1), range(1, {width}))
"""
_OURS = """
    from pytest_qomino import qomino_assert
    qomino_assert(circuit, circuit, backend="fake_{name}")
"""
_RECIPE = """
    from qiskit_aer import AerSimulator
    from qiskit_ibm_runtime.fake_provider import {kind}
    backend = {kind}()
    circuit.measure_all()
    job = AerSimulator.from_backend(backend).run(transpile(circuit, backend), shots=1024)
    counts = job.result().get_counts()
    assert max(counts, key=counts.get) in ("0" * {width}, "1" * {width})
"""
_CASES = [("manila", "FakeManilaV2", 2), ("almaden", "FakeAlmadenV2", 10), ("boston", "FakeBoston", 5)]


def main() -> None:
    """Print the median CPU time of each."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--num-pairs", type=int, default=3)
    num_pairs = parser.parse_args().num_pairs
    print("| device | qubits | ours | recipe | ratio |")
    with tempfile.TemporaryDirectory() as temporary:
        folder = Path(temporary)
        for package in ("pytest_qomino", "qtcs", "isingcore"):
            shutil.copytree(ROOT / package, folder / package, ignore=shutil.ignore_patterns("__pycache__"))
        environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "1", "PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}
        for name, kind, width in _CASES:
            commands = []
            for file, text, flags in [("ours", _OURS, ["-p", "qomino"]), ("recipe", _RECIPE, [])]:
                (folder / f"test_{file}.py").write_text(
                    (_START + text).format(name=name, kind=kind, width=width)
                )
                commands.append([sys.executable, "-m", "pytest", "-q", f"test_{file}.py", *flags])
            pairs = [
                [cpu_seconds_of(each, folder, environment) for each in commands] for _ in range(num_pairs)
            ]
            ours, recipe = map(statistics.median, zip(*pairs, strict=True))
            print(
                f"| fake_{name} | {width} | {ours:.1f} s | {recipe:.1f} s | {ours / recipe:.2f} |", flush=True
            )


if __name__ == "__main__":
    main()

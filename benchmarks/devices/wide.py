"""Noisy checks of wide and dynamic circuits against Aer: `python -m benchmarks.devices.wide`.

Each measurement has a process of its own. Aer gets our compiled circuit and as many shots as we took.
"""

import argparse
import json
import resource
import subprocess
import sys

import pandas as pd

from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from benchmarks.devices.circuits import CHECKS, ghz
from pytest_qomino import check
from pytest_qomino._devices.finding import find_device
from tests.twins.fakes import fake_backend

DEVICE = "fake_boston"


def in_this_process(name: str, patience: int) -> None:
    """Print our figures, and then Aer's unless it takes `patience` times as long and is stopped."""
    for width in (3, 30):
        check(ghz(width)[0], **ghz(width)[1], backend=DEVICE)
    device, requests = find_device(DEVICE, "symmetric"), []
    run = device.run
    device.run = lambda own, *rest: (requests.extend(own), run(own, *rest))[1]
    circuit, arguments = CHECKS[name]()
    seconds, verdict = cpu_seconds(lambda: check(circuit, **arguments, backend=DEVICE))
    usage = resource.getrusage(resource.RUSAGE_SELF)
    row = {
        "outcome": verdict.outcome,
        "exact": verdict.exact,
        "shots": verdict.shots,
        "sampler": "Stim" if device.notes(requests[0].compiled) else "direct",
        "seconds": seconds,
        "MB": usage.ru_maxrss // (2**20 if sys.platform == "darwin" else 2**10),
    }
    print(json.dumps(row), flush=True)

    from qiskit_aer import AerSimulator

    backend, whole = fake_backend(DEVICE), device.compiler.measuring(requests[0])
    method = "automatic" if circuit.num_qubits <= 12 else "matrix_product_state"
    simulator = AerSimulator.from_backend(backend, method=method, max_parallel_threads=1)
    limit = int(patience * seconds + sum(resource.getrusage(resource.RUSAGE_SELF)[:2]) + 1)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_CPU, (limit, limit))
    seconds, result = cpu_seconds(lambda: simulator.run(whole, shots=verdict.shots).result())
    print(
        json.dumps(
            {"aer_seconds": seconds if result.success else None, "aer": "ends" if result.success else "fails"}
        )
    )


def measure(name: str, patience: int) -> Row:
    """Time one check both ways."""
    code = f"from {__spec__.name} import in_this_process; in_this_process({name!r}, {patience})"
    lines = subprocess.run(
        [sys.executable, "-c", code], stdout=subprocess.PIPE, text=True
    ).stdout.splitlines()
    return json.loads(lines[0]) | (
        json.loads(lines[1]) if lines[1:] else {"aer_seconds": None, "aer": "stopped"}
    )


def main() -> None:
    """Print the table."""
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--patience", type=int, default=100, help="stop Aer at this many times our time (default: 100)"
    )
    tasks = [{"name": name, "patience": parser.parse_args().patience} for name in CHECKS]
    rows = pd.DataFrame(run_tasks(measure, tasks, RESULTS / "devices-wide.jsonl")).drop(columns="patience")
    print(rows.assign(ratio=rows["aer_seconds"] / rows["seconds"]).round(2).to_string(index=False))


if __name__ == "__main__":
    main()

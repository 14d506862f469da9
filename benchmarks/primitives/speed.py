"""The CPU time of one call, beside its peers: `python -m benchmarks.primitives.speed`.

All get one transpiled ansatz, new values in each call, and 4,096 shots. An Estimator gets an Ising chain's
energy, which takes two choices of axes. The time to make a primitive is left out. A peer runs in a second
process, so that it can be stopped. It is timed once if it takes over a second, and else as ours is.
"""

import argparse
import functools
import math
import multiprocessing
import resource
import statistics
import time
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any

import numpy as np
import qiskit_aer.primitives
import qiskit_ibm_runtime
from qiskit import transpile
from qiskit.circuit.library import efficient_su2
from qiskit.primitives import StatevectorEstimator, StatevectorSampler
from qiskit.quantum_info import SparsePauliOp
from qiskit_ibm_runtime.fake_provider import FakeFez, FakeManilaV2

from benchmarks._runner import RESULTS, Row, cpu_seconds, run_tasks
from pytest_qomino.primitives import Estimator, Sampler

SHOTS = 4096
MAX_SECONDS = 20
MAX_BYTES = 4 * 2**30
FAKES = {"fake_manila": FakeManilaV2, "fake_fez": FakeFez}
WIDTHS = {"ideal": (2, 6, 10, 15, 20), "fake_manila": (2, 5), "fake_fez": (2, 6, 10, 15, 20)}
PEERS = {"ideal": ("Qiskit",), "fake_manila": ("Aer",), "fake_fez": ("Aer", "runtime")}
EXACT = "Estimator, exact"


@functools.cache
def fake(device: str) -> Any:
    return FAKES[device]()


@functools.cache
def primitive_of(maker: str, device: str, kind: str) -> Any:
    is_sampler = kind == "Sampler"
    if maker == "ours":
        return Sampler(device) if is_sampler else Estimator(device)
    if maker == "Qiskit":
        return StatevectorSampler() if is_sampler else StatevectorEstimator()
    if maker == "Aer" and is_sampler:
        return qiskit_aer.primitives.SamplerV2.from_backend(fake(device))
    if maker == "Aer":
        options = {"run_options": {"shots": SHOTS}}
        return qiskit_aer.primitives.EstimatorV2.from_backend(fake(device), options=options)
    if is_sampler:
        return qiskit_ibm_runtime.SamplerV2(mode=fake(device))
    return qiskit_ibm_runtime.EstimatorV2(mode=fake(device), options={"resilience_level": 0})


def call_of(maker: str, device: str, kind: str, width: int) -> Callable[[], object]:
    primitive, random = primitive_of(maker, device, kind), np.random.default_rng(0)
    circuit = efficient_su2(width, reps=2)
    if kind == "Sampler":
        circuit.measure_all()
    if device != "ideal":
        circuit = transpile(circuit, fake(device), optimization_level=1, seed_transpiler=1)
    terms = [("ZZ", [q, q + 1], 1.0) for q in range(width - 1)] + [("X", [q], 0.5) for q in range(width)]
    energy = SparsePauliOp.from_sparse_list(terms, width).apply_layout(circuit.layout)

    def call() -> object:
        values = random.uniform(0, 2 * math.pi, circuit.num_parameters)
        if kind == "Sampler":
            return primitive.run([(circuit, values)], shots=SHOTS).result()
        return primitive.run(
            [(circuit, energy, values)], precision=0 if kind == EXACT else SHOTS**-0.5
        ).result()

    return call


def timed(call: Callable[[], object], *, may_stop: bool = False) -> tuple[float, float]:
    """Return the time of the first call, and the median of later ones."""
    first = cpu_seconds(call)[0]
    if first > 1 and may_stop:
        return first, first
    return first, statistics.median(cpu_seconds(call)[0] for _ in range(21 if first < 0.03 else 3))


def time_peer(*row: Any) -> float:
    warnings.simplefilter("ignore")
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_AS, (MAX_BYTES, resource.RLIM_INFINITY))
    resource.setrlimit(resource.RLIMIT_CPU, (resource.RLIM_INFINITY,) * 2)
    call = call_of(*row)
    resource.setrlimit(
        resource.RLIMIT_CPU, (math.ceil(time.process_time()) + MAX_SECONDS, resource.RLIM_INFINITY)
    )
    return timed(call, may_stop=True)[1]


@functools.cache
def peers_process() -> ProcessPoolExecutor:
    return ProcessPoolExecutor(1, mp_context=multiprocessing.get_context("spawn"))


def measure(device: str, kind: str, width: int, has_peers: bool = True) -> Row:
    first, later = timed(call_of("ours", device, kind, width))
    row: Row = {"first": first, "ours": later}
    for peer in PEERS[device]:
        if not has_peers:
            row[peer] = "not run"
            continue
        try:
            row[peer] = peers_process().submit(time_peer, peer, device, kind, width).result()
        except BrokenProcessPool:
            row[peer] = "stopped"
            peers_process.cache_clear()
        except Exception as error:
            row[peer] = f"fails: {str(error)[:90]}"
    return row


def cell(row: Row, peer: str) -> str:
    if row[peer] == "stopped":
        return f"{peer} over {MAX_SECONDS} s (over {MAX_SECONDS / row['ours']:,.0f}x)"
    if isinstance(row[peer], str):
        return f"{peer} {row[peer]}"
    return f"{peer} {row[peer] * 1000:,.1f} ms ({row[peer] / row['ours']:,.1f}x)"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices", nargs="+", default=list(WIDTHS), choices=list(WIDTHS))
    parser.add_argument("--max-width", type=int, default=20)
    parser.add_argument("--max-noisy-peer-width", type=int, default=10, help="Past this, time only ours.")
    flags = parser.parse_args()
    tasks = [
        {"device": device, "kind": kind, "width": width}
        for device in flags.devices
        for kind in ("Sampler", "Estimator", EXACT)
        for width in WIDTHS[device]
        if width <= flags.max_width and (kind != EXACT or device == "ideal")
    ]
    for task in tasks:
        if task["device"] != "ideal" and task["width"] > flags.max_noisy_peer_width:
            task["has_peers"] = False
    print("| device | primitive | qubits | our first call | our later calls | peers |")
    for row in run_tasks(measure, tasks, RESULTS / "primitives-speed.jsonl"):
        ours = f"{row['first'] * 1000:,.1f} ms | {row['ours'] * 1000:,.1f} ms"
        peers = "; ".join(cell(row, peer) for peer in PEERS[row["device"]])
        print(f"| {row['device']} | {row['kind']} | {row['width']} | {ours} | {peers} |")
    peers_process().shutdown()


if __name__ == "__main__":
    main()

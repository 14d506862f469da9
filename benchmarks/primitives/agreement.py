"""Do counts and means agree with Aer's? `python -m benchmarks.primitives.agreement`

Each random circuit is transpiled for each device, and both sides run it as given. We get it with parameters.
Counts are compared by a chi-squared test, and a Pauli string's mean by a z-test. If both sides draw from one
source, the p-values are uniform. As a control, our counts without noise must be told from Aer's.
"""

import argparse
import functools
import itertools
import random
import warnings
from collections import Counter
from typing import Any

import numpy as np
from qiskit import QuantumCircuit, generate_preset_pass_manager
from qiskit.circuit import Parameter
from qiskit.primitives import BackendEstimatorV2, BackendSamplerV2
from qiskit.quantum_info import SparsePauliOp
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel
from scipy import stats

from benchmarks._runner import RESULTS, Row, run_tasks
from pytest_qomino._circuits.program import walk
from pytest_qomino._devices.device import derived_seed
from pytest_qomino._devices.noise.noise_models import ModelErrors
from pytest_qomino.primitives import Estimator, Sampler
from tests.twins.fakes import fake_backend
from tests.twins.noisy_twin import agreement

DEVICES = ("fake_manila", "fake_perth", "fake_peekskill", "fake_fez")
SHOTS = 2048
NUM_CIRCUITS, BLOCK = 200, 50


def generated(seed: int) -> tuple[QuantumCircuit, np.ndarray, SparsePauliOp]:
    """Return a circuit, its values and a Pauli string. Every fifth resets, measures and branches midway."""
    draw = random.Random(seed)
    width = draw.randint(2, 5)
    circuit = QuantumCircuit(width, 1)
    for layer in range(draw.randint(2, 4)):
        for qubit in range(width):
            draw.choice([circuit.rx, circuit.ry, circuit.rz])(Parameter(f"angle{layer}_{qubit}"), qubit)
        for _ in range(width // 2):
            draw.choice([circuit.cx, circuit.cz, circuit.iswap])(*draw.sample(range(width), 2))
        circuit.delay(16 * draw.randrange(2000), draw.randrange(width))
        if seed % 5 == 0 and layer == 0:
            circuit.measure(0, 0)
            circuit.reset(0)
            with circuit.if_test((0, 1)):
                circuit.h(1)
    values = np.array([draw.uniform(0, 2 * np.pi) for _ in circuit.parameters])
    label = draw.choice("XYZ") + "".join(draw.choices("IIXYZ", k=width - 1))
    return circuit, values, SparsePauliOp(label)


def counts_of(result) -> Counter[int]:
    return Counter(result.join_data().get_int_counts())


@functools.cache
def aers_errors(device: str) -> ModelErrors:
    return ModelErrors(NoiseModel.from_backend(fake_backend(device)))


def measure(device: str, first_seed: int) -> Row:
    """Aer gets one circuit at a time: 0.18 gave wrong counts for a batch with a dynamic circuit in it."""
    backend = fake_backend(device)
    manager = generate_preset_pass_manager(1, backend, seed_transpiler=1)
    sampler, noiseless, estimator = (
        Sampler(device, seed=first_seed),
        Sampler("ideal", seed=first_seed),
        Estimator(device, seed=first_seed),
    )

    def on_aer(kind: Any, pub: tuple[Any, ...], seed: int) -> Any:
        model, _ = aers_errors(device).on_qubits(
            {wire for _, wires in walk(pub[0]) for wire in wires}
        )  # It is far quicker.
        aer = AerSimulator(noise_model=model, target=backend.target, max_parallel_threads=1)
        return kind(backend=aer, options={"seed_simulator": derived_seed(device, kind, seed)})

    row: Row = {"counts": [], "means": [], "control": []}
    for seed in range(first_seed, first_seed + BLOCK):
        circuit, values, pauli = generated(seed)
        pub = (manager.run(circuit.measure_all(inplace=False)), values)
        samplers = (sampler, noiseless, on_aer(BackendSamplerV2, pub, seed))
        ours, control, theirs = (counts_of(one.run([pub], shots=SHOTS).result()[0]) for one in samplers)
        row["counts"].append(float(agreement(ours, theirs)))
        row["control"].append(float(agreement(control, theirs)))
        placed = manager.run(circuit)
        pub = (placed, pauli.apply_layout(placed.layout), values)
        estimators = (estimator, on_aer(BackendEstimatorV2, pub, seed))
        first, second = (one.run([pub], precision=SHOTS**-0.5).result()[0].data for one in estimators)
        row["means"].append(
            float(2 * stats.norm.sf(abs(first.evs - second.evs) / np.hypot(first.stds, second.stds)))
        )
    return row


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--devices-each", type=int, default=4, help="On how many devices each circuit runs.")
    tasks = [
        {"device": DEVICES[(block + shift) % len(DEVICES)], "first_seed": block * BLOCK}
        for shift in range(parser.parse_args().devices_each)
        for block in range(NUM_CIRCUITS // BLOCK)
    ]
    warnings.simplefilter("ignore")
    rows = run_tasks(measure, tasks, RESULTS / "primitives-agreement.jsonl")
    print("| device | of | circuits | p under 0.01 | least p | p of uniformity |")
    for device, name in itertools.product(DEVICES, ("counts", "means", "control")):
        values = np.concatenate([row[name] for row in rows if row["device"] == device])
        uniformity = stats.kstest(values, "uniform").pvalue
        figures = f"{len(values)} | {(values < 0.01).sum()} | {values.min():.2g} | {uniformity:.2g}"
        print(f"| {device} | {name} | {figures} |")


if __name__ == "__main__":
    main()

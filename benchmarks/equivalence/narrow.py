"""Narrow pairs, equal and nearly equal: the bounds for wide circuits against the dense simulator.

python -m benchmarks.equivalence.narrow 10000
"""

import argparse
import contextlib
import functools
import math
from collections import Counter
from typing import NamedTuple
from unittest import mock

import numpy as np
import scipy.optimize
from qiskit import QuantumCircuit
from qiskit.circuit.library import MCXGate, UnitaryGate, get_standard_gate_name_mapping
from qiskit.quantum_info import Operator, random_unitary
from qiskit.transpiler import CouplingMap, PassManager, generate_preset_pass_manager

from benchmarks._runner import RESULTS, Row, run_tasks
from pytest_qomino._circuits.lowering import lower
from pytest_qomino._core.errors import Unfit
from pytest_qomino._equivalence import clusters, distance, marginals, normal_form, search, witness
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._equivalence.problem import Side
from pytest_qomino._exact.dense import matrix_of
from pytest_qomino._exact.steps import GateSequence, as_one_sequence, steps_of

ROUNDING = 5e-7
"""Of an angle that is read from a fidelity near 1."""

_STANDARD = get_standard_gate_name_mapping()
_NAMES = [
    *("h", "s", "t", "x", "sx", "rz", "ry", "rx", "u", "cx", "cx", "cx", "cz", "cz", "cp", "cp"),
    *("crx", "rzz", "rxx", "swap", "iswap", "ecr", "xx_plus_yy", "ccx", "ccz", "cswap"),
]
_LOW_LIMITS = [
    (normal_form, "MAX_NODE_WIRES", (2, 3)),
    (search, "WIDTHS", ((2,), (3,), (3, 4))),
    (distance, "MAX_MATRIX_WIRES", (1, 2, 3)),
    (distance, "CHEAP_MATRIX_WIRES", (1, 2)),
    (distance, "MAX_VECTOR_WIRES", (1, 3, 4)),
    (clusters, "MAX_CLUSTER_WIRES", (1, 2, 3)),
    (marginals, "MAX_CONE_WIRES", (2, 3, 4)),
    (witness, "MAX_CONE_WIRES", (2, 3, 4)),
    (witness, "MAX_CHAIN_WORK", (0, 50, 500)),
]


class Pair(NamedTuple):
    circuit: QuantumCircuit
    reference: QuantumCircuit
    zeros: list[int]
    ignored: list[int]
    allowed: float


def generate(random: np.random.Generator) -> Pair:
    """Return a random circuit, and a refactored or transpiled form of it with up to three faults."""
    width, num_ancillas = int(random.integers(2, 6)), int(random.choice([0, 0, 1, 2]))
    reference = QuantumCircuit(width + num_ancillas)
    ancillas = list(range(width, reference.num_qubits))
    for _ in range(random.integers(1, 20)):
        gate = _gate(random, width)
        reference.append(gate, random.permutation(width)[: gate.num_qubits].tolist())
    circuit = _refactored(reference, ancillas, random) if random.random() < 0.6 else reference
    if random.random() < 0.6:
        size = min(7, circuit.num_qubits + int(random.integers(3)))
        circuit = _transpiler(circuit.num_qubits, size, int(random.integers(12))).run(circuit)
    for _ in range(random.choice([0, 0, 1, 1, 1, 2, 3])):
        circuit = _perturbed(circuit, random)
    zeros = [qubit for qubit in range(width) if random.random() < 0.3] if random.random() < 0.15 else []
    zeros = list(range(width)) if random.random() < 0.3 else zeros
    ignored = ancillas if random.random() < 0.3 else []
    if random.random() < 0.15:
        circuit, reference = reference, circuit
    return Pair(
        circuit, reference, zeros + ancillas, ignored, float(random.choice([4e-6, 1e-3, 1e-3, 1e-3, 0.1]))
    )


@functools.cache
def _transpiler(width: int, size: int, kind: int) -> PassManager:
    """One for each level and two-qubit gate, on a line of `size` qubits."""
    return generate_preset_pass_manager(
        optimization_level=kind % 4,
        basis_gates=["rz", "sx", "x", ("cx", "cz", "ecr")[kind // 4]],
        coupling_map=CouplingMap.from_line(size),
        initial_layout=np.random.default_rng([width, size, kind]).permutation(size)[:width].tolist(),
        seed_transpiler=0,
        qubits_initially_zero=False,
    )


def _gate(random: np.random.Generator, width: int) -> object:
    if (kind := random.random()) < 0.06:
        return MCXGate(int(random.integers(1, width)))
    if kind < 0.1:
        return UnitaryGate(random_unitary(2 ** int(random.integers(1, min(width, 3) + 1)), random))
    gate = _STANDARD[random.choice([name for name in _NAMES if _STANDARD[name].num_qubits <= width])]
    sizes = [random.uniform(-7, 7), math.pi / 2 * random.integers(-4, 5), 10 ** random.uniform(-10, -2)]
    return gate.base_class(*[float(random.choice(sizes, p=[0.6, 0.2, 0.2])) for _ in gate.params])


def _refactored(circuit: QuantumCircuit, ancillas: list[int], random: np.random.Generator) -> QuantumCircuit:
    """Insert gates that cancel, copy a control to an ancilla, and exchange neighbours that commute."""
    out = circuit.copy_empty_like()
    for instruction in circuit.data:
        qubits = [circuit.find_bit(qubit).index for qubit in instruction.qubits]
        if random.random() < 0.15:
            gate, on = _gate(random, out.num_qubits), random.permutation(out.num_qubits).tolist()
            out.append(gate, on[: gate.num_qubits])
            out.append(gate.inverse(), on[: gate.num_qubits])
        if ancillas and instruction.name[0] == "c" and random.random() < 0.5:
            out.cx(qubits[0], ancilla := int(random.choice(ancillas)))
            out.append(instruction.operation, [ancilla, *qubits[1:]])
            out.cx(qubits[0], ancilla)
        elif instruction.name in ("ccx", "mcx"):
            out.append(instruction.operation, [*random.permutation(qubits[:-1]).tolist(), qubits[-1]])
        else:
            out.append(instruction)
    for place in random.integers(len(out.data) - 1, size=4).tolist() if len(out.data) > 1 else []:
        first, second = out.data[place : place + 2]
        qubits = list(dict.fromkeys(first.qubits + second.qubits))
        orders = [
            QuantumCircuit.from_instructions(o, qubits=qubits) for o in ([first, second], [second, first])
        ]
        if Operator(orders[0]) == Operator(orders[1]):
            out.data[place], out.data[place + 1] = second, first
    return out


def _perturbed(circuit: QuantumCircuit, random: np.random.Generator) -> QuantumCircuit:
    circuit = circuit.copy()
    data, place = circuit.data, int(random.integers(len(circuit.data) or 1))
    if data and random.random() < 0.3:
        gate = data.pop(place)
        if random.random() < 0.5:
            data.insert(int(random.integers(len(data) + 1)), gate)
        return circuit
    kind = _STANDARD[random.choice(["rz", "ry", "rzz", "cp"])]
    circuit.append(
        kind.base_class(10 ** random.uniform(-6, -0.5)),
        random.permutation(circuit.num_qubits)[: kind.num_qubits].tolist(),
    )
    data.insert(place, data.pop())
    return circuit


def side_of(circuit: QuantumCircuit) -> Side:
    """Return a circuit of gates as the comparison takes it."""
    starts = ends = list(range(circuit.num_qubits))
    if circuit.layout:
        starts, ends = (
            circuit.layout.initial_index_layout(filter_ancillas=True),
            circuit.layout.final_index_layout(),
        )
    return Side(as_one_sequence(steps_of(lower(circuit))) or GateSequence([]), starts, ends)


def _outputs(side: Side, count: int, pair: Pair) -> np.ndarray:
    """Return the amplitudes by the wires that are not looked at, the qubits that are, and the input."""
    sequence, starts, ends = side
    free = [wire for qubit, wire in enumerate(starts) if qubit not in pair.zeros]
    seen = [wire for qubit, wire in enumerate(ends) if qubit not in pair.ignored]
    columns = [
        sum((index >> bit & 1) << wire for bit, wire in enumerate(free)) for index in range(2 ** len(free))
    ]
    tensor = matrix_of(sequence, range(count))[:, columns].reshape([2] * count + [-1])
    order = [wire for wire in range(count) if wire not in seen] + seen
    return tensor.transpose([count - 1 - wire for wire in order] + [count]).reshape(
        -1, 2 ** len(seen), len(columns)
    )


def truth(pair: Pair, circuit: Side, reference: Side) -> tuple[float, float, np.ndarray]:
    """Return bounds on the angle, which meet unless garbage depends on the input, and the Kraus operators."""
    expected = _outputs(reference, pair.reference.num_qubits, pair)
    expected = expected[np.linalg.norm(expected, axis=(1, 2)).argmax()]
    expected = expected / np.linalg.norm(expected[:, 0])
    kraus = expected.conj().T @ _outputs(circuit, pair.circuit.num_qubits, pair)
    mixes, sizes, _ = np.linalg.svd(kraus.reshape(len(kraus), -1), full_matrices=False)
    action = np.tensordot(mixes[:, 0].conj(), kraus, 1)

    def nearest(phase: float) -> float:  # No <x|K|x> is nearer to 0 than this.
        return np.linalg.eigvalsh(action * np.exp(-1j * phase) + action.conj().T * np.exp(1j * phase))[0] / 2

    best = max(np.linspace(0, math.tau, 24, endpoint=False), key=nearest)
    best += scipy.optimize.minimize_scalar(
        lambda x: -nearest(best + x), bounds=(-0.3, 0.3), options={"xatol": 1e-13}
    ).x
    best += scipy.optimize.minimize_scalar(
        lambda x: -nearest(best + x), bounds=(-1e-7, 1e-7), options={"xatol": 1e-14}
    ).x
    overlap = max(0.0, nearest(best))
    rest = float(np.sum(sizes[1:] ** 2))
    return (
        math.acos(min(1, math.sqrt(overlap**2 + rest))) if overlap or not rest else 0,
        math.acos(min(1, overlap)),
        kraus,
    )


def measure(seed: int) -> Row:
    """Compare one pair, on two seeds of three with the limits of size forced down."""
    random = np.random.default_rng(seed)
    pair = generate(random)
    sides = side_of(pair.circuit), side_of(pair.reference)
    with contextlib.ExitStack() as patches:
        for module, name, values in _LOW_LIMITS if seed % 3 else ():
            patches.enter_context(mock.patch.object(module, name, values[random.integers(len(values))]))
        try:
            found = Cancellation(*sides, pair.allowed, zeros=pair.zeros, ignored=pair.ignored).in_full
        except Unfit:
            return {"outcome": "refused", "is_right": True}
    lower_truth, upper_truth, kraus = truth(pair, *sides)
    is_right = found.lower <= upper_truth + ROUNDING and lower_truth <= found.upper + ROUNDING
    if found.phase is not None and found.upper < 1:
        aligned = kraus[0] * np.exp(-1j * found.phase)
        is_right &= np.linalg.eigvalsh(aligned + aligned.conj().T)[0] / 2 >= math.cos(found.upper + ROUNDING)
    outcome = "pass" if found.upper <= pair.allowed else "bug" if found.lower > pair.allowed else "undecided"
    return {"outcome": outcome, "is_right": bool(is_right)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("num_pairs", type=int)
    tasks = [{"seed": seed} for seed in range(parser.parse_args().num_pairs)]
    rows = run_tasks(measure, tasks, RESULTS / "equivalence-narrow.jsonl")
    for name, is_low in (("usual limits", False), ("limits forced down", True)):
        print(name, dict(Counter(row["outcome"] for row in rows if bool(row["seed"] % 3) == is_low)))
    print("seeds whose bounds miss the truth:", [row["seed"] for row in rows if not row["is_right"]])


if __name__ == "__main__":
    main()

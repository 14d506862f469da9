"""The algorithms of mqt.bench on 3 to 10 qubits, with a true expectation of each kind and a wrong copy."""

import functools
import itertools
import math
import random
from collections.abc import Callable
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from mqt.bench.benchmarks import create_circuit
from qiskit import QuantumCircuit, transpile
from qiskit.quantum_info import Choi, DensityMatrix, Kraus, Operator, SparsePauliOp, Statevector
from qiskit_aer import AerSimulator
from scipy.linalg import hadamard, logm
from scipy.optimize import brentq

from benchmarks._mqt import ALGORITHMS, INSTALLED

DISTANCE = 0.2
MAX_CX = 40
"""In the source. With more, hardly any circuit keeps half of its shots."""

HALVES = {
    "tuning": [name for name in ALGORITHMS[0::2] if name in INSTALLED],
    "held-out": [name for name in ALGORITHMS[1::2] if name in INSTALLED],
}
_OPTIONS = {"graphstate": {"seed": 0}, "qwalk": {"depth": 1}}


class Truth(NamedTuple):
    """`expected` builds the expectation from a version of the package. `distance` is a circuit's error."""

    expected: Callable[[ModuleType], Any]
    distance: Callable[[QuantumCircuit], float]
    arguments: dict[str, Any] = {}  # noqa: RUF012
    measures: bool = False


@functools.cache
def source(algorithm: str, width: int) -> QuantumCircuit | None:
    """Return the algorithm in U and CX. Only a dynamic one keeps its measurements."""
    try:
        circuit = create_circuit(algorithm, width, **_OPTIONS.get(algorithm, {}))
    except (ValueError, AssertionError):
        return None
    if circuit.num_qubits != width:
        return None
    circuit = circuit.assign_parameters(np.random.default_rng(width).uniform(0, 6.28, circuit.num_parameters))
    bare = circuit.remove_final_measurements(inplace=False)
    is_dynamic = bool({"measure", "reset", "if_else"} & set(bare.count_ops()))
    basis = ["u", "cx", "measure", "reset", "if_else"]
    lowered = transpile(circuit if is_dynamic else bare, basis_gates=basis, optimization_level=0)
    if not is_dynamic:
        lowered = QuantumCircuit.from_instructions(lowered.data, qubits=lowered.qubits)
    return lowered if lowered.count_ops().get("cx", 0) <= MAX_CX else None


def _state(circuit: QuantumCircuit) -> Truth:
    target = Statevector(circuit)
    return Truth(lambda _: circuit, lambda other: 1 - abs(target.inner(Statevector(other))) ** 2)


def _distribution(circuit: QuantumCircuit) -> Truth:
    chances = Statevector(circuit).probabilities()
    possible = {outcome: chance for outcome, chance in enumerate(chances) if chance > 1e-12}
    return Truth(
        lambda package: package.Distribution(possible),
        lambda other: np.abs(Statevector(other).probabilities() - chances).sum() / 2,
    )


def _most_likely(circuit: QuantumCircuit) -> Truth | None:
    """Up to four outcomes that lead all others by `DISTANCE`. The error is a rival's lead."""
    chances = Statevector(circuit).probabilities()
    order = np.argsort(-chances.round(9), kind="stable")
    count = next((n for n in range(1, 5) if chances[order[n - 1]] - chances[order[n]] >= DISTANCE), None)
    if count is None:
        return None

    def lead(other: QuantumCircuit) -> float:
        own = Statevector(other).probabilities()
        return own[order[count:]].max() - own[order[:count]].min()

    return Truth(lambda package: package.MostLikely(*map(int, order[:count])), lead)


def _density_matrix(circuit: QuantumCircuit) -> Truth:
    """The state of qubit 0. The error is the largest distance along X, Y or Z."""

    def reduced(other: QuantumCircuit) -> DensityMatrix:
        rows = Statevector(other).data.reshape(-1, 2)
        return DensityMatrix(rows.T @ rows.conj())

    def distance(other: QuantumCircuit) -> float:
        gap = reduced(other).data - target.data
        return max(abs(gap[0, 0]), abs(gap[0, 1].real), abs(gap[0, 1].imag))

    def infidelity(other: QuantumCircuit) -> float:
        return 1 - np.vdot(target.data, reduced(other).data).real

    target = reduced(circuit)
    is_pure = target.purity().real > 1 - 1e-9  # It is then judged as a state.
    return Truth(lambda _: target, infidelity if is_pure else distance, {"qubits": [0]})


def _paulis(circuit: QuantumCircuit) -> list[tuple[str, float]]:
    """Return the Pauli strings with the largest means, and those means. Of equal ones the lightest lead."""
    state, width = Statevector(circuit), circuit.num_qubits
    index = np.arange(2**width)
    sizes = np.abs((state.data[index[:, None] ^ index].conj() * state.data) @ hadamard(2**width, float))
    weights = np.bitwise_count(index[:, None] | index)
    order = np.argsort((weights - 1e5 * sizes.round(4)).ravel(), kind="stable")[1 : 4 * width]
    pairs = (divmod(int(one), 2**width) for one in order)
    labels = ["".join("IXZY"[(x >> q & 1) + 2 * (z >> q & 1)] for q in range(width))[::-1] for x, z in pairs]
    return [(label, _mean(state, label)) for label in labels]


def _mean(state: Statevector, observable: Any) -> float:
    return state.expectation_value(SparsePauliOp(observable)).real


def _expectation(circuit: QuantumCircuit) -> Truth:
    draw = random.Random(len(circuit.data))
    terms = draw.sample(_paulis(circuit), 4)
    coefficients = [math.copysign(draw.uniform(0.3, 1), mean) for _, mean in terms]
    observable = SparsePauliOp([label for label, _ in terms], coefficients)
    value, scale = _mean(Statevector(circuit), observable), np.abs(coefficients).sum()
    return Truth(
        lambda package: package.Expectation(observable, value),
        lambda other: abs(_mean(Statevector(other), observable) - value) / scale,
    )


def _of_stabilizers(build: Callable[[ModuleType, list[str]], Any]) -> Callable[..., Truth | None]:
    def truth(circuit: QuantumCircuit) -> Truth | None:
        signed = [
            ("-" if mean < 0 else "") + label for label, mean in _paulis(circuit) if abs(mean) > 1 - 1e-9
        ]
        if not (signed := signed[: circuit.num_qubits]):
            return None

        def worst(other: QuantumCircuit) -> float:
            state = Statevector(other)
            return max((1 - _mean(state, label)) / 2 for label in signed)

        return Truth(lambda package: build(package, signed), worst)

    return truth


def _flows(package: ModuleType, labels: list[str]) -> Any:
    def flow(label: str) -> str:
        letters = [f"{letter}{q}" for q, letter in enumerate(label.lstrip("-")[::-1]) if letter != "I"]
        return f"1 -> {'-' * label.count('-')}{'*'.join(letters)}"

    return package.Flows(*map(flow, labels), zeros=range(len(labels[0].lstrip("-"))))


def _detectors(circuit: QuantumCircuit) -> Truth | None:
    """The lightest parities that never change. Aer's shots give them for a dynamic circuit."""

    def means(other: QuantumCircuit) -> np.ndarray:
        if not other.num_clbits:
            return hadamard(2**other.num_qubits, float) @ Statevector(other).probabilities()
        counts = AerSimulator(seed_simulator=0).run(other, shots=1000).result().get_counts()
        shares = np.zeros(2**other.num_clbits)
        shares[[int(bits.replace(" ", ""), 2) for bits in counts]] = list(counts.values())
        return hadamard(len(shares), float) @ shares / 1000

    if circuit.num_clbits > 10:
        return None
    ideal = means(circuit)
    masks = sorted(map(int, np.flatnonzero(np.abs(ideal) > 1 - 1e-9)), key=int.bit_count)
    if not (masks := masks[1 : 1 + circuit.num_qubits]):
        return None

    def expected(package: ModuleType) -> Any:
        clbits = [[bit for bit in range(10) if mask >> bit & 1] for mask in masks]
        odd = package.Detectors.odd
        return package.Detectors(
            [odd(own) if ideal[m] < 0 else own for m, own in zip(masks, clbits, strict=True)]
        )

    return Truth(expected, lambda other: ((1 - ideal * means(other)) / 2)[masks].max(), measures=True)


def _of_unitary(build: Callable[[ModuleType, QuantumCircuit], Any]) -> Callable[..., Truth | None]:
    def truth(circuit: QuantumCircuit) -> Truth | None:
        if circuit.num_qubits > 4:  # Each basis state is an input.
            return None
        undo = Operator(circuit).adjoint().data

        def worst_infidelity(other: QuantumCircuit) -> float:
            phases = np.linalg.eigvals(undo @ Operator(other).data)
            return math.sin(min(math.pi, np.ptp(np.angle(phases / phases[0]))) / 2) ** 2

        return Truth(lambda package: build(package, circuit), worst_infidelity)

    return truth


def _evolves(package: ModuleType, circuit: QuantumCircuit) -> Any:
    matrix = 1j * logm(np.exp(0.123j) * Operator(circuit).data)  # The phase keeps -1 out of its spectrum.
    return package.Evolves((matrix + matrix.conj().T) / 2, 1.0)


def _rows(circuit: QuantumCircuit, count: int = 4) -> list[Statevector]:
    return [Statevector.from_int(row, 2**circuit.num_qubits).evolve(circuit) for row in range(count)]


def _truth_table(circuit: QuantumCircuit) -> Truth | None:
    """The outputs are the qubits that end in 0 or 1 on each of four inputs."""
    rows = _rows(circuit)
    outputs = [
        q for q in range(circuit.num_qubits) if all(max(s.probabilities([q])) > 1 - 1e-9 for s in rows)
    ]
    if not outputs:
        return None
    table = {row: int(state.probabilities(outputs).argmax()) for row, state in enumerate(rows)}
    return Truth(
        lambda package: package.TruthTable(table, inputs=[0, 1], outputs=outputs),
        lambda other: 1 - min(s.probabilities(outputs)[table[row]] for row, s in enumerate(_rows(other))),
    )


def _computes(circuit: QuantumCircuit) -> Truth | None:
    """Where four inputs give basis states, with one phase."""
    rows = _rows(circuit)
    table = [int(state.probabilities().argmax()) for state in rows]
    if abs(sum(state.data[end] for state, end in zip(rows, table, strict=True))) < 4 - 1e-6:
        return None

    def expected(package: ModuleType) -> Any:
        registers = {"x": list(range(circuit.num_qubits))}
        return package.Computes(lambda x: {"x": table[x]}, where=lambda x: x < 4, registers=registers)

    def worst(other: QuantumCircuit) -> float:
        block = np.array([state.data[table] for state in _rows(other)])
        pairs = itertools.combinations_with_replacement(range(4), 2)
        return (
            1
            - min(abs(block[np.ix_(pair, pair)].sum() / (4 if len(set(pair)) == 1 else 2)) for pair in pairs)
            ** 2
        )

    return Truth(expected, worst)


def _channel(circuit: QuantumCircuit) -> Truth:
    """What it does to qubit 0, when the others start in 0 and are discarded."""

    def kraus(other: QuantumCircuit) -> np.ndarray:
        return np.array([state.data.reshape(-1, 2) for state in _rows(other, 2)]).transpose(1, 2, 0)

    def outputs(other: QuantumCircuit) -> np.ndarray:
        images = kraus(other) @ np.array([Statevector.from_label(label).data for label in "01+r"]).T
        states = np.einsum("kai,kbi->iab", images, images.conj())
        return np.array([states[:, 0, 0].real, states[:, 0, 1].real, states[:, 0, 1].imag])

    ideal = outputs(circuit)
    return Truth(
        lambda package: package.Equivalent(Kraus(Choi(Kraus(list(kraus(circuit)))))),
        lambda other: np.abs(outputs(other) - ideal).max(),
        {"qubits": [0]},
    )


def _post_selected(circuit: QuantumCircuit) -> Truth:
    """Where the last qubit reads its likelier bit: the others' state, or past three their distribution."""
    last = circuit.num_qubits - 1
    bit = int(Statevector(circuit).probabilities([last]).round(9).argmax())

    def kept(other: QuantumCircuit) -> tuple[np.ndarray, float]:
        part = Statevector(other).data.reshape(2, -1)[bit]
        return part / (np.linalg.norm(part) or 1), float(np.linalg.norm(part) ** 2)

    state, chance = kept(circuit)

    def expected(package: ModuleType) -> Any:
        chances = {outcome: one for outcome, one in enumerate(np.abs(state) ** 2) if one > 1e-12}
        inner = state if last <= 3 else package.Distribution(chances)
        return package.PostSelected(inner, given={last: bit}, probability=min(1.0, chance))

    def distance(other: QuantumCircuit) -> float:
        own, own_chance = kept(other)
        gap = (
            1 - abs(np.vdot(own, state)) ** 2
            if last <= 3
            else np.abs(abs(own) ** 2 - abs(state) ** 2).sum() / 2
        )
        return max(gap, abs(own_chance - chance))

    return Truth(expected, distance)


def _block_encoding(circuit: QuantumCircuit) -> Truth | None:
    """The first two columns, with the last qubit as the ancilla. The error is that of `PostSelected`."""
    if (width := circuit.num_qubits) > 4:
        return None

    def block(other: QuantumCircuit) -> np.ndarray:
        return Operator(other).data[: 2 ** (width - 1), :2]

    def distance(other: QuantumCircuit) -> float:
        pairs = zip(ideal.T, block(other).T, strict=True)
        chances = [(np.vdot(a, a).real, np.vdot(b, b).real, abs(np.vdot(a, b)) ** 2) for a, b in pairs]
        return max(max(abs(p - q), 1 - both / max(p * q, 1e-12)) for p, q, both in chances)

    ideal = block(circuit)
    if np.linalg.norm(ideal, axis=0).min() < 0.5:
        return None
    return Truth(lambda package: package.BlockEncoding(ideal, ancillas=[width - 1]), distance)


def _conserves(circuit: QuantumCircuit) -> Truth | None:
    """The first Z or X, on one qubit or on all, that commutes with the circuit."""
    if (width := circuit.num_qubits) > 6:
        return None

    def change(other: QuantumCircuit, label: str) -> float:
        unitary, pauli = Operator(other).data, SparsePauliOp(label).to_matrix()
        return np.linalg.norm(unitary @ pauli - pauli @ unitary, 2) ** 2 / 4

    labels = [p * width for p in "ZX"] + [
        "I" * q + p + "I" * (width - 1 - q) for p in "ZX" for q in range(width)
    ]
    label = next((label for label in labels if change(circuit, label) < 1e-12), None)
    return label and Truth(lambda package: package.Conserves(label), lambda other: change(other, label))


KINDS: dict[str, Callable[[QuantumCircuit], Truth | None]] = {
    "state": _state,
    "Unitary": _of_unitary(lambda package, circuit: package.Unitary(circuit)),
    "Equivalent": _of_unitary(lambda package, circuit: package.Equivalent(circuit)),
    "Evolves": _of_unitary(_evolves),
    "TruthTable": _truth_table,
    "Computes": _computes,
    "Distribution": _distribution,
    "MostLikely": _most_likely,
    "Expectation": _expectation,
    "DensityMatrix": _density_matrix,
    "channel": _channel,
    "PostSelected": _post_selected,
    "BlockEncoding": _block_encoding,
    "Stabilizers": _of_stabilizers(lambda package, labels: package.Stabilizers(labels)),
    "Flows": _of_stabilizers(_flows),
    "Detectors": _detectors,
    "Conserves": _conserves,
}


@functools.cache
def truth_of(kind: str, algorithm: str, width: int) -> Truth | None:
    """Return None where the algorithm has no such width, or no expectation of this kind."""
    circuit = source(algorithm, width)
    if circuit is None or (circuit.num_clbits and kind != "Detectors"):
        return None
    return KINDS[kind](circuit)


def with_fault(circuit: QuantumCircuit, truth: Truth, draw: random.Random) -> QuantumCircuit | None:
    """Return `circuit` with a stray rotation that makes it wrong by `DISTANCE`, if one is found."""
    links = [[circuit.find_bit(q).index for q in one.qubits] for one in circuit.data if one.name == "cx"]
    for _ in range(12):
        name = draw.choice(["rx", "ry", "rz", "cry", "rzz"] if links else ["rx", "ry", "rz"])
        qubits = draw.choice(links) if len(name) == 3 else [draw.randrange(circuit.num_qubits)]
        position, sign = draw.randint(0, len(circuit.data)), draw.choice([-1, 1])

        def faulty(angle: float, name: str = name, on: Any = qubits, at: int = position) -> QuantumCircuit:
            wrong = circuit.copy()
            getattr(wrong, name)(angle, *on)
            wrong.data.insert(at, wrong.data.pop())
            return wrong

        for low, high in itertools.pairwise([0, sign, 2 * sign]):
            if truth.distance(faulty(high)) > DISTANCE:
                return faulty(
                    brentq(lambda angle: truth.distance(faulty(angle)) - DISTANCE, low, high, xtol=0.01)
                )
    return None

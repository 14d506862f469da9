"""Where a circuit differs from a reference that is given as gates. The width does not matter."""

import functools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction
from qiskit.circuit import Gate as QiskitGate
from qiskit.circuit.library import MCXGate, UGate, get_standard_gate_name_mapping
from qiskit.synthesis import OneQubitEulerDecomposer

from pytest_qomino._circuits.blocks import Lowered
from pytest_qomino._circuits.origins import matching
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._exact.steps import Gate
from pytest_qomino._suspects.angles import neat
from pytest_qomino._suspects.edits import DROP, Edit, Trial

SWAPPED = np.ix_([0, 2, 1, 3], [0, 2, 1, 3])
_MIN_SHARED = 0.5
_MAX_DIFFERENCES = 300  # Pairing them takes quadratic time.
_NEAR = 8
_PRICE = 0.2


class Sides(NamedTuple):
    """The gates of the circuit, each with its node, and those of the reference.

    A gate `is_plain` if its node is that gate and no more.
    """

    ours: Sequence[Gate]
    nodes: list[Node]
    is_plain: list[bool]
    theirs: Sequence[Gate]


def sides_of(cancellation: Cancellation, program: Program, outline: Outline) -> Sides | None:
    """Return both lists of gates, on the program's wires; None if the circuit has no gate."""
    circuit, reference, lowered = cancellation.circuit, cancellation.reference, _gates_in(program)
    if not lowered:
        return None
    nodes = [outline.at(one.path) for one in lowered]
    is_plain = [
        node.path == one.path and node.instruction.name == one.instruction.name
        for node, one in zip(nodes, lowered, strict=True)
    ]
    expected = reference.sequence.moved(dict(zip(reference.starts, circuit.starts, strict=True))).gates
    return Sides([*map(_in_order, cancellation.own_gates)], nodes, is_plain, [*map(_in_order, expected)])


def _gates_in(program: Program) -> list[Lowered]:
    """Return the instruction behind each of the `own_gates` of its cancellation."""
    return [
        one
        for one in program.block.instructions
        if one.instruction.qubits and one.instruction.name not in (*IDLING, "measure", "reset")
    ]


def _in_order(gate: Gate) -> Gate:
    """Give cp on qubits 1, 0 the same form as cp on qubits 0, 1."""
    is_turned = len(gate.wires) == 2 and gate.wires[0] > gate.wires[1] and _is_symmetric(gate)
    return gate._replace(wires=gate.wires[::-1]) if is_turned else gate


def _is_symmetric(gate: Gate) -> bool:
    return len(gate.wires) == 2 and np.array_equal(gate.matrix, gate.matrix[SWAPPED])


def differences(sides: Sides) -> list[Trial]:
    """Return a trial for each gate that is not as in the reference; none if the two are built otherwise.

    One that could not be put into gates has no edits.
    """
    ours, nodes, is_plain, theirs = sides
    partner, longer = _partners(ours, theirs), max(len(ours), len(theirs))
    if len(partner) < max(_MIN_SHARED * longer, longer - _MAX_DIFFERENCES):
        return []
    extra = sorted(set(range(len(ours))) - set(partner.values()))
    trials = []
    for missing in sorted(set(range(len(theirs))) - set(partner)):
        gate, wires = theirs[missing], set(_wires(theirs[missing]))
        earlier = (
            partner[i] for i in range(missing - 1, -1, -1) if i in partner and wires & {*_wires(theirs[i])}
        )
        later = (
            partner[i]
            for i in range(missing + 1, len(theirs))
            if i in partner and wires & {*_wires(theirs[i])}
        )
        low, high = max(_first(earlier), default=-1), min(_first(later), default=len(ours))
        near = partner.get(missing - 1, low) + 1
        wrong = min(
            (i for i in extra if low < i < high and (wires & {*_wires(ours[i])} or abs(i - near) <= 1)),
            key=lambda i: (wires != {*_wires(ours[i])}, abs(i - near)),
            default=None,
        )
        if wrong is not None:
            extra.remove(wrong)
            partner[missing] = wrong
        index = max(0, near - 1 if low < near <= high else low) if wrong is None else wrong
        node = nodes[index]
        new = _instruction(gate, node) if is_plain[index] else ()
        is_first = wrong is None and low < 0 and not 0 < near <= high
        edit = Edit(instead=new) if wrong is not None else Edit(before=new) if is_first else Edit(after=new)
        trials.append(Trial({node: edit} if new else {}, node, _PRICE))
    trials += [Trial({nodes[i]: DROP} if is_plain[i] else {}, nodes[i], _PRICE) for i in extra]
    return sorted(trials, key=lambda trial: trial.node.path)


def left_over(cancellation: Cancellation, program: Program, outline: Outline) -> list[Node]:
    """Return the instructions that do not cancel against the reference, however it is built."""
    lowered = _gates_in(program)
    return list(
        dict.fromkeys(outline.at(lowered[index].path) for index in cancellation.in_full.circuit_gates)
    )


def _first(indices: Iterator[int]) -> list[int]:
    return [index for index, _ in zip(indices, range(_NEAR), strict=False)]


def _wires(gate: Gate) -> tuple[int, ...]:
    return gate.controls + gate.wires


def _partners(ours: Sequence[Gate], theirs: Sequence[Gate]) -> dict[int, int]:
    """Return our gate for each of theirs that pairs off with it on every one of its wires."""
    on_wire: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    keys = [[(_wires(g), (np.round(g.matrix, 9) + 0j).tobytes()) for g in gates] for gates in (ours, theirs)]
    votes: dict[tuple[int, int], int] = defaultdict(int)
    for side, gates in enumerate((ours, theirs)):
        for index, gate in enumerate(gates):
            for wire in _wires(gate):
                on_wire[wire][side].append(index)
    for own, other in on_wire.values():
        for here, there in matching([keys[0][i] for i in own], [keys[1][i] for i in other]):
            votes[own[here], other[there]] += 1
    by_wires = {there: here for (here, there), count in votes.items() if count == len(_wires(ours[here]))}
    # Repeated gates can pair off differently on two wires. Two lists in the same order have no such doubt.
    in_order = {there: here for here, there in matching(*keys)}
    return in_order if len(in_order) >= len(by_wires) else by_wires


def _instruction(gate: Gate, node: Node) -> tuple[CircuitInstruction, ...]:
    qubit_on = {wire: qubit for qubit, wire in node.body.wire_of.items()}
    operation = MCXGate(len(gate.controls)) if gate.controls else named(gate.matrix, node.instruction.name)
    if operation is None or not all(wire in qubit_on for wire in _wires(gate)):
        return ()
    wires = node.wires if _is_symmetric(gate) and {*gate.wires} == {*node.wires} else _wires(gate)
    return (CircuitInstruction(operation, [qubit_on[wire] for wire in wires]),)


def named(matrix: np.ndarray, likeliest: str) -> Any:
    """Return the standard gate with this matrix, or None."""
    for example in sorted(_standard(len(matrix)), key=lambda one: (one.name != likeliest, len(one.params))):
        gate = example
        if example.params:  # Its angle shows in the phase that it gives to an eigenvector.
            values, vectors = np.linalg.eig(example.base_class(1.0).to_matrix())
            index = np.abs(np.angle(values)).argmax()
            phase = np.angle(np.vdot(vectors[:, index], matrix @ vectors[:, index]))
            gate = example.base_class(neat(float(phase / np.angle(values[index]))))
        if np.allclose(gate.to_matrix(), matrix, rtol=0, atol=3e-6):
            return gate
    return UGate(*map(neat, OneQubitEulerDecomposer("U").angles(matrix))) if len(matrix) == 2 else None


@functools.cache
def _standard(size: int) -> list[Any]:
    gates = get_standard_gate_name_mapping().values()
    return [g for g in gates if isinstance(g, QiskitGate) and 2**g.num_qubits == size and len(g.params) <= 1]

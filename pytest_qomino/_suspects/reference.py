"""Where a circuit differs from a reference that is given as gates. The width does not matter."""

import functools
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from qiskit.circuit import CircuitInstruction
from qiskit.circuit import Gate as QiskitGate
from qiskit.circuit.library import MCXGate, UGate
from qiskit.synthesis import OneQubitEulerDecomposer

from pytest_qomino._circuits.gates import STANDARD_GATES, exchanged, matrix_key
from pytest_qomino._circuits.origins import matching
from pytest_qomino._circuits.program import Program
from pytest_qomino._diagnosis.outline import Node, Outline
from pytest_qomino._equivalence.cancellation import Cancellation
from pytest_qomino._exact.steps import Gate
from pytest_qomino._suspects.angles import neat
from pytest_qomino._suspects.edits import DROP, Candidate, Edit, adding, on_wires

_MIN_SHARED = 0.5
_MAX_DIFFERENCES = 300  # Pairing them takes quadratic time.
_NEAR = 8
_PRICE = 0.2


class GateLists(NamedTuple):
    """The gates of the circuit, each with its node, and those of the reference.

    A gate `is_plain` if its node is that gate and no more.
    """

    actual: Sequence[Gate]
    nodes: list[Node]
    is_plain: list[bool]
    expected: Sequence[Gate]


def gate_lists(cancellation: Cancellation, program: Program, outline: Outline) -> GateLists | None:
    """Return both lists of gates, on the program's wires; None if the circuit has no gate."""
    circuit, reference, lowered = cancellation.circuit, cancellation.reference, program.lowered_gates
    if not lowered:
        return None
    nodes = [outline.at(one.path) for one in lowered]
    is_plain = [
        node.path == one.path and node.instruction.name == one.instruction.name
        for node, one in zip(nodes, lowered, strict=True)
    ]
    expected = reference.sequence.moved(dict(zip(reference.starts, circuit.starts, strict=True))).gates
    return GateLists([*map(_in_order, cancellation.own_gates)], nodes, is_plain, [*map(_in_order, expected)])


def _in_order(gate: Gate) -> Gate:
    """Give cp on qubits 1, 0 the same form as cp on qubits 0, 1."""
    is_turned = len(gate.wires) == 2 and gate.wires[0] > gate.wires[1] and _is_symmetric(gate)
    return gate._replace(wires=gate.wires[::-1]) if is_turned else gate


def _is_symmetric(gate: Gate) -> bool:
    return len(gate.wires) == 2 and np.array_equal(gate.matrix, exchanged(gate.matrix))


def differences(lists: GateLists) -> list[Candidate]:
    """Return a candidate for each gate that is not as in the reference; none if the two are built otherwise.

    One that could not be put into gates has no edits.
    """
    actual, nodes, is_plain, expected = lists
    partner, longer = _partners(actual, expected), max(len(actual), len(expected))
    if len(partner) < max(_MIN_SHARED * longer, longer - _MAX_DIFFERENCES):
        return []
    extra = sorted(set(range(len(actual))) - set(partner.values()))

    def partners_near(indices: range, wires: set[int]) -> Iterator[int]:
        found = (partner[i] for i in indices if i in partner and not wires.isdisjoint(_wires(expected[i])))
        return itertools.islice(found, _NEAR)

    candidates = []
    for missing in sorted(set(range(len(expected))) - set(partner)):
        gate, wires = expected[missing], set(_wires(expected[missing]))
        low = max(partners_near(range(missing - 1, -1, -1), wires), default=-1)
        high = min(partners_near(range(missing + 1, len(expected)), wires), default=len(actual))
        near = partner.get(missing - 1, low) + 1
        wrong = min(
            (i for i in extra if low < i < high and (wires & {*_wires(actual[i])} or abs(i - near) <= 1)),
            key=lambda i: (wires != {*_wires(actual[i])}, abs(i - near)),
            default=None,
        )
        if wrong is not None:
            extra.remove(wrong)
            index = partner[missing] = wrong
        else:
            index = max(0, near - 1 if low < near <= high else low)
        node = nodes[index]
        new = _instruction(gate, node) if is_plain[index] else ()
        is_first = low < 0 and not 0 < near <= high
        edit = adding("before" if is_first else "after", new) if wrong is None else Edit(instead=new)
        candidates.append(Candidate({node: edit} if new else {}, node, _PRICE))
    candidates += [Candidate({nodes[i]: DROP} if is_plain[i] else {}, nodes[i], _PRICE) for i in extra]
    return sorted(candidates, key=lambda candidate: candidate.node.path)


def left_over(cancellation: Cancellation, program: Program, outline: Outline) -> list[Node]:
    """Return the instructions that do not cancel against the reference, however it is built."""
    lowered = program.lowered_gates
    return list(
        dict.fromkeys(outline.at(lowered[index].path) for index in cancellation.in_full.circuit_gates)
    )


def _wires(gate: Gate) -> tuple[int, ...]:
    return gate.controls + gate.wires


def _partners(actual: Sequence[Gate], expected: Sequence[Gate]) -> dict[int, int]:
    """Return the actual gate for each expected one that pairs off with it on every one of its wires."""
    on_wire: dict[int, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    keys = [[(_wires(g), matrix_key(g.matrix, 9)) for g in gates] for gates in (actual, expected)]
    votes: dict[tuple[int, int], int] = defaultdict(int)
    for side, gates in enumerate((actual, expected)):
        for index, gate in enumerate(gates):
            for wire in _wires(gate):
                on_wire[wire][side].append(index)
    for own, other in on_wire.values():
        for here, there in matching([keys[0][i] for i in own], [keys[1][i] for i in other]):
            votes[own[here], other[there]] += 1
    by_wires = {there: here for (here, there), count in votes.items() if count == len(_wires(actual[here]))}
    # Repeated gates can pair off differently on two wires. Two lists in the same order have no such doubt.
    in_order = {there: here for here, there in matching(*keys)}
    return in_order if len(in_order) >= len(by_wires) else by_wires


def _instruction(gate: Gate, node: Node) -> tuple[CircuitInstruction, ...]:
    operation = MCXGate(len(gate.controls)) if gate.controls else named(gate.matrix, node.instruction.name)
    if operation is None:
        return ()
    wires = node.wires if _is_symmetric(gate) and {*gate.wires} == {*node.wires} else _wires(gate)
    return on_wires(operation, wires, node)


def named(matrix: np.ndarray, likeliest: str) -> QiskitGate | None:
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
    if len(matrix) != 2:
        return None
    theta, phi, lam = map(neat, OneQubitEulerDecomposer("U").angles(matrix))
    return UGate(theta, phi, lam)


@functools.cache
def _standard(size: int) -> list[Any]:
    return [gate for gate in STANDARD_GATES.values() if 2**gate.num_qubits == size and len(gate.params) <= 1]

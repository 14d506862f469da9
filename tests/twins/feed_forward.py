"""Random circuits that are nearly Clifford and feed forward, and their twins on density matrices."""

import functools
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit.classical import expr
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Pauli

from tests.twins.twin import embedded

STANDARD = get_standard_gate_name_mapping()
CLIFFORDS = ("h", "h", "h", "s", "sx", "x", "y", "cx", "cx", "cx", "cz", "cy", "swap", "iswap")
OTHERS = ("t", "t", "tdg", "ry", "rx", "rzz", "cp", "ccx", "ch")
NUM_CLBITS = 3
_PROJECTORS = (np.diag([1, 0]), np.diag([0, 1]))


class Op(NamedTuple):
    """A gate under a `condition` on `clbits`, a measurement, a reset, or a store in `clbits[0]`."""

    name: str
    qubits: tuple = ()
    clbits: tuple = ()
    angle: float = 0.0
    condition: str = ""

    @property
    def gate(self):
        return STANDARD[self.name].base_class(*[self.angle] * len(STANDARD[self.name].params))


def random_op(rng, width, others=0.0, dynamic=0.4):
    """`others` is the share of gates and conditions that are not Clifford."""
    qubit, clbits = rng.randrange(width), tuple(rng.sample(range(NUM_CLBITS), rng.randint(1, NUM_CLBITS)))
    if rng.random() >= dynamic:
        names = OTHERS if rng.random() < others else CLIFFORDS
        name = rng.choice([name for name in names if STANDARD[name].num_qubits <= width])
        return Op(
            name, tuple(rng.sample(range(width), STANDARD[name].num_qubits)), angle=rng.uniform(0.3, 1.3)
        )
    kind = rng.choices(("measure", "reset", "if", "store"), (5, 1, 4, 0.5))[0]
    if kind == "measure":
        return Op(kind, (qubit,), clbits[:1])
    if kind == "reset":
        return Op(kind, (qubit,))
    if kind == "store":
        return Op(kind, (qubit,), tuple(rng.sample(range(NUM_CLBITS), NUM_CLBITS)))
    if rng.random() < others:
        return Op(rng.choice(("x", "s", "h")), (qubit,), clbits, condition=rng.choice(("all", "odd")))
    return Op(rng.choice("xyz"), (qubit,), clbits, condition=rng.choice(("odd", "even")))


def random_ops(rng, width, count, **shares):
    return [random_op(rng, width, **shares) for _ in range(count)]


def circuit_of(ops, width):
    circuit = QuantumCircuit(width, NUM_CLBITS)
    for op in ops:
        bits = [expr.lift(circuit.clbits[clbit]) for clbit in op.clbits]
        if op.name == "measure":
            circuit.measure(op.qubits, op.clbits)
        elif op.name == "reset":
            circuit.reset(op.qubits)
        elif op.name == "store":
            circuit.store(bits[0], expr.bit_xor(*bits[1:]))
        elif op.condition:
            condition = functools.reduce(expr.logic_and if op.condition == "all" else expr.bit_xor, bits)
            with circuit.if_test(expr.logic_not(condition) if op.condition == "even" else condition):
                circuit.append(op.gate, op.qubits)
        else:
            circuit.append(op.gate, op.qubits)
    return circuit


def _steps(op, value):
    """Yield the clbits after it, and a Kraus operator."""
    bits = [value >> clbit & 1 for clbit in op.clbits]
    if op.name == "measure":
        for bit in (0, 1):
            yield value & ~(1 << op.clbits[0]) | bit << op.clbits[0], _PROJECTORS[bit]
    elif op.name == "reset":
        yield from ((value, _PROJECTORS[0]), (value, np.array([[0, 1], [0, 0]])))
    elif op.name == "store":
        yield value & ~(1 << op.clbits[0]) | sum(bits[1:]) % 2 << op.clbits[0], np.eye(2)
    elif {"": True, "all": all(bits), "odd": sum(bits) % 2, "even": not sum(bits) % 2}[op.condition]:
        yield value, op.gate.to_matrix()
    else:
        yield value, np.eye(2)


def evolved(ops, vector):
    """Return a density matrix for each value of the clbits. `vector` may have more qubits than `ops` use."""
    width = len(vector).bit_length() - 1
    state = {0: np.outer(vector, vector.conj())}
    for op in ops:
        after = defaultdict(int)
        for value, density in state.items():
            for new, small in _steps(op, value):
                kraus = embedded(small, op.qubits, width)
                after[new] = after[new] + kraus @ density @ kraus.conj().T
        state = after
    return dict(state)


def from_zeros(ops, width):
    return evolved(ops, np.eye(2**width)[0])


def choi(ops, width):
    """The higher half of the qubits are the partners of the inputs."""
    return evolved(ops, np.eye(2**width).ravel() / 2 ** (width / 2))


def mean_of(state, label, clbits=()):
    """Return the mean of a Qiskit label, times -1 for each of `clbits` that is 1."""
    matrix = Pauli(label).to_matrix()
    return sum(
        (-1) ** sum(value >> clbit & 1 for clbit in clbits) * np.trace(density @ matrix).real
        for value, density in state.items()
    )

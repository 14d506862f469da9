"""Random circuits with every construct, each built twice: for Qiskit, and as a map on density matrices.

The twin never reads a circuit. Its state maps the clbits, as a number, to an unnormalised density matrix.
"""

import functools
import math
from collections import defaultdict

import numpy as np
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister
from qiskit.circuit import Parameter, library
from qiskit.circuit.classical import expr
from qiskit.quantum_info import random_statevector, random_unitary

CLIFFORDS = [
    library.HGate(),
    library.SGate(),
    library.XGate(),
    library.SXGate(),
    library.CXGate(),
    library.CZGate(),
    library.SwapGate(),
]
OTHERS = [library.TGate(), library.CHGate(), library.CCXGate(), library.CSwapGate()]
ROTATIONS = [
    library.RXGate,
    library.RYGate,
    library.RZGate,
    library.PhaseGate,
    library.CRYGate,
    library.RZZGate,
]
CLBITS = 3


def embedded(matrix, qubits, width):
    """Return `matrix` on `qubits` of `width`, entry by entry."""
    index = np.arange(2**width)
    own = sum((index >> qubit & 1) << place for place, qubit in enumerate(qubits))
    rest = index & ~sum(1 << qubit for qubit in qubits)
    return np.asarray(matrix)[own[:, None], own] * (rest[:, None] == rest)


def reduced(density, qubits, width):
    rest = [qubit for qubit in range(width) if qubit not in qubits]
    axes = [width - 1 - qubit for qubit in [*reversed(qubits), *rest]]
    tensor = density.reshape((2,) * 2 * width).transpose(axes + [axis + width for axis in axes])
    return np.einsum("aibi->ab", tensor.reshape(2 ** len(qubits), 2 ** len(rest), 2 ** len(qubits), -1))


def added(*states):
    total = defaultdict(int)
    for state in states:
        for clbits, density in state.items():
            total[clbits] = total[clbits] + density
    return dict(total)


def where(state, holds):
    return {clbits: density for clbits, density in state.items() if holds(clbits)}


class Generator:
    """Each construct's method appends to `circuit` and returns the twin's map."""

    def __init__(self, random, *, clifford=False):
        self.random, self.clifford = random, clifford
        self.width = random.randint(1, 4)
        cut = random.randint(1, self.width)
        quantum = [QuantumRegister(size) for size in (cut, self.width - cut) if size]
        self.pair, self.flag = ClassicalRegister(2, "pair"), ClassicalRegister(1, "flag")
        self.circuit = QuantumCircuit(*quantum, self.pair, self.flag)
        self.parameters = {}
        self.used = set()

    def kinds(self, depth):
        kinds = ["gate"] * 4 + ["measure", "measure", "reset", "idle", "nested"]
        kinds += [] if self.clifford else ["parameter", "matrix", "initialize", "controlled"]
        kinds += ["if_test", "switch", "for_loop", "break_loop", "while_loop", "store"] if depth < 2 else []
        return kinds

    def block(self, count, depth=0):
        maps = []
        for kind in self.random.choices(self.kinds(depth), k=count):
            self.used.add(kind)
            maps.append(getattr(self, kind)(depth))
        return lambda state: functools.reduce(lambda state, step: step(state), maps, state)

    def qubits(self, count):
        return self.random.sample(range(self.width), count)

    def channel(self, matrices, qubits):
        krauses = [embedded(matrix, qubits, self.width) for matrix in matrices]
        return lambda state: {
            c: sum(k @ density @ k.conj().T for k in krauses) for c, density in state.items()
        }

    def any_gate(self, room):
        angle = self.random.choice([self.random.uniform(-7, 7), math.pi / 2, 1e-4])
        gates = CLIFFORDS if self.clifford else CLIFFORDS + OTHERS + [kind(angle) for kind in ROTATIONS]
        return self.random.choice([gate for gate in gates if gate.num_qubits <= room])

    def apply(self, operation, matrix):
        qubits = self.qubits(operation.num_qubits)
        self.circuit.append(operation, qubits)
        return self.channel([matrix], qubits)

    def gate(self, depth):
        gate = self.any_gate(self.width)
        return self.apply(gate, gate.to_matrix())

    def parameter(self, depth):
        symbol, value = Parameter(f"p{len(self.parameters)}"), self.random.uniform(-3, 3)
        self.parameters[self.random.choice([symbol, symbol.name])] = value
        return self.apply(library.RYGate(2 * symbol + 1), library.RYGate(2 * value + 1).to_matrix())

    def matrix(self, depth):
        matrix = random_unitary(
            2 ** self.random.randint(1, min(2, self.width)), seed=self.random.randrange(2**30)
        ).data
        return self.apply(library.UnitaryGate(matrix), matrix)

    def custom(self, size, levels):
        """Return a gate, named to mislead, and its matrix."""
        body = QuantumCircuit(
            size, name=self.random.choice(["h", "swap", "mcx", "unitary", "mine"]), global_phase=0.7
        )
        matrix = np.exp(0.7j) * np.eye(2**size)
        for _ in range(2):
            gate = self.any_gate(size)
            gate, inner = (
                self.custom(size, levels - 1)
                if levels and self.random.random() < 0.4
                else (gate, gate.to_matrix())
            )
            qubits = self.random.sample(range(size), gate.num_qubits)
            body.append(gate, qubits)
            matrix = embedded(inner, qubits, size) @ matrix
        return body.to_gate(), matrix

    def nested(self, depth):
        return self.apply(*self.custom(self.random.randint(1, self.width), 1))

    def controlled(self, depth):
        if self.width == 1:
            return self.gate(depth)
        controls = self.random.randint(1, self.width - 1)
        state, base = (
            self.random.randrange(2**controls),
            self.random.choice([library.XGate(), library.RYGate(0.9)]),
        )
        chosen = np.diag(np.arange(2**controls) == state)
        matrix = np.kron(base.to_matrix(), chosen) + np.kron(np.eye(2), np.eye(2**controls) - chosen)
        return self.apply(
            base.control(controls, ctrl_state=state, annotated=self.random.random() < 0.5), matrix
        )

    def idle(self, depth):
        (qubit,) = self.qubits(1)
        self.circuit.barrier(self.qubits(self.random.randint(1, self.width)))
        self.circuit.delay(160, qubit)
        return lambda state: state

    def measure(self, depth, qubit=None, clbit=None):
        qubit = self.qubits(1)[0] if qubit is None else qubit
        clbit = self.random.randrange(CLBITS) if clbit is None else clbit
        self.circuit.measure(qubit, clbit)
        return self.reading(qubit, clbit)

    def reading(self, qubit, clbit):
        parts = [self.channel([np.diag(np.arange(2) == bit)], [qubit]) for bit in (0, 1)]
        return lambda state: added(
            *({c & ~(1 << clbit) | bit << clbit: d} for bit in (0, 1) for c, d in parts[bit](state).items())
        )

    def reset(self, depth, qubit=None):
        qubit = self.qubits(1)[0] if qubit is None else qubit
        self.circuit.reset(qubit)
        return self.channel([[[1, 0], [0, 0]], [[0, 1], [0, 0]]], [qubit])

    def initialize(self, depth):
        qubits = self.qubits(self.random.randint(1, min(2, self.width)))
        vector = random_statevector(2 ** len(qubits), seed=self.random.randrange(2**30)).data
        self.circuit.initialize(vector, qubits)
        return self.channel([np.outer(vector, row) for row in np.eye(len(vector))], qubits)

    def condition(self):
        bit, value, clbits = self.random.randrange(CLBITS), self.random.randrange(4), self.circuit.clbits
        return self.random.choice(
            [
                ((clbits[bit], value & 1), lambda c: c >> bit & 1 == value & 1),
                ((self.pair, value), lambda c: c & 3 == value),
                (expr.less(self.pair, value), lambda c: c & 3 < value),
                (expr.bit_xor(clbits[0], clbits[2]), lambda c: (c ^ c >> 2) & 1),
                (
                    expr.logic_and(expr.logic_not(clbits[2]), expr.equal(expr.bit_not(self.pair), value)),
                    lambda c: c == 3 - value,
                ),
            ]
        )

    def if_test(self, depth):
        condition, holds = self.condition()
        with self.circuit.if_test(condition) as otherwise:
            then, other = self.block(2, depth + 1), lambda state: state
        if self.random.random() < 0.5:
            with otherwise:
                other = self.block(1, depth + 1)
        return lambda state: added(then(where(state, holds)), other(where(state, lambda c: not holds(c))))

    def switch(self, depth):
        values, has_default = self.random.sample(range(4), 4), self.random.random() < 0.5
        groups = [values[:2], values[2:] if has_default else values[2:3], [] if has_default else values[3:]]
        with self.circuit.switch(self.pair) as case:
            with case(*groups[0]):
                maps = [self.block(1, depth + 1)]
            with case(case.DEFAULT if has_default else values[2]):
                maps += [self.block(1, depth + 1), lambda state: state]
        return lambda state: added(
            *(
                step(where(state, lambda c, own=own: c & 3 in own))
                for own, step in zip(groups, maps, strict=True)
            )
        )

    def for_loop(self, depth):
        (qubit,), values = self.qubits(1), range(1, self.random.randint(2, 4))
        with self.circuit.for_loop(values) as counter:
            if not self.clifford:
                self.circuit.rx(0.3 * counter, qubit)
            body = self.block(1, depth + 1)
        turns = [
            self.channel([library.RXGate(0.3 * value * (not self.clifford)).to_matrix()], [qubit])
            for value in values
        ]
        return lambda state: functools.reduce(lambda state, turn: body(turn(state)), turns, state)

    def break_loop(self, depth):
        (condition, holds), breaks = self.condition(), self.random.random() < 0.5
        with self.circuit.for_loop(range(2)):
            before = self.block(1, 2)
            with self.circuit.if_test(condition):
                self.circuit.break_loop() if breaks else self.circuit.continue_loop()
            after = self.block(1, 2)

        def run(state):
            left = {}
            for _ in range(2):
                state = before(state)
                jumped, state = where(state, holds), after(where(state, lambda c: not holds(c)))
                left, state = (added(left, jumped), state) if breaks else (left, added(state, jumped))
            return added(left, state)

        return run

    def while_loop(self, depth):
        """Repeat until success."""
        (qubit,), clbit = self.qubits(1), self.random.randrange(CLBITS)
        coin = library.IGate() if self.clifford else library.RYGate(0.5)
        with self.circuit.while_loop((self.circuit.clbits[clbit], 1)):
            steps = [self.block(1, 2), self.reset(depth, qubit)]
            self.circuit.append(coin, [qubit])
            steps += [self.channel([coin.to_matrix()], [qubit]), self.measure(depth, qubit, clbit)]

        def run(state):
            done = {}
            for _ in range(12):
                done = added(done, where(state, lambda c: not c >> clbit & 1))
                state = functools.reduce(
                    lambda state, step: step(state), steps, where(state, lambda c: c >> clbit & 1)
                )
            return done

        return run

    def store(self, depth):
        clbits = self.circuit.clbits
        self.circuit.store(clbits[2], expr.bit_xor(clbits[0], clbits[1]))
        return lambda state: added(
            *({c & 3 | ((c ^ c >> 1) & 1) << 2: density} for c, density in state.items())
        )

"""The twin's generator, with the forms that mislead a reader. The twin still never reads a circuit."""

import functools
import io
import random
import re
from typing import NamedTuple

import numpy as np
import qiskit
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm2, qasm3, qpy
from qiskit.circuit import (
    CASE_DEFAULT,
    AnnotatedOperation,
    ControlModifier,
    Instruction,
    InverseModifier,
    Measure,
    PowerModifier,
    Reset,
    library,
)
from qiskit.circuit.classical import expr, types
from qiskit.quantum_info import random_statevector, random_unitary
from qiskit_aer.library import SaveProbabilities
from qiskit_ibm_runtime.circuit import MidCircuitMeasure

from pytest_qomino import Distribution, UsageError, check
from tests.twins.twin import CLBITS, Generator, added, reduced, where

NAMES = ["h", "x", "cx", "measure", "reset", "barrier", "delay", "unitary", "mcx", "if_else", "mine_dg"]
FLAT = ["renamed", "renamed_event", "annotated", "ibm", "saved", "lone_if"]
LOOPS_CAN_COUNT = tuple(map(int, qiskit.__version__.split(".")[:2])) >= (2, 5)
NESTING = ["by_hand", "defined", *["counted"] * LOOPS_CAN_COUNT, "variable", "boxed"]
FORMS = [*FLAT, *NESTING, "crossed"]
# What Qiskit's writers keep. They go by names, and OpenQASM has few expressions.
_PLAIN = ["gate", "gate", "measure", "reset", "lone_if", "nested", "controlled"]
TRIPS = {
    "OpenQASM 2": _PLAIN,
    "OpenQASM 3": [*_PLAIN, "if_test", "while_loop", "break_loop"],
    "QPY": [*_PLAIN, "matrix", "ibm", "if_test", "switch", "while_loop", "break_loop", "store", "by_hand"],
}


class Awkward(Generator):
    def __init__(self, random, trip):
        super().__init__(random)
        self.trip, self.banned, self.count = trip, set(), 0

    def kinds(self, depth):
        kinds = TRIPS.get(self.trip) or [*super().kinds(depth), *FLAT, *FLAT[:3], *NESTING]
        flow = {*NESTING, "if_test", "switch", "while_loop", "break_loop"} if depth >= 2 else set()
        rare = {"initialize"} if self.random.random() < 0.8 else set()  # Its synthesis is slow.
        return [kind for kind in kinds if kind not in self.banned | flow | rare]

    def fresh(self, stem):
        self.count += 1
        return f"{stem}{self.count}"

    def condition(self):
        if self.trip not in ("OpenQASM 2", "OpenQASM 3"):
            return super().condition()
        value = self.random.randrange(4)
        return (self.pair, value), lambda c: c & 3 == value

    def custom(self, size, levels):
        gate, matrix = super().custom(size, levels)
        if self.trip:
            gate.name = self.fresh("own")
        return gate, matrix

    def controlled(self, depth):
        if not self.trip or self.width == 1:
            return super().controlled(depth)
        matrix = np.kron(library.XGate().to_matrix(), np.diag([1, 0])) + np.kron(np.eye(2), np.diag([0, 1]))
        return self.apply(library.CXGate(ctrl_state=0), matrix)

    def misnamed(self, operation):
        operation = operation.to_mutable()
        operation.name = self.random.choice(NAMES)
        return operation

    def look_alike(self, room):
        """Return a gate under another's name, and its matrix."""
        kind, size = self.random.randrange(4), self.random.randint(1, min(2, room))
        if kind == 0:
            return self.custom(size, 1)
        if kind == 1:
            matrix = random_unitary(2**size, seed=self.random.randrange(2**30)).data
            return self.misnamed(library.UnitaryGate(matrix)), matrix
        gate = self.any_gate(room)
        if kind == 2 and size == 2:
            gate = library.CUGate(*[self.random.uniform(-3, 3) for _ in range(4)])
        return self.misnamed(gate), gate.to_matrix()

    def renamed(self, depth):
        return self.apply(*self.look_alike(self.width))

    def event(self, operation, *, reads, resets):
        (qubit,), clbit = self.qubits(1), self.random.randrange(CLBITS)
        self.circuit.append(operation, [qubit], [clbit] * reads)
        read = self.reading(qubit, clbit) if reads else lambda state: state
        reset = self.channel([[[1, 0], [0, 0]], [[0, 1], [0, 0]]] if resets else [np.eye(2)], [qubit])
        return lambda state: reset(read(state))

    def renamed_event(self, depth):
        reads = self.random.random() < 0.6
        return self.event(self.misnamed(Measure() if reads else Reset()), reads=reads, resets=not reads)

    def ibm(self, depth):
        operation = self.random.choice(
            [MidCircuitMeasure(), Instruction("reset_2", 1, 0, []), Instruction("measure_reset", 1, 1, [])]
        )
        return self.event(operation, reads=operation.num_clbits, resets="reset" in operation.name)

    def saved(self, depth):
        return self.apply(SaveProbabilities(1, self.fresh("saved")), np.eye(2))

    def annotated(self, depth):
        operation, matrix = self.look_alike(max(1, self.width - 1))
        for _ in range(self.random.randint(1, 3)):
            power = self.random.choice([-2, 0, 2, 3, 0.5, -0.25])
            values, vectors = np.linalg.eig(matrix)
            if operation.num_qubits < self.width and self.random.random() < 0.5:
                count = self.random.randint(1, self.width - operation.num_qubits)
                modifier = ControlModifier(count, self.random.randrange(2**count))
                chosen = np.diag(np.arange(2**count) == modifier.ctrl_state)
                matrix = np.kron(matrix, chosen) + np.kron(np.eye(len(matrix)), np.eye(2**count) - chosen)
            elif power == int(power):
                modifier, matrix = PowerModifier(power), np.linalg.matrix_power(matrix, power)
            elif np.abs(values + 1).min() > 1e-3 and np.linalg.cond(vectors) < 1e3:  # A root is unique.
                modifier, matrix = PowerModifier(power), vectors * values**power @ np.linalg.inv(vectors)
            else:
                modifier, matrix = InverseModifier(), matrix.conj().T
            if isinstance(operation, AnnotatedOperation) and self.random.random() < 0.5:
                operation = AnnotatedOperation(operation.base_op, [*operation.modifiers, modifier])
            else:
                operation = AnnotatedOperation(operation, modifier)
        return self.apply(operation, matrix)

    def lone_if(self, depth):
        """The condition's bits are not among the instruction's."""
        (condition, holds), gate = self.condition(), self.any_gate(self.width)
        body, qubits = QuantumCircuit(gate.num_qubits), self.qubits(gate.num_qubits)
        if self.trip in ("OpenQASM 2", "OpenQASM 3"):
            body = QuantumCircuit([self.circuit.qubits[qubit] for qubit in qubits])
        body.append(gate, body.qubits)
        self.circuit.if_test(condition, body, qubits, [])
        return branching(holds, self.channel([gate.to_matrix()], qubits))

    def apart(self, depth, banned=()):
        """Return a block on bits of its own, a crossed wiring for it, and its map as so wired."""
        outer = self.circuit, self.pair, self.flag, self.banned
        self.pair, self.flag = (
            ClassicalRegister(2, self.fresh("pair")),
            ClassicalRegister(1, self.fresh("flag")),
        )
        self.circuit = body = QuantumCircuit(QuantumRegister(self.width), self.pair, self.flag)
        self.banned = self.banned | set(banned)
        inner = self.block(2, depth + 1)
        self.circuit, self.pair, self.flag, self.banned = outer
        qubits, clbits = self.qubits(self.width), self.random.sample(range(CLBITS), CLBITS)

        def inward(number, wires):
            return sum((number >> wire & 1) << place for place, wire in enumerate(wires))

        rows, keys = inward(np.arange(2**self.width), qubits), [inward(c, clbits) for c in range(2**CLBITS)]
        back = np.argsort(rows)

        def run(state):
            state = inner({keys[c]: density[back][:, back] for c, density in state.items()})
            return {keys.index(c): density[rows][:, rows] for c, density in state.items()}

        return body, qubits, clbits, run

    def by_hand(self, depth):
        (body, qubits, clbits, run), kind = self.apart(depth), self.random.randrange(3)
        if kind == 0:
            condition, holds = self.condition()
            self.circuit.if_test(condition, body, qubits, clbits)
            return branching(holds, run)
        if kind == 1:
            value = self.random.randrange(4)
            cases = [(value, body.copy_empty_like(vars_mode="drop")), (CASE_DEFAULT, body)]
            self.circuit.switch(self.pair, cases, qubits, clbits)
            return branching(lambda c: c & 3 != value, run)
        self.circuit.for_loop([4, 7], None, body, qubits, clbits)
        return lambda state: run(run(state))

    def defined(self, depth):
        body, qubits, clbits, run = self.apart(depth, banned=["parameter"])
        operation = Instruction(self.random.choice(NAMES), self.width, CLBITS, [])
        operation.definition = body
        self.circuit.append(operation, qubits, clbits)
        return run

    def boxed(self, depth):
        stretch = self.circuit.add_stretch(self.fresh("stretch"))
        with self.circuit.box():
            self.circuit.delay(stretch, self.qubits(1))
            return self.block(1, depth + 1)

    def counted(self, depth):
        """A variable counts, and each round skips, leaves or goes on by the clbit of that index."""
        values, jump = self.random.sample(range(CLBITS), 2), self.random.choice(["break", "continue", "both"])
        with self.circuit.for_loop(values, expr.Var.new(self.fresh("i"), types.Uint(2))) as counter:
            with self.circuit.if_test(expr.index(self.pair, expr.bit_and(counter, 1))):
                self.circuit.break_loop() if jump == "break" else self.circuit.continue_loop()
            body = self.block(1, 2)
            if jump == "both":
                with self.circuit.if_test(expr.logic_or(self.flag[0], expr.equal(counter, 2))):
                    self.circuit.break_loop()

        def run(state):
            left = {}
            for value in values:
                jumped = where(state, lambda c, value=value: c >> (value & 1) & 1)
                state = body({c: density for c, density in state.items() if c not in jumped})
                broken = where(state, lambda c, value=value: jump == "both" and (c & 4 or value == 2))
                state = {c: density for c, density in state.items() if c not in broken}
                left = added(left, broken, jumped if jump == "break" else {})
                state = added(state, {} if jump == "break" else jumped)
            return added(left, state)

        return run

    def variable(self, depth):
        """A variable keeps a clbit while a block runs, and then decides."""
        bit = self.random.randrange(CLBITS)
        kept = self.circuit.add_var(self.fresh("kept"), expr.lift(self.circuit.clbits[bit]))
        between = self.block(1, depth + 1)
        with self.circuit.if_test(kept):
            then = self.block(1, depth + 1)
        return branching(lambda c: c >> bit & 1, lambda state: then(between(state)), between)


def branching(holds, then, otherwise=lambda state: state):
    return lambda state: added(then(where(state, holds)), otherwise(where(state, lambda c: not holds(c))))


def through_qpy(circuit):
    file = io.BytesIO()
    qpy.dump(circuit, file)
    return qpy.load(io.BytesIO(file.getvalue()))[0]


class Trial(NamedTuple):
    """`result` is "agreed", or starts with "refused" or "wrong". A crash counts as wrong."""

    result: str
    forms: set


def trial(seed):
    """Compare the final state of one circuit, and the distribution of its clbits, with the twin's."""
    choose = random.Random(seed)
    trip = choose.choices([None, *TRIPS], [78, 8, 4, 10])[0]
    generator = Awkward(choose, trip)
    circuit, width = generator.circuit, generator.width
    run = generator.block(choose.randint(1, 5))
    circuit.id(range(width))  # So that no measurement so far is a final one.
    start = random_statevector(2**width, seed=seed).data
    state = run({0: np.outer(start, start.conj())})
    qubits = generator.qubits(choose.randint(1, min(CLBITS, width)))
    probe = random_statevector(2 ** len(qubits), seed=seed + 1).data
    fidelity = (probe.conj() @ reduced(sum(state.values()), qubits, width) @ probe).real
    wiring = list(zip(qubits, sorted(choose.sample(range(CLBITS), len(qubits))), strict=True))
    for qubit, clbit in choose.sample(wiring, len(wiring)):
        state = generator.measure(0, qubit, clbit)(state)
    chances = {format(clbits, "03b"): max(0.0, np.trace(part).real) for clbits, part in state.items()}
    forms = generator.used | {trip or "as built", "crossed" if qubits != sorted(qubits) else "in order"}
    if trip:
        circuit = {"OpenQASM 2": qasm2.dumps, "OpenQASM 3": qasm3.dumps, "QPY": through_qpy}[trip](circuit)
    judged = functools.partial(check, circuit, initial=start, parameters=generator.parameters)
    try:
        errors = (
            judged(probe, min_fidelity=1e-9).fidelity - fidelity,
            judged(Distribution(chances)).fidelity - 1,
        )
    except UsageError as refusal:
        return Trial("refused: " + re.sub(r"'\w*'|\d+", "_", str(refusal))[:100], forms)
    except Exception as error:
        return Trial(f"wrong: {error!r}"[:100], forms)
    return Trial("agreed" if np.abs(errors).max() < 1e-7 else f"wrong: off by {errors}", forms)

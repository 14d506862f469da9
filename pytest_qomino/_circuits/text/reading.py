"""From lines to a circuit."""

import re
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import (
    Barrier,
    BreakLoopOp,
    CircuitInstruction,
    ClassicalRegister,
    Clbit,
    ContinueLoopOp,
    Delay,
    ForLoopOp,
    Gate,
    IfElseOp,
    Qubit,
    Store,
    SwitchCaseOp,
    WhileLoopOp,
)
from qiskit.circuit.classical import expr
from qiskit.circuit.library import MCXGate, UnitaryGate

from pytest_qomino._circuits.blocks import Block, Lowered, with_blocks
from pytest_qomino._circuits.gates import STANDARD, STANDARD_CLASSES, STANDARD_GATES
from pytest_qomino._circuits.private import set_layout, standard_instruction
from pytest_qomino._circuits.program import LOCAL_BITS
from pytest_qomino._circuits.qubit_names import KEYS, QUBIT_NAMES
from pytest_qomino._circuits.size import refuse_too_wide
from pytest_qomino._circuits.text.angles import Angles
from pytest_qomino._circuits.text.conditions import Conditions
from pytest_qomino._core.errors import Unfit, shown

_LINE = re.compile(r"(\w+)(?:\((.*)\))?([\d ]*)(?:-> (\d+))?")
_OPENING = ("if", "while", "for", "switch")


class Stored(NamedTuple):
    """A circuit, and the bits that its check named, if any."""

    circuit: QuantumCircuit
    qubits: tuple[int, ...] | None
    clbits: tuple[int, ...] | None


class _Open(NamedTuple):
    """Control flow whose end is yet to come. A switch has `labels` for each of its `blocks`."""

    word: str
    subject: Any
    qubits: list[Qubit]
    labels: list[list[Any]]
    blocks: list[list[Lowered]]


def read_lines(lines: Iterable[str]) -> Stored:
    """Return what `lines` hold, or raise `Unfit`."""
    reader, line = _Reader(), ""
    try:
        for line in lines:
            reader.add(line.strip())
        return reader.result()
    except Exception as error:  # Qiskit has many kinds, for what does not fit together.
        raise Unfit(f"the line {shown(line)} cannot be read ({type(error).__name__}: {error})") from None


class _Reader:
    def __init__(self) -> None:
        self._frame = QuantumCircuit()
        self._qubits: list[Qubit] = []
        self._angles, self._conditions = Angles(), Conditions(self._frame)
        self._lists: dict[str, tuple[int, ...]] = {}
        self._open = [_Open("", None, [], [], [[]])]

    def add(self, line: str) -> None:
        if (match := _LINE.fullmatch(line)) is None:
            raise ValueError("it is no instruction")
        word, inside, numbers, clbit = match.groups("")
        indices = tuple(map(int, numbers.split()))
        if word not in STANDARD_GATES and self._declare(word, inside, indices):
            return
        qubits = [self._qubits[index] for index in indices]
        if word in STANDARD_GATES:
            self._append(Lowered(self._gate(word, inside, qubits), ()))
        elif word in _OPENING:
            (subject,) = self._conditions.read(inside)
            self._open.append(_Open(word, subject, qubits, [], [] if word == "switch" else [[]]))
        elif word in ("else", "case"):
            self._open[-1].labels.append(self._conditions.read(inside))
            self._open[-1].blocks.append([])
        elif word == "end":
            closed = _control_flow(self._open.pop())
            self._append(closed)
        else:
            clbits = [self._frame.clbits[int(clbit)]] if clbit else []
            operation = self._operation(word, inside, len(qubits))
            self._append(Lowered(CircuitInstruction(operation, qubits, clbits), ()))

    def result(self) -> Stored:
        (whole,) = self._open
        circuit = Block(whole.blocks[0]).circuit(self._frame)
        if "inputs" in self._lists:
            set_layout(circuit, self._lists["inputs"], self._lists["outputs"])
        return Stored(circuit, self._lists.get("compared_qubits"), self._lists.get("compared_clbits"))

    def _append(self, lowered: Lowered) -> None:
        self._open[-1].blocks[-1].append(lowered)

    def _declare(self, word: str, inside: str, indices: tuple[int, ...]) -> bool:
        """Take in a line that is no instruction, and tell whether it was one such."""
        frame = self._frame
        if word == "qubits":
            refuse_too_wide(int(inside), "It")
            self._qubits = [Qubit() for _ in range(int(inside))]
            frame.add_bits(self._qubits)
        elif word == "clbits":
            frame.add_bits([Clbit() for _ in range(int(inside))])
        elif word in ("inputs", "outputs", "compared_qubits", "compared_clbits"):
            self._lists[word] = indices
        elif word == "local":
            frame.add_register(ClassicalRegister(name=LOCAL_BITS, bits=[frame.clbits[i] for i in indices]))
        elif word == "names":
            frame.metadata[QUBIT_NAMES] = self._angles.terms(inside)
        elif word == "key":
            frame.metadata.setdefault(KEYS, {})[self._angles.terms(inside)[0]] = list(indices)
        else:
            return False
        return True

    def _gate(self, name: str, inside: str, qubits: list[Qubit]) -> CircuitInstruction:
        angles, example = self._angles.read(inside) if inside else [], STANDARD_GATES[name]
        if (len(qubits), len(angles)) != (example.num_qubits, len(example.params)):
            raise ValueError(f"{name} takes other qubits or angles")
        return standard_instruction(STANDARD_CLASSES[name], qubits, angles)

    def _operation(self, word: str, inside: str, width: int) -> Any:
        if word in ("measure", "reset"):
            return STANDARD[word]
        if word == "mcx":
            return MCXGate(width - 1)
        if word == "barrier":
            return Barrier(width)
        if word == "store":
            return Store(*map(expr.lift, self._conditions.read(inside)))
        terms = self._angles.terms(inside)
        if word == "unitary":
            return UnitaryGate(np.array(terms, dtype=complex).reshape(2**width, 2**width), check_input=False)
        if word == "delay":
            return Delay(*terms)
        if word == "opaque":
            return Gate(terms[0], width, [self._angles.angle(term) for term in terms[1:]])
        return {"break_loop": BreakLoopOp, "continue_loop": ContinueLoopOp}[word](0, 0)


def _control_flow(closed: _Open) -> Lowered:
    empty: list[Any] = [QuantumCircuit() for _ in closed.blocks]
    subject = closed.subject
    if isinstance(subject, Clbit) and closed.word != "switch":
        subject = expr.lift(subject)
    bare: Any
    if closed.word == "for":
        bare = ForLoopOp(range(subject), None, *empty)
    elif closed.word == "switch":
        bare = SwitchCaseOp(subject, zip(closed.labels, empty, strict=True))
    else:
        bare = (IfElseOp if closed.word == "if" else WhileLoopOp)(subject, *empty)
    head = Lowered(CircuitInstruction(bare, closed.qubits), ())
    return with_blocks(head, [Block(block) for block in closed.blocks])

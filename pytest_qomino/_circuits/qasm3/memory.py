"""The circuit under construction, and where each variable lives: with us, or in the circuit."""

import contextlib
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, ClassicalRegister, Clbit, Measure, Operation, Qubit, Store
from qiskit.circuit.classical import expr, types

from pytest_qomino._circuits.operations import declare_like
from pytest_qomino._circuits.origins import LateTrail, note_lines, set_trail, trail_of
from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import LOCAL_BITS
from pytest_qomino._circuits.qasm3 import integers
from pytest_qomino._circuits.qasm3.refusals import Invalid, Lacking
from pytest_qomino._circuits.qasm3.values import BOOL, Time, Type, Word, cast, is_live, stored, zero

PYTKET_SCRATCH = "tk_SCRATCH_BIT"
Pick = int | list[int]


class StartOver(Exception):
    """Something that was taken to be known is live. `Memory.live` now says so."""


@dataclass(eq=False)
class Variable:
    """`value` is a known value, a tuple of clbits, or a variable of the circuit.

    Attributes:
        origin: The node that declares it.
        depth: How many blocks of the circuit lie around it.
    """

    name: str
    type: Type
    value: Any
    origin: Any
    depth: int
    is_bits: bool = False
    is_constant: bool = False


class ProgramMemory:
    """One reading of a program.

    A variable is taken to be known until it is given a live value, or is written in a block that may not
    run. Then the id of its declaration joins `live`, and the reading starts over. So it is with a loop that a
    live condition may leave.

    Attributes:
        line: The line of the statement at hand, in the file `source`.
        disputed_gate: The name of a gate in the circuit on whose phase tools disagree.
    """

    def __init__(self, live: set[int], source: str, num_qubits: int = 0) -> None:
        self.circuit = QuantumCircuit([Qubit() for _ in range(num_qubits)])
        self.source = source
        self.line = 0
        self.disputed_gate: str | None = None
        self._lines: list[int] = []
        self.live = live
        self.depth = 0
        self.has_stretches = False
        self._local: list[Clbit] = []
        self._registers: dict[tuple[Clbit, ...], ClassicalRegister] = {}
        self._numbers = itertools.count()

    def make_live(self, node: Any) -> StartOver:
        self.live.add(id(node))
        return StartOver()

    def add(self, operation: Operation, qubits: Sequence[Qubit] = (), clbits: Sequence[Clbit] = ()) -> None:
        self.circuit.append(operation, qubits, clbits, copy=False)
        self.note()

    def add_gate(self, gate: Operation, qubits: Sequence[Qubit]) -> None:
        """Add a gate on as many qubits as it takes. Only in a block does that need Qiskit's slow way."""
        if self.depth or len(set(qubits)) < len(qubits):
            self.add(gate, qubits)
        else:
            append(self.circuit, CircuitInstruction(gate, qubits))
            self.note()

    def note(self) -> None:
        """Note the line of one more instruction."""
        self._lines.append(self.line)

    @contextlib.contextmanager
    def block(self, builder: Any, is_first: bool = True) -> Iterator[Any]:
        """Enter one of Qiskit's blocks of control flow: the first of its instruction, or a further one."""
        if is_first:
            self.note()
        with builder as entered:
            self.depth += 1
            try:
                yield entered
            finally:
                self.depth -= 1

    def local_bits(self, count: int) -> tuple[Clbit, ...]:
        """Return clbits that are no part of the program's outcome."""
        clbits = tuple(Clbit() for _ in range(count))
        self.circuit.add_bits(clbits)
        self._local += clbits
        return clbits

    def new_var(self, name: str, kind: Type, value: Any) -> expr.Var:
        var = expr.Var.new(self._name(name), types.Bool() if kind == BOOL else types.Uint(kind.width))
        self.note()
        return self.circuit.add_var(var, stored(value, kind))

    def new_stretch(self, name: str) -> Time:
        self.has_stretches = True
        return Time(stretched=self.circuit.add_stretch(self._name(name)))

    def declare(self, variable: Variable, value: Any, is_global: bool) -> None:
        """Give `variable` its place, and `value` or else 0."""
        kind, is_outcome = variable.type, variable.is_bits and is_global and not variable.is_constant
        value = zero(kind) if value is None else cast(value, kind)
        if is_outcome:
            register = ClassicalRegister(kind.width, variable.name) if kind.size else None
            variable.value = tuple(register or [Clbit()])
            if register is None:
                self.circuit.add_bits(variable.value)
            else:
                self.circuit.add_register(self._registers.setdefault(variable.value, register))
        elif id(variable.origin) not in self.live:
            if is_live(value):
                raise self._must_be_live(variable)
            variable.value = value
            return
        elif variable.is_bits:
            variable.value = self.local_bits(kind.width)
        else:
            variable.value = self.new_var(variable.name, kind, value)
            return
        if self.depth or getattr(value, "value", value) != 0:  # A loop may come by again.
            self.write(variable, [], value)

    def clbits(self, variable: Variable, picks: Sequence[Pick]) -> Any:
        """Return the clbit, or the tuple of them, that holds a part of a variable of bits."""
        if not isinstance(variable.value, tuple):
            raise self._must_be_live(variable)
        return picked(variable.value if variable.type.size else variable.value[0], picks)

    def read(self, variable: Variable, picks: Sequence[Pick] = ()) -> Any:
        """Return the value of a variable, or of a part of it. Each pick is one index or a list of them."""
        if isinstance(variable.value, tuple):
            if isinstance(clbits := self.clbits(variable, picks), Clbit):
                return Word(expr.lift(clbits), BOOL)
            return Word(expr.lift(self._register(clbits)), Type("bit", len(clbits)))
        is_var = isinstance(variable.value, expr.Var)
        return picked(Word(variable.value, variable.type) if is_var else variable.value, picks)

    def write(self, variable: Variable, picks: Sequence[Pick], value: Any) -> None:
        if variable.is_constant:
            raise Invalid(f"{variable.name!r} is read-only")
        if isinstance(variable.value, tuple):
            target = self.read(variable, picks)
            self.add(Store(target.value, stored(value, target.type)))
            return
        value = _replaced(self.read(variable), picks, value)
        if isinstance(variable.value, expr.Var):
            self.add(Store(variable.value, stored(value, variable.type)))
        elif is_live(value) or self.depth > variable.depth:
            raise self._must_be_live(variable)
        else:
            variable.value = cast(value, variable.type)

    def measure(self, qubits: Sequence[Qubit], variable: Variable | None, picks: Sequence[Pick]) -> None:
        if variable and variable.is_bits:
            clbits = self.clbits(variable, picks)
        else:
            clbits = self.local_bits(len(qubits))
        if isinstance(clbits, Clbit):
            clbits = (clbits,)
        if len(clbits) != len(qubits):
            raise Invalid(f"{len(qubits)} qubits are measured into {len(clbits)} bits")
        for qubit, clbit in zip(qubits, clbits, strict=True):
            self.add(Measure(), [qubit], [clbit])
        if variable and not variable.is_bits:
            self.write(variable, picks, Word(expr.lift(self._register(clbits)), Type("bit", len(clbits))))

    def finished(self) -> QuantumCircuit:
        circuit = self.circuit
        scratch = [bit for one in circuit.cregs if one.name.startswith(PYTKET_SCRATCH) for bit in one]
        if local := scratch + self._local:
            circuit = self._with_last(local)
            circuit.add_register(ClassicalRegister(name=LOCAL_BITS, bits=local))
        source, lines = self.source, self._lines

        def note(copy: QuantumCircuit) -> None:
            note_lines(circuit, [f"{source}:{line}" for line in lines])
            set_trail(copy, trail_of(circuit))

        set_trail(circuit, LateTrail(note))
        return circuit

    def _with_last(self, last: list[Clbit]) -> QuantumCircuit:
        old, moved = self.circuit, set(last)
        clbits = [clbit for clbit in old.clbits if clbit not in moved] + last
        new = QuantumCircuit(old.qubits, clbits, *old.qregs, *old.cregs, global_phase=old.global_phase)
        declare_like(new, old)
        for one in old.data:
            append(new, CircuitInstruction(one.operation, one.qubits, one.clbits))
        return new

    def _must_be_live(self, variable: Variable) -> Exception:
        if variable.is_constant:
            return Invalid(f"the constant {variable.name!r} depends on a measurement")
        if variable.type.shape or variable.type.kind not in ("bool", "bit", "int", "uint"):
            kind = "array" if variable.type.shape else variable.type.kind
            return Lacking(f"a value of the {kind} {variable.name!r} that is known only at run time")
        return self.make_live(variable.origin)

    def _register(self, clbits: tuple[Clbit, ...]) -> ClassicalRegister:
        if clbits not in self._registers:
            self._registers[clbits] = ClassicalRegister(name=self._name("bits"), bits=clbits)
            self.circuit.add_register(self._registers[clbits])
        return self._registers[clbits]

    def _name(self, stem: str) -> str:
        return f"{stem}__{next(self._numbers)}"


def picked(value: Any, picks: Sequence[Pick]) -> Any:
    """Return a part of an array, of a word, or of a tuple of qubits or clbits."""
    for pick in picks:
        if isinstance(value, Word) and isinstance(pick, int):
            value = integers.bit_of(value, pick)
        elif isinstance(value, Word) and isinstance(pick, list):
            value = integers.joined([integers.bit_of(value, place) for place in pick])
        elif isinstance(pick, int):
            value = value[pick]
        else:
            value = type(value)(value[place] for place in pick)
    return value


def _replaced(whole: Any, picks: Sequence[Pick], new: Any) -> Any:
    if not picks:
        return new
    pick = picks[0]
    new = _replaced(picked(whole, [pick]), picks[1:], new)
    if isinstance(whole, Word):
        parts = [integers.bit_of(whole, place) for place in range(whole.type.width)]
        if isinstance(pick, list):
            new = cast(new, Type("bit", len(pick)))
            new = [integers.bit_of(new, place) for place in range(len(pick))]
        else:
            new = cast(new, BOOL)
    else:
        parts = list(whole)
        if isinstance(pick, list) and (not isinstance(new, list) or len(new) != len(pick)):
            raise Invalid(f"an array of {len(pick)} elements is needed")
    if isinstance(pick, int):
        parts[pick] = new
    else:
        for place, part in zip(pick, new, strict=True):
            parts[place] = part
    if isinstance(whole, list):
        return parts
    return cast(integers.joined(parts), whole.type)

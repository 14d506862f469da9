"""The lines of source behind a circuit's instructions.

An instruction has no field for its origin, so a `Trail` rides on the circuit, and on its copies. It is a log
of what was added. Whatever the circuit has been through since, an instruction gets an origin only from an
entry with its own name, qubits and angles.
"""

import difflib
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Self

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Parameter, Qubit

from pytest_qomino._circuits.blocks import blocks_of

_ATTRIBUTE = "_qomino_trail"
_MAX_COMPARISONS = 4_000_000

Signature = tuple[str, tuple[int, ...], tuple[float, ...] | None]  # The angles are None while unbound.


class Mark(NamedTuple):
    """One call or statement that added instructions. `number` tells the rounds of a loop apart."""

    place: str
    number: int


class Bound(NamedTuple):
    """The call at `place` gave every parameter its value, and so made this instruction of `unbound`."""

    place: str
    values: dict[Parameter, Any]
    unbound: CircuitInstruction


class Origin(NamedTuple):
    """The call that made an instruction, then each `compose` that carried it on. Empty if unknown."""

    marks: tuple[Mark, ...] = ()
    is_inverted: bool = False
    bound: Bound | None = None


class Trail:
    """The first `length` of `entries`, for a circuit of `size` instructions.

    Copies of a circuit share the list. So it is only ever extended, and only by the trail that has all of it.
    """

    def __init__(self, entries: list[tuple[Signature, Origin]], size: int) -> None:
        self._entries, self._length, self.size = entries, len(entries), size

    @property
    def entries(self) -> list[tuple[Signature, Origin]]:
        return self._entries[: self._length]

    @property
    def last(self) -> Signature | None:
        return self._entries[self._length - 1][0] if self._length else None

    def extended(self, more: Iterable[tuple[Signature, Origin]], size: int) -> "Trail":
        entries = self._entries if len(self._entries) == self._length else self.entries
        entries.extend(more)
        return Trail(entries, size)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return tuple, ()  # A pickled circuit must open without us.


class LateTrail(Trail):
    """Stands in until someone asks. Then `note` gives the circuit, and its definitions, their lines."""

    def __init__(self, note: Callable[[QuantumCircuit], None]) -> None:
        super().__init__([], 0)
        self.note = note


def trail_of(circuit: QuantumCircuit) -> Trail | None:
    trail = getattr(circuit, _ATTRIBUTE, None)
    if isinstance(trail, LateTrail):
        set_trail(circuit, None)
        trail.note(circuit)
        return trail_of(circuit)
    return trail if isinstance(trail, Trail) else None


def set_trail(circuit: QuantumCircuit, trail: Trail | None) -> None:
    setattr(circuit, _ATTRIBUTE, trail)


def note_lines(circuit: QuantumCircuit, places: Sequence[str]) -> None:
    """Give each instruction its "file:line". After one of control flow come those in its blocks, in order."""
    note_origins(circuit, [Origin((Mark(place, number),)) for number, place in enumerate(places)])


def note_origins(circuit: QuantumCircuit, origins: Sequence[Origin]) -> None:
    """Give each instruction its origin, in the order of `signatures`."""
    entries = list(zip(signatures(circuit, circuit.data), origins, strict=False))
    set_trail(circuit, Trail(entries, len(circuit.data)))


def signatures(circuit: QuantumCircuit, instructions: Iterable[CircuitInstruction]) -> Iterator[Signature]:
    """Yield the name, qubits and angles of each instruction, and after control flow those in its blocks."""

    def inside(some: Iterable[CircuitInstruction], index_of: Callable[[Qubit], int]) -> Iterator[Signature]:
        for instruction in some:
            qubits, blocks = tuple(map(index_of, instruction.qubits)), blocks_of(instruction)
            # A `with` block learns its qubits last.
            yield instruction.name, () if blocks else qubits, _angles(instruction)
            for block in blocks:
                yield from inside(block.data, dict(zip(block.qubits, qubits, strict=True)).__getitem__)

    return inside(instructions, lambda qubit: circuit.find_bit(qubit).index)


def _angles(instruction: CircuitInstruction) -> tuple[float, ...] | None:
    if not instruction.is_standard_gate():
        return ()
    return None if instruction.is_parameterized() else tuple(instruction.params)


def origins_of(circuit: QuantumCircuit) -> list[Origin] | None:
    """Return each instruction's origin, in the order of `signatures`; None if the circuit has no trail."""
    if (trail := trail_of(circuit)) is None:
        return None
    present, entries = list(signatures(circuit, circuit.data)), trail.entries
    logged = [signature for signature, _ in entries]
    if unbound := {one[:2] for one in logged if one[2] is None}:  # Their values may have come since.
        present, logged = (
            [(*one[:2], None) if one[:2] in unbound else one for one in some] for some in (present, logged)
        )
    origins = [Origin()] * len(present)
    for here, there in _pairs(present, logged):
        origins[here] = entries[there][1]
    return origins


def _pairs(present: Sequence[Signature], logged: Sequence[Signature]) -> Iterator[tuple[int, int]]:
    """Pair instructions with entries. Of two pairs for one instruction, the later holds.

    `remove_final_measurements` and the like reorder gates, but never two on the same qubits.
    """
    if present == logged:
        yield from enumerate(range(len(logged)))
        return
    indices: dict[Signature, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, some in enumerate((present, logged)):
        for index, signature in enumerate(some):
            indices[signature][side].append(index)
    yield from matching(present, logged)
    for here, there in indices.values():
        if len(here) == len(there):
            yield from zip(here, there, strict=True)


def matching(first: Sequence[object], second: Sequence[object]) -> list[tuple[int, int]]:
    """Return the indices of equal items, in order. Between two long middles that differ there are none."""
    shorter = min(len(first), len(second))
    head = next((i for i in range(shorter) if first[i] != second[i]), shorter)
    tail = next((i for i in range(shorter - head) if first[-1 - i] != second[-1 - i]), shorter - head)
    left, right = first[head : len(first) - tail], second[head : len(second) - tail]
    pairs = [(index, index) for index in range(head)]
    if 0 < len(left) * len(right) <= _MAX_COMPARISONS:
        for here, there, size in difflib.SequenceMatcher(None, left, right, False).get_matching_blocks():
            pairs += [(head + here + index, head + there + index) for index in range(size)]
    return pairs + [(len(first) - back, len(second) - back) for back in range(tail, 0, -1)]

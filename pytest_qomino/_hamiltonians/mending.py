"""Find the lines of source in which one slip explains why an observable stops being whole.

A slip in a loop shows in its first few rounds. So only those are tried, however wide the circuit is.
"""

import functools
from collections.abc import Callable, Iterable, Iterator, Sequence

from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.program import Program
from pytest_qomino._gate_calls.changes import Change
from pytest_qomino._gate_calls.slips import usual_slips
from pytest_qomino._hamiltonians.carrying import Carried, Transfer, plain_gates
from pytest_qomino._hamiltonians.parts import PauliTurn, pieces_of
from pytest_qomino._hamiltonians.sums import Pauli, PauliSum

_LONGEST_BLOCK = 24  # Instructions.
_NUM_BLOCKS = 3
_MAX_EARLIER = 1000
_MAX_LINES = 12
_MAX_NEW_TERMS = 200


def mending_slips(
    program: Program, first: int, line_of: Callable[[int], str | None], observable: PauliSum, threshold: float
) -> Iterator[tuple[int, Change]]:
    """Yield an instruction of each such line, and the change that mends it. Any time is taken as 0.

    Instructions go by their index in the program's block. `first` is that at which the observable breaks.
    """
    frame, instructions = program.frame, [one.instruction for one in program.block.instructions]
    wire_of = {qubit: wire for wire, qubit in enumerate(frame.qubits)}

    def transfers_of(some: Iterable[CircuitInstruction]) -> list[Transfer]:
        pieces = [
            piece for one in some for piece in pieces_of(one, tuple(map(wire_of.__getitem__, one.qubits)))
        ]
        gates = [piece.gate(piece.angle) if isinstance(piece, PauliTurn) else piece for piece in pieces]
        return [Transfer(gate) for _, gate in plain_gates(gates)]

    @functools.cache
    def as_written(index: int) -> list[Transfer]:
        return transfers_of([instructions[index]])

    window = range(
        max(0, first - _LONGEST_BLOCK), min(len(instructions), first + _NUM_BLOCKS * _LONGEST_BLOCK)
    )
    nearest: dict[str | None, int] = {}
    for index in sorted(window, key=lambda index: abs(index - first)):
        nearest.setdefault(line_of(index), index)
    models = [index for line, index in nearest.items() if line and instructions[index].is_standard_gate()]
    del models[_MAX_LINES:]
    if not models:
        return
    start = first
    if window.start <= _MAX_EARLIER:  # The slip itself may come a little before the break.
        earlier = _whole_after(map(as_written, range(window.start)), observable, threshold, patience=first)
        start = max(earlier, default=0)
    steps = range(start, window.stop)
    enough = len(steps) if window.stop == len(instructions) else len(steps) - _LONGEST_BLOCK

    def is_whole(tried: Iterable[Sequence[Transfer]]) -> bool:
        return max(_whole_after(tried, observable, threshold, patience=_LONGEST_BLOCK), default=0) >= enough

    def changed(index: int, model: int, change: Change) -> list[Transfer]:
        old = instructions[index]
        is_alike = (line_of(index), old.name) == (line_of(model), instructions[model].name)
        new = change.apply(old, frame.qubits, ()) if is_alike else None
        if new is None or not all(one.is_standard_gate() for one in new):
            return as_written(index)
        return transfers_of(new)

    if is_whole(map(as_written, steps)):
        return
    for model in models:
        for change in _changes(instructions[model], [instructions[other] for other in models]):
            if is_whole(changed(index, model, change) for index in steps):
                yield model, change
                break


def _changes(own: CircuitInstruction, others: Sequence[CircuitInstruction]) -> Iterable[Change]:
    """Return the usual slips, and then the gate of another line in its place: blocks tend to mirror."""
    shape = len(own.qubits), len(own.params)
    names = [
        one.name for one in others if one.is_standard_gate() and (len(one.qubits), len(one.params)) == shape
    ]
    return dict.fromkeys(
        [*usual_slips(own), *(Change("kin", gate=name) for name in names if name != own.name)]
    )


def _whole_after(
    steps: Iterable[Sequence[Transfer]], observable: PauliSum, threshold: float, patience: int
) -> Iterator[int]:
    """Yield each number of steps that leave the observable as it was, until `patience` in a row do not."""
    carried, differing, last = Carried(observable, cutoff=threshold / 1000), set[Pauli](), 0
    for count, transfers in enumerate(steps, 1):
        touched = differing.union(*map(carried.through, transfers))
        differing = {
            one for one in touched if abs(carried.terms.get(one, 0) - observable.get(one, 0)) > threshold
        }
        if not differing:
            yield (last := count)
        elif count - last > patience or len(differing) > _MAX_NEW_TERMS:
            return

"""Orders that are worth a try whatever is expected, since people and routers often end up with them."""

import itertools
from collections.abc import Iterator, Mapping, Sequence

from pytest_qomino._assertions.case import Case
from pytest_qomino._exact.steps import as_one_sequence
from pytest_qomino._suspects.order.evidence import GatesMet
from pytest_qomino._suspects.order.reordering import Reordering, as_moves, at_the_end, throughout

_MAX_WIRES_FOR_ALL = 4


def likely_orders(case: Case) -> Iterator[Reordering]:
    """Yield the bits backwards, each register backwards, the swaps undone and the qubits measured in turn."""
    program, wires = case.program, _wires(case)
    yield from _in_each_way(dict(zip(wires, reversed(wires), strict=True)), case)
    if len(program.source.qregs) > 1 and not program.is_transpiled:
        index_of = {qubit: index for index, qubit in enumerate(program.source.qubits)}
        registers = [[index_of[qubit] for qubit in register] for register in program.source.qregs]
        if sum(map(len, registers)) == len({wire for register in registers for wire in register}):
            pairs = (
                pair for register in registers for pair in zip(register, reversed(register), strict=True)
            )
            yield from throughout(dict(pairs), program)
    in_turn = [wire for wire in program.outputs if wire in wires]
    if len(in_turn) == len(wires):
        yield from at_the_end(dict(zip(wires, in_turn, strict=True)), program)
    if as_one_sequence(case.steps) is not None and len(wires) == program.num_qubits:
        yield from at_the_end(
            dict(zip(wires, GatesMet(case.steps, program.inputs).wires, strict=True)), program
        )


def other_orders(case: Case) -> Iterator[Reordering]:
    """Yield each two bits exchanged, neighbours first. Of a few bits, then yield every other order."""
    wires = _wires(case)
    for gap in range(1, len(wires)):
        for first, second in zip(wires, wires[gap:], strict=False):
            yield from itertools.islice(at_the_end({first: second, second: first}, case.program), 1)
    if len(wires) <= _MAX_WIRES_FOR_ALL:
        for order in itertools.permutations(wires):
            yield from _in_each_way(dict(zip(wires, order, strict=True)), case)


def _in_each_way(found: Mapping[int, int], case: Case) -> Iterator[Reordering]:
    yield from at_the_end(found, case.program)
    for both in itertools.islice(throughout(as_moves(found), case.program), 1):
        yield both
        yield Reordering(starts=both.starts)


def _wires(case: Case) -> Sequence[int]:
    """Return the wires that the check names, or else those that are measured, or else all."""
    outputs = case.program.outputs
    if case.qubits is not None:
        return [outputs[qubit] for qubit in case.qubits]
    return case.described.measured_wires or outputs

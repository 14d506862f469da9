"""A program's instructions as their author wrote them, each with its steps and its name."""

import itertools
from collections.abc import Iterator
from functools import cached_property

from qiskit.circuit import ControlFlowOp

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.blocks import Block, Lowered
from pytest_qomino._circuits.program import IDLING, Program
from pytest_qomino._codes.faults import Location, Path
from pytest_qomino._diagnosis.gate_words import node_text
from pytest_qomino._diagnosis.outline import Outline, opened
from pytest_qomino._exact.clifford.conditions import feed_forward
from pytest_qomino._exact.clifford.gates import inverse_tableau
from pytest_qomino._exact.steps import Event, Gate, items_of, steps_of


class Locations:
    """The user's own sub-circuits count gate by gate. An operation of Qiskit's library is one instruction."""

    def __init__(self, program: Program, binding: Binding, *, with_finals: bool) -> None:
        self._program, self._binding, self._with_finals = program, binding, with_finals
        self.num_wires, self.num_clbits = program.frame.num_qubits, program.frame.num_clbits

    @cached_property
    def all(self) -> list[Location]:
        """In order, and with each round of a `for` loop."""
        lowered = list(_unrolled(self._program.block if self._with_finals else self._program.body_block))
        steps = items_of(steps_of(Block(lowered).circuit(self._program.frame)))
        locations = []
        for path, group in itertools.groupby(zip(lowered, steps, strict=True), lambda pair: _path(pair[0])):
            own = [step for _, step in group]
            wires = [wire for step in own for wire in _wires_of(step)]
            locations.append(Location(path, list(dict.fromkeys(wires)), own))
        return locations

    def text(self, path: Path) -> str:
        """Return an instruction in words, with its line if that is known."""
        node = self._outline.at(path)
        return f"{node_text(node)} ({node.place})" if node.place else node_text(node)

    def line_of(self, path: Path) -> str | None:
        return self._outline.at(path).place

    def gate_in(self, path: Path) -> Path:
        """Return the path of the first instruction under a condition, or else this one."""
        node = self._outline.at(path)
        if node.instruction.name == "if_else" and len(node.bodies) == 1 and node.bodies[0].nodes:
            return node.bodies[0].nodes[0].path
        return path

    def qubit_starting_on(self, wire: int) -> int:
        """Return the user's number for it. A wire that holds no qubit keeps its own."""
        return self._program.qubits_starting_on([wire])[0]

    def first_that_is_not_clifford(self) -> str | None:
        """Return it in words. Control flow counts, unless it is Pauli gates on parities."""
        for location in self.all:
            if not all(map(_is_clifford, location.steps)):
                return self.text(location.path)
        return None

    def nearest_that_is_not_clifford(self, path: Path) -> Path:
        """Return the last such instruction up to `path`: on one of its wires, if there is one."""
        stop = max(index for index, location in enumerate(self.all) if location.path == path)
        wires = set(self.all[stop].wires)
        earlier = [one for one in self.all[: stop + 1] if not all(map(_is_clifford, one.steps))]
        return ([one for one in earlier if wires.intersection(one.wires)] or earlier)[-1].path

    @cached_property
    def _outline(self) -> Outline:
        return Outline(self._binding.bind(self._program.source, "The circuit"))


def _unrolled(block: Block) -> Iterator[Lowered]:
    for lowered in block.instructions:
        name = lowered.instruction.name
        if name == "for_loop" and not lowered.blocks[0].jumps():
            for _ in lowered.instruction.operation.params[0]:
                yield from _unrolled(lowered.blocks[0])
        elif name not in IDLING and name != "global_phase":
            yield lowered


def _path(lowered: Lowered) -> Path:
    for depth, (operation, _) in enumerate(lowered.parents):
        if not isinstance(operation, ControlFlowOp) and opened(operation) is None:
            return lowered.path[: depth + 1]
    return lowered.path


def _wires_of(step: Gate | Event) -> tuple[int, ...]:
    return step.wires if isinstance(step, Event) else step.controls + step.wires


def _is_clifford(step: Gate | Event) -> bool:
    if isinstance(step, Gate):
        return inverse_tableau(step) is not None
    return step.operation.name in ("measure", "reset") or feed_forward(step) is not None

"""Run the passes that the user gave, and keep the circuit as each one leaves it."""

import contextlib
import copy
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from qiskit import QuantumCircuit
from qiskit.converters import dag_to_circuit
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import BaseController, GenericPass
from qiskit.transpiler import PassManager

from pytest_qomino._circuits.binding import Binding
from pytest_qomino._circuits.program import read_program
from pytest_qomino._circuits.sources import is_circuit
from pytest_qomino._circuits.text.writing import lines_of
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._gate_calls.dag_recording import DagEdit, dag_edits
from pytest_qomino._passes.layouts import Layouts, without_layout

_PLAIN = ("measure", "reset", "barrier", "delay")


@dataclass(frozen=True, eq=False, kw_only=True)
class Stage:
    """What one run of a pass has left.

    Attributes:
        task: The pass. For what a manager does after its last pass, the manager.
        number: Its turn, from 1. A pass in a loop has several, and one that is skipped has none.
        edits: Those that the project's lines made during it, if lines are being recorded.
    """

    task: Any
    number: int
    circuit: QuantumCircuit
    layouts: Layouts
    edits: Sequence[DagEdit] = ()

    @property
    def name(self) -> str:
        return type(self.task).__name__

    def is_like(self, other: "Stage") -> bool:
        """Tell whether the two have the same instructions and layouts, so that one verdict holds for both."""
        mine, theirs = self.circuit, other.circuit
        return (
            self.layouts == other.layouts
            and (mine.qubits, mine.clbits) == (theirs.qubits, theirs.clbits)
            and (mine.global_phase, mine.data) == (theirs.global_phase, theirs.data)
            and self._meaning == other._meaning
        )

    @cached_property
    def _meaning(self) -> list[str] | None:
        """What Qiskit's `==` may overlook: the matrix or the attributes of a gate of the user's own."""
        if all(one.is_standard_gate() or one.name in _PLAIN for one in self.circuit.data):
            return None
        try:
            circuit = without_layout(self.circuit)
            return lines_of(read_program(circuit, Binding(fills=True), "The circuit", keeps_opaque=True))
        except UsageError:
            return None


@dataclass(frozen=True, eq=False)
class Transpilation:
    """`start` holds the input, and `end` what the manager returned."""

    start: Stage
    passes: Sequence[Stage]
    end: Stage

    @cached_property
    def changes(self) -> list[Stage]:
        """`start`, and then each stage that differs from the one before."""
        stages = [self.start]
        for stage in (*self.passes, self.end):
            if not stage.is_like(stages[-1]):
                stages.append(stage)
        return stages

    def before(self, stage: Stage) -> Stage:
        """Return what the pass of one of the `changes` was given."""
        return self.changes[self.changes.index(stage) - 1]

    def title(self, stage: Stage) -> str:
        """Return "SabreSwap (pass 7 of 20)", or the name alone if no other pass ran."""
        if len(self.passes) == 1 or stage is self.end:
            return stage.name
        return f"{stage.name} (pass {stage.number} of {len(self.passes)})"


def read_passes(given: object) -> PassManager:
    """Return a pass, a flow controller, a manager or a list of those as one manager."""
    manager = given if isinstance(given, PassManager) else PassManager(list(_tasks(given)))
    if not manager.to_flow_controller().tasks:
        raise UsageError("Transpiles got no pass to run, so it could not fail. Give at least one.")
    return manager


def _tasks(given: object) -> Iterator[Any]:
    if isinstance(given, (list, tuple)):
        if sum(isinstance(item, PassManager) for item in given) > 1:
            raise UsageError(
                "Transpiles got several pass managers. They could run in turn, or as one that shares its"
                " layout. Check each by itself. To run them as one, give each one's to_flow_controller()."
            )
        for item in given:
            yield from _tasks(item)
    elif isinstance(given, PassManager):
        yield from given.to_flow_controller().tasks
    elif isinstance(given, (GenericPass, BaseController)):
        yield given
    else:
        way_out = "Give a pass, a list of them or a PassManager."
        if isinstance(given, type) and issubclass(given, GenericPass):
            way_out = f"Give an instance, as in {given.__name__}()."
        elif is_circuit(given):
            way_out = (
                "The passes come first, as in qomino_assert(MyPass(), Transpiles(circuit)). To judge a"
                " circuit that is transpiled already, use Equivalent."
            )
        raise UsageError(f"Transpiles judges transpiler passes, but got {shown(given)}. {way_out}")


def transpiled(manager: PassManager, circuit: QuantumCircuit) -> Transpilation:
    """Run `manager` on a copy of `circuit`. What a pass raises goes on, with a note that names the pass.

    Every stage is kept from this one run, since a second may differ: passes can be random, or keep state.
    """
    stages = [Stage(task=None, number=0, circuit=circuit, layouts=Layouts())]
    around = sys.exception()

    def keep(pass_: Any, dag: object, property_set: Any, **_: object) -> None:
        number = len(stages)
        if (error := sys.exception()) is not None and error is not around:  # Qiskit calls back even then.
            error.add_note(f"Raised by {type(pass_).__name__}, pass {number} of this run.")
        elif isinstance(dag, DAGCircuit):  # Qiskit refuses anything else by itself.
            layouts = stages[-1].layouts.after(pass_, property_set)
            left = dag_to_circuit(dag)
            stages.append(Stage(task=pass_, number=number, circuit=left, layouts=layouts, edits=edits.copy()))
            edits.clear()

    with dag_edits() as edits:
        output = manager.run(copy.deepcopy(circuit), callback=keep)
    end = replace(stages[-1], task=manager, circuit=output, edits=())
    return Transpilation(stages[0], stages[1:], end)


def spare(manager: PassManager) -> PassManager:
    """Return a copy for further runs, so that the user's passes stay as the first run left them."""
    with contextlib.suppress(Exception):  # A pass may hold anything, such as a lock.
        return copy.deepcopy(manager)
    return manager

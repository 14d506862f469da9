"""Where each qubit of the input starts and ends, in the circuit that a pass has left.

Qiskit keeps that in the property set, and reads it only after the last pass. In between, `layout` may be
chosen but not yet applied, and no property says which. A `post_layout` counts once `ApplyLayout` has moved it
into `layout`.
"""

import copy
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from qiskit import QuantumCircuit
from qiskit.circuit import Qubit
from qiskit.converters import circuit_to_dag
from qiskit.passmanager import PropertySet
from qiskit.transpiler import AnalysisPass, TranspileLayout
from qiskit.transpiler.passes import ApplyLayout

from pytest_qomino._circuits.operations import module_of
from pytest_qomino._circuits.private import drop_layout, set_layout
from pytest_qomino._circuits.program import ends_of
from pytest_qomino._core.errors import UsageError

_MOVES = ("layout", "final_layout", "virtual_permutation_layout")
_OF_THE_INPUT = ("original_qubit_indices", "num_input_qubits")


@dataclass(frozen=True)
class Layouts:
    """Copies of the properties that place qubits.

    Attributes:
        moves: The layouts that are set, by name.
        is_applied: Whether the circuit is on the physical qubits of `layout`. None if a pass that we do not
            know may have put it there.
    """

    moves: Mapping[str, Any] = field(default_factory=dict)
    of_the_input: Mapping[str, Any] = field(default_factory=dict, compare=False)
    is_applied: bool | None = False

    def after(self, task: object, properties: PropertySet) -> "Layouts":
        """Return those that the pass `task` leaves."""
        moves = {name: copy.copy(properties[name]) for name in _MOVES if properties[name] is not None}
        is_applied = self.is_applied
        if "layout" not in moves:
            is_applied = False
        elif is_applied or isinstance(task, ApplyLayout) or "final_layout" in moves:
            is_applied = True
        elif not isinstance(task, AnalysisPass) and not module_of(task).startswith("qiskit."):
            is_applied = None
        return Layouts(moves, {name: copy.copy(properties[name]) for name in _OF_THE_INPUT}, is_applied)

    def readings(self, circuit: QuantumCircuit, original: QuantumCircuit) -> list[QuantumCircuit]:
        """Return `circuit` with each `layout` that it may be meant to have. Mostly there is one."""
        try:
            return [self._read(circuit, original, moves) for moves in self._meanings(circuit)]
        except UsageError:
            raise
        except Exception as error:  # A pass may put anything there.
            raise UsageError(
                f"Its layout does not fit its qubits ({type(error).__name__}: {error}). Check what the pass"
                f" stores as {' and '.join(self.moves)}."
            ) from None

    def refuse_doubt(self, circuit: QuantumCircuit, right: QuantumCircuit, original: QuantumCircuit) -> None:
        """Raise if a pass may have been meant to apply the layout, and the `right` reading lacks it."""
        if len(self._meanings(circuit)) == 1:
            return
        chosen = tuple(map(self.moves["layout"].get_virtual_bits().get, original.qubits))
        wires = tuple(range(original.num_qubits))
        if ends_of(right)[0][: len(wires)] == wires != chosen:
            raise UsageError(
                "It is right only if the layout that was chosen is still to be applied. If one of your passes"
                " should have applied it, that pass is wrong. Else add ApplyLayout."
            )

    def _meanings(self, circuit: QuantumCircuit) -> list[Mapping[str, Any]]:
        if self.is_applied or "layout" not in self.moves:
            return [self.moves]
        layout, waiting = self.moves["layout"], {k: v for k, v in self.moves.items() if k != "layout"}
        if self.is_applied is False or set(layout.get_physical_bits()) != set(range(circuit.num_qubits)):
            return [waiting]
        if not set(circuit.qubits) <= set(layout.get_virtual_bits()):
            return [self.moves]
        return [self.moves, waiting]  # A pass may apply it on the qubits that the circuit has.

    def _read(
        self, circuit: QuantumCircuit, original: QuantumCircuit, moves: Mapping[str, Any]
    ) -> QuantumCircuit:
        if not moves:
            return _in_place(circuit, original)
        dag = circuit_to_dag(circuit.copy_empty_like())
        layout = TranspileLayout.from_property_set(dag, PropertySet({**moves, **self.of_the_input}))
        assert layout is not None
        return with_layout(
            circuit, layout.initial_index_layout(filter_ancillas=True), layout.final_index_layout()
        )


def with_layout(circuit: QuantumCircuit, starts: Sequence[int], ends: Sequence[int]) -> QuantumCircuit:
    """Return a copy in which qubit i starts on the wire `starts[i]`, and ends on `ends[i]`."""
    set_layout(circuit := circuit.copy(), starts, ends)
    return circuit


def without_layout(circuit: QuantumCircuit) -> QuantumCircuit:
    """Return a copy in which each wire is a qubit."""
    drop_layout(circuit := circuit.copy())
    return circuit


def _in_place(circuit: QuantumCircuit, original: QuantumCircuit) -> QuantumCircuit:
    """With no layout, qubits go by their index. If a pass has added or dropped some, by their identity."""
    if circuit.num_qubits == original.num_qubits:
        return without_layout(circuit)
    wanted: list[Qubit] = original.qubits
    if set(circuit.qubits) < set(wanted):
        circuit = circuit.copy()
        circuit.add_bits([qubit for qubit in wanted if qubit not in circuit.qubits])
    if set(wanted) <= set(circuit.qubits):
        wires = [circuit.find_bit(qubit).index for qubit in wanted]
        return with_layout(circuit, wires, wires)
    raise UsageError(
        f"It has {circuit.num_qubits} new qubits in place of the {len(wanted)} that went in, and nothing says"
        " which is which. Keep the input's Qubit objects, or set the property 'layout'."
    )

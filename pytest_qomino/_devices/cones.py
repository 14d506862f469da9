"""The light cones of a compiled circuit: which of its errors count, and what of it needs simulating."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Bit, CircuitInstruction, Reset

from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.program import has_store
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import Compiled
from pytest_qomino._exact.cones import Axes, Cones, Link
from pytest_qomino._exact.steps import Event, Gate

CONE_NOTE = (
    "The circuit is too wide to sample whole, so only light cones were simulated, with all their errors."
    " Where an error links a cone to another qubit, that qubit was taken to be 0."
    " The interval of the device's error allows for that."
)


class RoutedCones:
    """The cones of `compiled`, swaps and all. `axes` says what is measured at each place of an outcome."""

    def __init__(self, compiled: Compiled, device: Device) -> None:
        self._compiled, self._device, circuit = compiled, device, compiled.circuit
        self._indices = [i for i, one in enumerate(circuit.data) if one.name != "barrier" and one.qubits]
        self._instructions = [circuit.data[index] for index in self._indices]
        index = {bit: place for bits in (circuit.qubits, circuit.clbits) for place, bit in enumerate(bits)}
        self._cones = None if has_store(circuit) else Cones(_item(one, index) for one in self._instructions)
        self._waits = device.errors.waiting(circuit) if device.errors else []

    def seen_by(self, axes: Mapping[int, Axes]) -> Compiled:
        """Return the whole circuit, measured at these places, with a forecast of the errors in their cone."""
        compiled, errors = self._compiled, self._device.errors
        measured = tuple(compiled.measured[place] for place in axes)
        view = replace(
            compiled, measured=measured, cache=compiled.cache if measured == compiled.measured else {}
        )
        if errors is None:
            return view
        circuit = compiled.circuit
        if self._cones is not None:
            links = self._links(axes)
            indices = frozenset(self._indices[i] for block, _, after in links for i in block.felt(after))
            view, circuit = replace(view, cone=(circuit, indices)), self._circuit(links, is_cut=False)
        native, own = self._device.compiler.native, compiled.own_measurements
        return replace(view, forecast=errors.forecast(circuit, measured, native, self._waits, own))

    def cut(self, view: Compiled, axes: Mapping[int, Axes]) -> Compiled:
        """Return a `view` that `seen_by` gave, with nothing but its cone to simulate.

        A block may leave the observable off one of its qubits, which is then reset before it. That changes no
        shot in which no gate has an error, so all that the forecast says stays true. The other shots are
        `unsure`, unless each such qubit was in 0 anyway.
        """
        if self._cones is None or not self._device.takes_stand_ins:
            return view
        links = self._links(axes)
        loses_state = any(
            self._first[wire] < link.block.indices[0] for link in links for wire in _cut_off(link)
        )
        unsure = view.forecast.leeway if loses_state and view.forecast else 0.0
        circuit = self._circuit(links, is_cut=True)
        return replace(
            view, circuit=circuit, cache={}, note=f"{view.note} {CONE_NOTE}".lstrip(), unsure=unsure
        )

    @cached_property
    def _first(self) -> dict[int, int]:
        """For each wire, the index of its first instruction."""
        wire_of = {qubit: wire for wire, qubit in enumerate(self._compiled.circuit.qubits)}
        backwards = reversed(list(enumerate(self._instructions)))
        return {wire_of[qubit]: index for index, one in backwards for qubit in one.qubits}

    def _circuit(self, links: list[Link], *, is_cut: bool) -> QuantumCircuit:
        circuit = self._compiled.circuit.copy_empty_like()
        for link in links:
            for wire in _cut_off(link) if is_cut else ():
                append(circuit, CircuitInstruction(Reset(), (circuit.qubits[wire],)))
            for index in link.block.indices if is_cut else link.block.felt(link.after):
                append(circuit, self._instructions[index])
        return circuit

    def _links(self, axes: Mapping[int, Axes]) -> list[Link]:
        compiled = self._compiled
        assert self._cones is not None
        wires = {compiled.measured[place]: own for place, own in axes.items()}
        return self._cones.past(wires, range(compiled.num_kept_clbits))


def _cut_off(link: Link) -> list[int]:
    """Return the wires that a cut resets before this block, since the observable is off them."""
    if not isinstance(link.block.members[0], Gate):
        return []
    return [wire for wire, own in zip(link.block.wires, link.before, strict=True) if not own]


def _item(instruction: CircuitInstruction, index: Mapping[Bit, int]) -> Gate | Event:
    wires = tuple([index[qubit] for qubit in instruction.qubits])
    matrix = np.eye(2) if instruction.name == "delay" else instruction.matrix
    if matrix is None:
        return Event(instruction.operation, wires, tuple(index[clbit] for clbit in instruction.clbits), {})
    return Gate(matrix, wires)

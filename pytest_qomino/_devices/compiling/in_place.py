"""Compile an experiment whose program must stay on its qubits. Only the check's own gates are routed."""

import functools
import itertools
from collections.abc import Sequence
from typing import Any, cast

from qiskit import QuantumCircuit, QuantumRegister
from qiskit.circuit import CircuitInstruction
from qiskit.passmanager import ConditionalController
from qiskit.transpiler import PassManager, StagedPassManager, Target
from qiskit.transpiler.passes import CheckMap, SabreSwap, SetLayout
from qiskit.transpiler.preset_passmanagers.common import generate_embed_passmanager

from pytest_qomino._circuits.private import append
from pytest_qomino._circuits.wiring import links_of
from pytest_qomino._core.errors import UsageError
from pytest_qomino._devices.compiling.stages import Toolchain
from pytest_qomino._devices.experiment import PARTS, Experiment, add_readout
from pytest_qomino._devices.targets import with_links


class InPlace:
    """`live` uses the links that work, and `whole` every link that the device lists."""

    def __init__(self, live: Toolchain) -> None:
        self._live = live

    @functools.cached_property
    def _whole(self) -> Toolchain:
        live = self._live
        return Toolchain(live.name, live.device_target, live.provider, keeps_dead_links=True)

    def compile(
        self, experiment: Experiment, places: Sequence[int], level: int, *, translates: bool
    ) -> QuantumCircuit:
        """Return the experiment and its readout, with wire i on the device's qubit `places[i]`.

        The program's instructions are copied, or with `translates` put into the device's gates one by one.
        """
        level = min(level, 1)  # Higher levels relabel qubits.
        before, opening, program, closing, after = _parts(experiment.circuit)
        after.barrier()
        add_readout(after, experiment.measured)
        width = self._live.device_target.num_qubits or max(places) + 1
        result = QuantumCircuit(QuantumRegister(width, "q"), list(after.clbits), *after.cregs)
        for variable in after.iter_declared_vars():
            result.add_uninitialized_var(variable)

        def add(part: QuantumCircuit, *, is_placed: bool) -> None:
            on = range(part.num_qubits) if is_placed else places
            qubit_of = {own: result.qubits[place] for own, place in zip(part.qubits, on, strict=True)}
            for instruction in part.data:
                append(result, instruction.replace(qubits=[qubit_of[own] for own in instruction.qubits]))

        has_links = self._live.has_links
        if before.data:
            add(self._ending_on(before, places, level), is_placed=has_links)
        add(opening, is_placed=False)
        if translates:
            add(self._translated(program, places), is_placed=has_links)
        else:
            add(program, is_placed=False)
        add(closing, is_placed=False)
        if after.count_ops().keys() <= {"barrier", "measure"}:
            add(after, is_placed=False)
        else:
            add(_starting_on(after, places, level, self._joining(after, places)), is_placed=has_links)
        return result

    def _ending_on(self, preparation: QuantumCircuit, places: Sequence[int], level: int) -> QuantumCircuit:
        """Route the inverse away from `places`, and invert that. Zeros are the same on any qubits."""
        toolchain = self._joining(preparation, places)
        routed = _starting_on(preparation.inverse(), places, level, toolchain).inverse()
        return _starting_on(routed, range(routed.num_qubits), level, toolchain)

    def _translated(self, program: QuantumCircuit, places: Sequence[int]) -> QuantumCircuit:
        toolchain = self._whole
        if toolchain.has_links:
            unrolling = cast(PassManager, toolchain.stages(0, from_zeros=False)["init"])
            unrolled = toolchain.run(unrolling, program)
            for first, second in sorted(links_of(unrolled)):
                link = places[first], places[second]
                if link not in toolchain.links and link[::-1] not in toolchain.links:
                    raise UsageError(
                        f"The circuit has a gate between the physical qubits ${link[0]} and ${link[1]}, which"
                        f" {toolchain.name} does not link. Physical qubits are never moved. Use linked ones,"
                        " or declare qubits and let the check place them."
                    )
        return _starting_on(program, places, 0, toolchain)

    def _joining(self, circuit: QuantumCircuit, places: Sequence[int]) -> Toolchain:
        """Return the live links if they can route `circuit`. The user may have chosen qubits beyond them."""
        return self._live if self._live.can_route(circuit, places) else self._whole


def _parts(circuit: QuantumCircuit) -> list[QuantumCircuit]:
    """Return the input, the barrier after it, the program, the barrier after that, and the rest."""
    instructions: list[CircuitInstruction] = list(circuit.data)
    marks = [index for index, one in enumerate(instructions) if one.name == "barrier" and one.label in PARTS]
    edges = [0, marks[0], marks[0] + 1, marks[-1], marks[-1] + 1, len(instructions)]
    parts = []
    for start, stop in itertools.pairwise(edges):
        part = circuit.copy_empty_like() if start else QuantumCircuit(list(circuit.qubits))
        for instruction in instructions[start:stop]:
            append(part, instruction)
        parts.append(part)
    return parts


def _starting_on(
    circuit: QuantumCircuit, places: Sequence[int], level: int, toolchain: Toolchain
) -> QuantumCircuit:
    """Compile for any input. Where the device has links, the result is as wide as the device."""
    manager = StagedPassManager(stages=None, **toolchain.stages(level, from_zeros=False))
    manager.layout = manager.routing = None
    if toolchain.has_links:
        links: Target = with_links(toolchain.target, toolchain.links)
        manager.layout = PassManager([SetLayout(list(places))]) + generate_embed_passmanager(links)
        swap = SabreSwap(links, heuristic="decay", seed=0, trials=8)
        where_needed: ConditionalController[Any] = ConditionalController(
            [swap], condition=lambda found: not found["is_swap_mapped"]
        )
        manager.routing = PassManager([CheckMap(links), where_needed])
    return toolchain.undisguised(toolchain.run(manager, circuit))

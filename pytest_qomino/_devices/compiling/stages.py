"""The transpiler's stages other than layout and routing.

Qiskit's presets load every installed plugin, and so import qiskit-ibm-runtime, which takes longer than the
rest of a first check. So the usual levels, 0 and 1, are put together here from the same passes.
"""

import functools
from collections.abc import Sequence

from qiskit import QuantumCircuit
from qiskit.circuit import SessionEquivalenceLibrary
from qiskit.passmanager import DoWhileController
from qiskit.transpiler import PassManager, PassManagerConfig, Target, generate_preset_pass_manager
from qiskit.transpiler.passes import (
    BasisTranslator,
    ContractIdleWiresInControlFlow,
    FixedPoint,
    InverseCancellation,
    Optimize1qGatesDecomposition,
    Size,
)
from qiskit.transpiler.preset_passmanagers import builtin_plugins

from pytest_qomino._circuits.wiring import groups_of, links_of
from pytest_qomino._devices.failures import refusing
from pytest_qomino._devices.providers.rules import Provider
from pytest_qomino._devices.targets import live_links, routing_target

ROTATIONS = frozenset(["rz", "p", "r", "u", "u1", "u3"])


class Toolchain:
    """The stages for one device, and the links that they may use.

    Attributes:
        target: What the stages compile for. `routing_target` says how it differs from `device_target`.
        has_links: The device ties its two-qubit gates to links, though all of them may be dead.
    """

    def __init__(
        self, name: str, device_target: Target, provider: Provider, *, keeps_dead_links: bool = False
    ) -> None:
        self.name, self.device_target, self.provider = name, device_target, provider
        tables = live_links(device_target, keeps_dead=keeps_dead_links)
        self.target, self.is_disguised = routing_target(device_target, tables)
        self.has_links = bool(tables)
        self.links = {link for table in tables.values() for link in table}
        self.stages = functools.cache(functools.partial(_stages_for, self.target, provider))

    @functools.cached_property
    def islands(self) -> list[list[int]]:
        """The groups of qubits that the links join."""
        return groups_of(range(self.device_target.num_qubits), self.links)

    def can_route(self, circuit: QuantumCircuit, places: Sequence[int]) -> bool:
        """Tell whether links join the qubits of each gate, with wire i on the qubit `places[i]`."""
        if not self.has_links:
            return True
        island_of = {qubit: island[0] for island in self.islands for qubit in island}
        return bool(self.links) and all(
            island_of[places[first]] == island_of[places[second]] for first, second in links_of(circuit)
        )

    def run(self, manager: PassManager, circuit: QuantumCircuit) -> QuantumCircuit:
        """Run `manager`, and turn its failure into a refusal."""
        way_out = "Simplify what is named there, or check it without a backend."
        with refusing(f"Qiskit cannot compile the circuit for {self.name}", way_out):
            return manager.run(circuit)

    def undisguised(self, compiled: QuantumCircuit) -> QuantumCircuit:
        """Return a circuit that the stages made, with the device's own gate on each link."""
        return self.run(self._undisguise, compiled) if self.is_disguised else compiled

    @functools.cached_property
    def _undisguise(self) -> PassManager:
        target = self.device_target
        translate = BasisTranslator(SessionEquivalenceLibrary, list(target.operation_names), target=target)
        return PassManager([translate, Optimize1qGatesDecomposition(target=target)])


def _stages_for(
    target: Target, provider: Provider, level: int, *, from_zeros: bool = True
) -> dict[str, PassManager | None]:
    """Return the stages by name. Layout and routing are Qiskit's own, or None.

    A provider with a stage of its own gets the presets, which that stage was written for.
    """
    coupling_map = target.build_coupling_map()
    is_unlinked = coupling_map is not None and not coupling_map.get_edges()
    if (
        level > 1
        or provider.translation
        or provider.scheduled_for
        or is_unlinked
        or ROTATIONS.isdisjoint(target.operation_names)
    ):
        preset = generate_preset_pass_manager(
            level,
            target=target,
            translation_method=provider.translation,
            seed_transpiler=0,
            qubits_initially_zero=from_zeros,
        )
        return {name: getattr(preset, name) for name in preset.stages}
    config = PassManagerConfig(
        target=target,
        basis_gates=list(target.operation_names),
        coupling_map=coupling_map,
        instruction_durations=target.durations(),
        approximation_degree=1.0,
        qubits_initially_zero=from_zeros,
    )
    return {
        "init": builtin_plugins.DefaultInitPassManager().pass_manager(config, level),
        "layout": None,
        "routing": None,
        "translation": builtin_plugins.BasisTranslatorPassManager().pass_manager(config, level),
        "optimization": _light_optimization(target) if level else None,
        "scheduling": builtin_plugins.DefaultSchedulingPassManager().pass_manager(config, level),
    }


def _light_optimization(target: Target) -> PassManager:
    """Merge one-qubit gates and cancel inverses, again only while that cancels something."""
    note_size = [Size(recurse=True), FixedPoint("size")]
    merge = Optimize1qGatesDecomposition(target=target)
    loop = [merge, *note_size, InverseCancellation(), ContractIdleWiresInControlFlow(), *note_size]
    return PassManager([DoWhileController(loop, do_while=lambda found: not found["size_fixed_point"])])

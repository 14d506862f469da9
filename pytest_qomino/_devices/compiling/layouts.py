"""The transpiler's layout and routing stages, made to heed the device's errors at every level."""

import itertools
from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from qiskit.circuit import Qubit
from qiskit.converters import circuit_to_dag
from qiskit.dagcircuit import DAGCircuit
from qiskit.passmanager import ConditionalController, PropertySet
from qiskit.passmanager.base_tasks import Task
from qiskit.transpiler import AnalysisPass, Layout, PassManager, Target
from qiskit.transpiler.passes import (
    ApplyLayout,
    ConsolidateBlocks,
    SabreLayout,
    SabreSwap,
    VF2Layout,
    VF2PostLayout,
)
from qiskit.transpiler.preset_passmanagers.common import generate_embed_passmanager

from pytest_qomino._devices.compiling.costs import Costs
from pytest_qomino._devices.compiling.placement import Needs, place_exactly, place_nearly
from pytest_qomino._devices.targets import Link, with_links

Stages = tuple[PassManager, PassManager]
_GATES_IN = {"cx": 1, "cy": 1, "cz": 1, "ecr": 1, "swap": 3, "unitary": 3}  # Any other takes two.


def sabre_stages(
    target: Target, costs: Costs, links: list[Link] | None, seed: int, *, is_first: bool
) -> Stages:
    """Return stages that route a circuit along `links`, or along any, and then move it to the best place.

    The first trial looks beforehand for a place that needs no swaps. Qiskit's levels 0 and 1 take qubits
    0, 1, 2... whenever those fit, however poor they are.
    """
    region = target if links is None else with_links(target, links)
    sabre = SabreLayout(region, seed=seed, max_iterations=2, swap_trials=4, layout_trials=4)
    exact = [
        _Place(lambda needs: place_exactly(costs, needs)),
        ConditionalController(
            [VF2Layout(target=target, seed=-1, call_limit=20_000)], condition=_has_no_layout
        ),
    ]
    embed = [_NotePoor(costs), generate_embed_passmanager(target).to_flow_controller()]
    layout: list[Task[Any, Any]] = [
        *(exact if is_first else ()),
        ConditionalController([sabre], condition=_has_no_layout),
        ConditionalController(embed, condition=lambda found: not was_routed(found)),
    ]
    return PassManager(layout), PassManager([ConditionalController(_polish(target), condition=was_routed)])


def nearby_stages(target: Target, costs: Costs, links: list[Link], seed: int) -> Stages:
    """Return stages that place partners close together, and then route along `links`.

    Sabre's own start is random, which tears up a long chain or a lattice that all but fits.
    """
    place = _Place(lambda needs: place_nearly(costs, needs, links))
    swap = SabreSwap(with_links(target, links), heuristic="decay", seed=seed, trials=8)
    return PassManager([place]) + generate_embed_passmanager(target), PassManager([swap, *_polish(target)])


def was_routed(found: PropertySet) -> bool:
    """Tell from a pass manager's property set whether it had to route."""
    return found["final_layout"] is not None


def _has_no_layout(found: PropertySet) -> bool:
    return not found["layout"]


def _polish(target: Target) -> "list[Task[Any, Any]]":  # Older Qiskit's `Task` is not generic.
    return [
        VF2PostLayout(target, seed=-1, call_limit=20_000, strict_direction=False),
        ConditionalController([ApplyLayout()], condition=lambda found: found["post_layout"] is not None),
        _BlocksWithOneSwap(),  # type: ignore[no-untyped-call]
        ConditionalController(
            [ConsolidateBlocks(force_consolidate=True)], condition=lambda found: found["block_list"]
        ),
    ]


class _Place(AnalysisPass):
    """Set the layout that `search` finds, if any, and note the circuit's `needs`."""

    def __init__(self, search: Callable[[Needs], list[int] | None]) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._search = search

    def run(self, dag: DAGCircuit) -> None:
        needs = Needs([Counter() for _ in dag.qubits], [0] * len(dag.qubits))
        for name, wires in _placed(dag, {qubit: wire for wire, qubit in enumerate(dag.qubits)}):
            if name == "measure":
                needs.readings[wires[0]] += 1
            else:
                for wire, partner in itertools.permutations(wires):
                    needs.partners[wire][partner] += _GATES_IN.get(name, 2)
        self.property_set["needs"] = needs
        if (places := self._search(needs)) is not None:
            self.property_set["layout"] = layout = Layout(dict(zip(dag.qubits, places, strict=True)))
            for register in dag.qregs.values():
                layout.add_register(register)


def _placed(dag: DAGCircuit, wire_of: Mapping[Qubit, int]) -> Iterator[tuple[str, list[int]]]:
    """Yield the measurements and two-qubit gates, in every branch."""
    for node in (*dag.named_nodes("measure"), *dag.two_qubit_ops()):
        if not node.is_control_flow():
            yield node.name, [wire_of[qubit] for qubit in node.qargs]
    for node in dag.control_flow_op_nodes():
        for block in getattr(node.op, "blocks", ()):
            inner = {own: wire_of[outer] for own, outer in zip(block.qubits, node.qargs, strict=True)}
            yield from _placed(circuit_to_dag(block), inner)


class _NotePoor(AnalysisPass):
    """Note in `is_poor` that a layout without swaps uses a poor link or qubit, which swaps might avoid."""

    def __init__(self, costs: Costs) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._costs = costs

    def run(self, dag: DAGCircuit) -> None:
        places = [self.property_set["layout"][qubit] for qubit in dag.qubits]
        links = [
            (places[a], places[b]) for a, own in enumerate(self.property_set["needs"].partners) for b in own
        ]
        self.property_set["is_poor"] = self._costs.has_poor(links)


class _BlocksWithOneSwap(AnalysisPass):
    """Find each swap that follows or precedes gates on the same pair. Together they take three CX at most."""

    def run(self, dag: DAGCircuit) -> None:
        runs = dag.collect_2q_runs()
        names = ([node.name for node in run if len(node.qargs) == 2] for run in runs)
        self.property_set["block_list"] = [
            run for run, own in zip(runs, names, strict=True) if own.count("swap") == 1 and 2 <= len(own) <= 4
        ]

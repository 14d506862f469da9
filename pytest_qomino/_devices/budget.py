"""Share out the stated errors of a compiled circuit. An error costs -log(fidelity), so that costs add up."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction

from pytest_qomino._circuits.blocks import Block, Lowered, blocks_of
from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.program import IDLING, Position, Program
from pytest_qomino._core.error_budget import ErrorBudget
from pytest_qomino._devices.compiling.compiler import Compiler
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import PARTS, Compiled, Experiment
from pytest_qomino._devices.forecast import Forecast, Qubits
from pytest_qomino._devices.noise.loop_rounds import effective_rounds, is_open_loop
from pytest_qomino._devices.noise.stated_errors import HardwareErrors, StatedErrors, TargetErrors
from pytest_qomino._devices.targets import open_target

_GATE_KINDS = ("two_qubit_gates", "one_qubit_gates")
_KINDS = (*_GATE_KINDS, "readout", "idling")
_ORIGINS = ("circuit", "routing", "input", "inverse", "final_readout")
_MAX_LISTED = 10
_MAX_SUB_CIRCUITS = 100

K = TypeVar("K")


class _Occurrence(NamedTuple):
    """An instruction that acts, and where.

    Attributes:
        outermost: The index of the instruction of the circuit that it is, or that holds it.
        loop: The position of the nearest loop around it that ends on a condition, if any.
        rounds: How often it runs in one round of that loop, or else in all.
    """

    instruction: CircuitInstruction
    qubits: Qubits
    outermost: int
    origin: str
    loop: Position | None = None
    rounds: int = 1


class _Item(NamedTuple):
    kind: str
    origin: str
    qubits: Qubits
    cost: float
    is_in_open_loop: bool = False


def budget_of(compiled: Compiled, device: Device, program: Program, level: int) -> ErrorBudget | None:
    """Return the budget of the errors in the forecast of `compiled`, or None if it has none."""
    errors, forecast, experiment = device.errors, compiled.forecast, compiled.experiment
    if errors is None or forecast is None or experiment is None or forecast.error_free == 1:
        return None
    routed, cone = compiled.cone or (compiled.circuit, None)
    items = [*_in_circuit(routed, cone, errors), *_around_circuit(routed, forecast, errors)]
    items = [item for item in items if device.reads_out or item.origin != "final_readout"]
    if not any(item.cost for item in items):
        return None
    unlinked = _without_links(device)
    items = list(_with_routing(items, routed, unlinked.compile(experiment, level).circuit))
    total = sum(item.cost for item in items)
    items = [item._replace(cost=item.cost / total) for item in items]
    kinds = dict.fromkeys(_KINDS, 0.0) | _costs_by(items, lambda item: item.kind)
    parts = _sub_circuits(program, _members(program, experiment), items, unlinked)
    sub_circuits = _largest_first({name: sum(own.values()) for name, own in parts.items()})

    # The advice follows the first figure of the first row: the dearest kind, and then its dearest origin.
    kind = _dearest(kinds)
    origin = _dearest(_costs_by([item for item in items if item.kind == kind], lambda item: item.origin))
    is_of_gates = kind in _GATE_KINDS
    part_to_cut = None
    if is_of_gates and origin == "circuit" and len(sub_circuits) > 1:
        part = _dearest({name: own[kind] for name, own in parts.items()})
        part_to_cut = part if part == _dearest(sub_circuits) else None
    on_qubits = [item for item in items if len(item.qubits) == 1]
    on_links = [item for item in items if len(item.qubits) > 1]
    return ErrorBudget(
        error_free=math.exp(-total),
        kinds=kinds,
        origins=dict.fromkeys(_ORIGINS, 0.0) | _costs_by(items, lambda item: item.origin),
        qubits=_largest_first(_costs_by(on_qubits, lambda item: item.qubits[0])),
        links=_largest_first(_costs_by(on_links, lambda item: tuple(sorted(item.qubits)))),
        sub_circuits=sub_circuits,
        largest=origin if is_of_gates and origin != "circuit" else kind,
        part_to_cut=part_to_cut,
        unmodelled_idling=_unmodelled_idling(routed, {q for item in items for q in item.qubits}, device),
    )


def own_part(compiled: Compiled, errors: StatedErrors) -> float | None:
    """Return the share of the stated errors that the program and its swaps meet; None if there are none.

    Waits that no delay spells out are taken to be shared like the errors of the gates.
    """
    assert compiled.forecast is not None
    routed, cone = compiled.cone or (compiled.circuit, None)
    inside = _costs_by([*_in_circuit(routed, cone, errors)], lambda item: item.origin)
    around = _costs_by([*_around_circuit(routed, compiled.forecast, errors)], lambda item: item.origin)
    gates, waits = sum(inside.values()), around["circuit"]
    if not (total := gates + waits + around["final_readout"]):
        return None
    return inside["circuit"] * (1 + waits / gates) / total if gates else 0.0


def _costs_by(items: Sequence[_Item], key: Callable[[_Item], K]) -> dict[K, float]:
    costs: dict[K, float] = defaultdict(float)
    for item in items:
        costs[key(item)] += item.cost
    return costs


def _dearest(costs: Mapping[K, float]) -> K:
    """Of equal costs the first wins, whatever the rounding."""
    return max(costs, key=lambda name: round(costs[name], 9))


def _cost(fidelity: float) -> float:
    return -math.log(max(fidelity, 1e-300))


def _kind(step: _Occurrence) -> str:
    if step.instruction.name == "delay":
        return "idling"
    if step.instruction.name in ("measure", "reset"):
        return "readout"
    return "two_qubit_gates" if len(step.qubits) > 1 else "one_qubit_gates"


def _steps(circuit: QuantumCircuit) -> Iterator[_Occurrence]:
    origin, wire_of = "input", {qubit: wire for wire, qubit in enumerate(circuit.qubits)}
    for index, instruction in enumerate(circuit.data):
        if instruction.name == "barrier":
            origin = PARTS.get(instruction.label, origin)
        qubits = tuple(wire_of[qubit] for qubit in instruction.qubits)
        yield from _within(_Occurrence(instruction, qubits, outermost=index, origin=origin), (index,))


def _within(step: _Occurrence, position: Position) -> Iterator[_Occurrence]:
    """Yield `step`, or what it holds if it is control flow. Every branch counts."""
    instruction = step.instruction
    if not instruction.is_control_flow():
        if step.qubits and instruction.name != "barrier":
            yield step
        return
    if is_open_loop(instruction):
        step = step._replace(loop=position, rounds=1)
    elif instruction.name == "for_loop":
        step = step._replace(rounds=step.rounds * len(instruction.operation.params[0]))
    for number, block in enumerate(blocks_of(instruction)):
        wire_of = dict(zip(block.qubits, step.qubits, strict=True))
        for index, inner in enumerate(block.data):
            qubits = tuple(wire_of[qubit] for qubit in inner.qubits)
            yield from _within(step._replace(instruction=inner, qubits=qubits), (*position, number, index))


def _in_circuit(
    circuit: QuantumCircuit, cone: frozenset[int] | None, errors: StatedErrors
) -> Iterator[_Item]:
    by_loop: dict[Position | None, list[_Item]] = defaultdict(list)
    for step in _steps(circuit):
        if cone is not None and step.outermost not in cone:
            continue
        if step.instruction.name == "measure":
            misread = max(errors.misreads(step.instruction, step.qubits[0]))
            fidelity = errors.before_readout(step.qubits[0]).fidelity * (1 - misread)
        else:
            fidelity = errors.of(step.instruction, step.qubits).fidelity
        cost = step.rounds * _cost(fidelity)
        by_loop[step.loop].append(_Item(_kind(step), step.origin, step.qubits, cost, step.loop is not None))
    for loop, items in by_loop.items():
        one_round = math.exp(-sum(item.cost for item in items))
        rounds = 1.0 if loop is None or not 0 < one_round < 1 else effective_rounds(circuit, loop, one_round)
        yield from (item._replace(cost=item.cost * rounds) for item in items)


def _around_circuit(circuit: QuantumCircuit, forecast: Forecast, errors: StatedErrors) -> Iterator[_Item]:
    seen = {qubit for noisy in forecast.errors for qubit in noisy.qubits}
    for error, qubits in errors.waiting(circuit):
        if qubits[0] in seen:
            yield _Item("idling", "circuit", qubits, _cost(error.fidelity))
    for reading, misread in zip(forecast.readings, forecast.misreads, strict=True):
        masks = sum(math.prod(error.fidelity for error in basis) for basis in reading.bases[:2]) / 2
        yield _Item("readout", "final_readout", (reading.qubit,), _cost(masks * (1 - misread)))


def _without_links(device: Device) -> Compiler:
    """Return a compiler to the device's gates, as if all its qubits were linked."""
    names = [name for name in sorted(device.compiler.operation_names) if name in STANDARD]
    return Compiler(device.name, open_target(names), None)


def _with_routing(items: list[_Item], routed: QuantumCircuit, unrouted: QuantumCircuit) -> Iterator[_Item]:
    """A swap merges with its neighbours. So routing bears a share of each two-qubit gate of its origin."""
    after, before = _two_qubit_gates(routed), _two_qubit_gates(unrouted)
    for item in items:
        key, added = (item.origin, item.is_in_open_loop), 0.0
        if len(item.qubits) > 1 and after[key] > before[key]:
            added = 1 - before[key] / after[key]
        yield item._replace(cost=item.cost * (1 - added))
        yield item._replace(origin="routing", cost=item.cost * added)


def _two_qubit_gates(circuit: QuantumCircuit) -> Counter[tuple[str, bool]]:
    """Count them by their origin, and by whether they are in a loop that ends on a condition."""
    counts: Counter[tuple[str, bool]] = Counter()
    for step in _steps(circuit):
        if len(step.qubits) > 1:
            counts[step.origin, step.loop is not None] += step.rounds
    return counts


def _members(program: Program, experiment: Experiment) -> list[Lowered]:
    """Return the program's instructions from which a path leads to something that is measured."""
    reached = {program.frame.qubits[experiment.wires[wire]] for wire in experiment.observed}
    members = []
    for one in reversed(program.block.instructions):
        own = one.instruction
        if own.name not in IDLING and (own.clbits or not reached.isdisjoint(own.qubits)):
            reached.update(own.qubits)
            if own.name != "measure":
                members.append(one)
    return members[::-1]


def _sub_circuits(
    program: Program, members: Sequence[Lowered], items: Sequence[_Item], unlinked: Compiler
) -> dict[str, dict[str, float]]:
    """Share the circuit's cost of each kind of gate among its parts, by the gates that each translates to.

    Nothing is optimised: apart from their neighbours, the gates of a part might cancel each other.
    """
    depth = 0
    while len(groups := _grouped(members, depth)) == 1 and any(len(one.parents) > depth for one in members):
        depth += 1  # One sub-circuit that holds everything says nothing.
    counts: dict[str, Counter[tuple[str, bool]]] = {}
    for name, group in sorted(groups.items(), key=lambda pair: -len(pair[1]))[:_MAX_SUB_CIRCUITS]:
        alone = Experiment(circuit=Block(group).circuit(program.frame), measured=())
        counts[name] = Counter()
        for step in _steps(unlinked.compile(alone, 0).circuit):
            if step.instruction.name != "rz":
                counts[name][_kind(step), step.loop is not None] += step.rounds
    totals = sum(counts.values(), Counter[tuple[str, bool]]())
    own = [item for item in items if item.origin == "circuit" and item.kind in _GATE_KINDS]
    parts = {name: dict.fromkeys(_GATE_KINDS, 0.0) for name in counts}
    for key, cost in _costs_by(own, lambda item: (item.kind, item.is_in_open_loop)).items():
        for name, count in counts.items():
            if count[key]:
                parts[name][key[0]] += cost * count[key] / totals[key]
    return parts


def _grouped(members: Sequence[Lowered], depth: int) -> dict[str, list[Lowered]]:
    groups = defaultdict(list)
    for one in members:
        name = one.parents[depth][0].name if len(one.parents) > depth else one.instruction.name
        groups["unnamed sub-circuits" if name.startswith("circuit-") else name].append(one)
    return groups


def _unmodelled_idling(circuit: QuantumCircuit, qubits: set[int], device: Device) -> float:
    if type(errors := device.errors) is not TargetErrors or device.compiler.writes_waits:
        return 0.0
    waits = HardwareErrors(errors.target).waiting(circuit)
    return 1 - math.prod(error.fidelity for error, on in waits if on[0] in qubits)


def _largest_first(shares: Mapping[K, float]) -> dict[K, float]:
    ranked = sorted(shares.items(), key=lambda pair: -pair[1])[:_MAX_LISTED]
    return {name: share for name, share in ranked if share > 0}

"""Share out the stated errors of a compiled circuit. An error costs -log(fidelity), so that costs add up."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

from qiskit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping

from pytest_qomino._circuits.blocks import Block, Lowered, blocks_of
from pytest_qomino._circuits.program import IDLING, Program, walk
from pytest_qomino._core.error_budget import ErrorBudget
from pytest_qomino._devices.compiler import Compiler
from pytest_qomino._devices.device import Device
from pytest_qomino._devices.experiment import PARTS, Compiled, Experiment
from pytest_qomino._devices.forecast import Forecast, Qubits
from pytest_qomino._devices.stated_errors import HardwareErrors, StatedErrors, TargetErrors
from pytest_qomino._devices.targets import open_target

_KINDS = ("two_qubit_gates", "one_qubit_gates", "readout", "idling")
_ORIGINS = ("circuit", "routing", "input", "inverse", "final_readout")
_MAX_LISTED = 10
_MAX_SUB_CIRCUITS = 100

K = TypeVar("K")


class _Item(NamedTuple):
    kind: str
    origin: str
    qubits: Qubits
    cost: float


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
    unrouted = _unrouted(device, level)
    items = list(_with_routing(items, routed, unrouted(experiment)))
    total = sum(item.cost for item in items)

    def shares(key: Any, keys: Sequence[str] = ()) -> dict[Any, float]:
        costs: dict[Any, float] = dict.fromkeys(keys, 0.0)
        for item in items:
            if (name := key(item)) is not None:
                costs[name] = costs.get(name, 0.0) + item.cost / total
        return costs if keys else _largest_first(costs)

    own = shares(lambda item: item.kind if item.origin == "circuit" else None, _KINDS)
    origins = shares(lambda item: item.origin, _ORIGINS)
    top = max(origins, key=origins.__getitem__)
    return ErrorBudget(
        error_free=math.exp(-total),
        kinds=shares(lambda item: item.kind, _KINDS),
        origins=origins,
        qubits=shares(lambda item: item.qubits[0] if len(item.qubits) == 1 else None),
        links=shares(lambda item: tuple(sorted(item.qubits)) if len(item.qubits) > 1 else None),
        sub_circuits=_sub_circuits(program, _members(program, experiment), own, unrouted),
        largest={"circuit": max(own, key=own.__getitem__), "final_readout": "readout"}.get(top, top),
        unmodelled_idling=_unmodelled_idling(routed, {q for item in items for q in item.qubits}, errors),
    )


def _cost(fidelity: float) -> float:
    return -math.log(max(fidelity, 1e-300))


def _kind(name: str, qubits: Qubits) -> str:
    if name in ("measure", "reset", "delay"):
        return "idling" if name == "delay" else "readout"
    return "two_qubit_gates" if len(qubits) > 1 else "one_qubit_gates"


def _steps(circuit: QuantumCircuit) -> Iterator[tuple[int, str, Any, Qubits, int]]:
    """Yield each instruction that acts, with its outermost one's index, its part, qubits and rounds."""
    part, wire_of = "input", {qubit: wire for wire, qubit in enumerate(circuit.qubits)}
    for index, outer in enumerate(circuit.data):
        wires = tuple(wire_of[qubit] for qubit in outer.qubits)
        if outer.name == "barrier":
            part = PARTS.get(outer.label, part)
        for one, qubits, rounds in _within(outer, wires, 1):
            if qubits and one.name != "barrier":
                yield index, part, one, qubits, rounds


def _within(one: Any, wires: Qubits, rounds: int) -> Iterator[tuple[Any, Qubits, int]]:
    """Yield what `one` runs, and how often. A loop that ends on a condition counts once."""
    if not one.is_control_flow():
        yield one, wires, rounds
    for block in blocks_of(one):
        is_fixed = one.name == "for_loop" and all(inner.name != "break_loop" for inner, _ in walk(block))
        times, wire_of = (
            len(one.operation.params[0]) if is_fixed else 1,
            dict(zip(block.qubits, wires, strict=True)),
        )
        for inner in block.data:
            yield from _within(inner, tuple(wire_of[qubit] for qubit in inner.qubits), rounds * times)


def _tally(pairs: Iterable[tuple[str, int]]) -> Counter[str]:
    tally: Counter[str] = Counter()
    for name, rounds in pairs:
        tally[name] += rounds
    return +tally


def _in_circuit(
    circuit: QuantumCircuit, cone: frozenset[int] | None, errors: StatedErrors
) -> Iterator[_Item]:
    for index, part, one, qubits, rounds in _steps(circuit):
        if cone is None or index in cone:
            if one.name == "measure":
                fidelity = errors.before_readout(qubits[0]).fidelity * (1 - max(errors.readout(qubits[0])))
            else:
                fidelity = errors.of(one, qubits).fidelity
            yield _Item(_kind(one.name, qubits), part, qubits, rounds * _cost(fidelity))


def _around_circuit(circuit: QuantumCircuit, forecast: Forecast, errors: StatedErrors) -> Iterator[_Item]:
    seen = {qubit for noisy in forecast.errors for qubit in noisy.qubits}
    for error, qubits in errors.waiting(circuit):
        if qubits[0] in seen:
            yield _Item("idling", "circuit", qubits, _cost(error.fidelity))
    for reading, misread in zip(forecast.readings, forecast.misreads, strict=True):
        masks = sum(math.prod(error.fidelity for error in basis) for basis in reading.bases[:2]) / 2
        yield _Item("readout", "final_readout", (reading.qubit,), _cost(masks * (1 - misread)))


def _unrouted(device: Device, level: int) -> Any:
    """Return a function that compiles to the device's gates, as if all its qubits were linked."""
    standard = get_standard_gate_name_mapping()
    names = [name for name in sorted(device.compiler.operation_names) if name in standard]
    compiler = Compiler(device.name, open_target(names), None)
    return lambda experiment: compiler.compile(replace(experiment, layout=None), level).circuit


def _with_routing(items: list[_Item], routed: QuantumCircuit, unrouted: QuantumCircuit) -> Iterator[_Item]:
    """A swap merges with its neighbours. So routing bears a share of each two-qubit gate in its part."""
    after, before = (
        _tally((part, rounds) for _, part, _, qubits, rounds in _steps(circuit) if len(qubits) > 1)
        for circuit in (routed, unrouted)
    )
    for item in items:
        added = max(0.0, 1 - before[item.origin] / (after[item.origin] or 1)) if len(item.qubits) > 1 else 0.0
        yield item._replace(cost=item.cost * (1 - added))
        yield item._replace(origin="routing", cost=item.cost * added)


def _members(program: Program, experiment: Experiment) -> list[Lowered]:
    """Return the program's instructions from which a path leads to something that is measured."""
    reached = {program.frame.qubits[experiment.wires[wire]] for wire in experiment.observed}
    members = []
    for one in reversed(program.block.instructions):
        own = one.instruction
        if own.name not in IDLING and (own.clbits or not reached.isdisjoint(own.qubits)):
            reached.update(own.qubits)
            members += [one] * (own.name != "measure")
    return members[::-1]


def _sub_circuits(
    program: Program, members: Sequence[Lowered], own: Mapping[str, float], unrouted: Any
) -> dict[str, float]:
    """Share the `own` cost of each kind among the parts, by the gates that each compiles to alone."""
    depth = 0
    while len(groups := _grouped(members, depth)) == 1 and any(len(one.parents) > depth for one in members):
        depth += 1  # One sub-circuit that holds everything says nothing.
    counts: dict[str, Counter[str]] = {}
    for name, group in sorted(groups.items(), key=lambda pair: -len(pair[1]))[:_MAX_SUB_CIRCUITS]:
        circuit = unrouted(Experiment(circuit=Block(group).circuit(program.frame), measured=()))
        steps = _steps(circuit)
        counts[name] = _tally((_kind(one.name, on), n) for _, _, one, on, n in steps if one.name != "rz")
    totals = sum(counts.values(), Counter[str]())
    return _largest_first(
        {
            name: sum(own[kind] * count[kind] / totals[kind] for kind in _KINDS[:2] if totals[kind])
            for name, count in counts.items()
        }
    )


def _grouped(members: Sequence[Lowered], depth: int) -> dict[str, list[Lowered]]:
    groups = defaultdict(list)
    for one in members:
        name = one.parents[depth][0].name if len(one.parents) > depth else one.instruction.name
        groups["unnamed sub-circuits" if name.startswith("circuit-") else name].append(one)
    return groups


def _unmodelled_idling(circuit: QuantumCircuit, qubits: set[int], errors: StatedErrors) -> float:
    if type(errors) is not TargetErrors:
        return 0.0
    waits = HardwareErrors(errors.target).waiting(circuit)
    return 1 - math.prod(error.fidelity for error, (qubit,) in waits if qubit in qubits)


def _largest_first(shares: Mapping[K, float]) -> dict[K, float]:
    ranked = sorted(shares.items(), key=lambda pair: -pair[1])[:_MAX_LISTED]
    return {name: share for name, share in ranked if share > 0}

"""The targets that circuits are compiled for."""

from collections.abc import Iterable

from qiskit.circuit import (
    CONTROL_FLOW_OP_NAMES,
    BreakLoopOp,
    ContinueLoopOp,
    Measure,
    get_control_flow_name_mapping,
)
from qiskit.circuit.library import CXGate
from qiskit.transpiler import InstructionProperties, Target

from pytest_qomino._circuits.blocks import JUMPS
from pytest_qomino._circuits.gates import STANDARD

# A two-qubit gate's error cannot pass 0.8, which Aer gives to a link whose calibration says 1.
DEAD_LINK_ERROR = 0.75
_DYNAMIC = [*sorted(CONTROL_FLOW_OP_NAMES - {"box"}), *JUMPS]

Link = tuple[int, int]
LinksByGate = dict[str, dict[Link, InstructionProperties | None]]


def open_target(gates: Iterable[str], num_qubits: int | None = None, *, has_jumps: bool = True) -> Target:
    """Return a simulator's target: these gates between any qubits, with resets, delays and control flow.

    With `num_qubits` it has no `measure` yet, so that the caller can state its errors. Qiskit takes
    no target for Clifford+T that `has_jumps`: `break_loop` and `continue_loop`.
    """
    target = Target(num_qubits=num_qubits)
    for name in dict.fromkeys([*gates, "reset", "delay", *([] if num_qubits else ["measure"])]):
        places = {(qubit,): None for qubit in range(num_qubits)} if num_qubits else None
        target.add_instruction(STANDARD[name], places)
    add_control_flow(target, has_jumps=has_jumps)
    return target


def add_control_flow(target: Target, *, has_jumps: bool = True) -> None:
    """Let `target` take every branch and loop."""
    classes = get_control_flow_name_mapping() | {"break_loop": BreakLoopOp, "continue_loop": ContinueLoopOp}
    for name in _DYNAMIC:
        if has_jumps or name not in JUMPS:
            target.add_instruction(classes[name], name=name)


def states_errors(target: Target) -> bool:
    """Tell whether any of its instructions has an error."""
    return any(own and own.error for table in target.values() for own in table.values())


def live_links(target: Target, *, keeps_dead: bool = False) -> LinksByGate:
    """Return, for each two-qubit gate that is tied to links, the properties of those that work."""
    return {
        name: {
            link: properties
            for link, properties in target[name].items()
            if keeps_dead or (getattr(properties, "error", None) or 0.0) < DEAD_LINK_ERROR
        }
        for name in sorted(target.operation_names)
        if any(link is not None and len(link) == 2 for link in target[name])
    }


def out_of_service(target: Target) -> set[int]:
    """Return the qubits that cannot be measured. IBM drops every instruction of one that does not work."""
    if "measure" not in target:
        return set()
    return {q for q in range(target.num_qubits or 0) if not target.instruction_supported("measure", (q,))}


def shunning(target: Target, qubits: set[int]) -> Target:
    """Return `target` with the worst readout on `qubits`. Qiskit's layouts take no error for a good one."""
    if not qubits:
        return target
    marked = without(target, {"measure"})
    worst = {(qubit,): InstructionProperties(error=1.0) for qubit in qubits}
    marked.add_instruction(Measure(), {**target["measure"], **worst})
    return marked


def routing_target(target: Target, links: LinksByGate) -> tuple[Target, bool]:
    """Return `target` with only these `links`, and whether its gates had to be disguised as CX.

    Qiskit cannot turn gates round on a device whose links have different gates, such as fake_cairo. There
    every link is offered as a CX in its own direction, and the caller translates it back afterwards.
    """
    if not links:
        return target, False
    is_mixed = len({frozenset(map(frozenset, table)) for table in links.values()}) > 1
    routing = without(target, set(links))
    if is_mixed:
        routing.add_instruction(CXGate(), {link: p for table in links.values() for link, p in table.items()})
        return routing, True
    # A device that has a fixed entangler too limits the angles of RZZ in ways that its target does not say.
    for name, table in links.items():
        if name != "rzz" or len(links) == 1:
            routing.add_instruction(target.operation_from_name(name), table, name=name)
    return routing, False


def without(target: Target, names: set[str]) -> Target:
    """Return `target` without the instructions of these `names`."""
    rest = Target(num_qubits=target.num_qubits, dt=target.dt, qubit_properties=target.qubit_properties)
    for name in sorted(target.operation_names - names):
        operation = target.operation_from_name(name)
        places = None if isinstance(operation, type) else dict(target[name])
        rest.add_instruction(operation, places, name=name)
    return rest


def with_links(target: Target, links: Iterable[Link]) -> Target:
    """Return a target as wide as `target` that has nothing but `links`."""
    region = Target(num_qubits=target.num_qubits)
    region.add_instruction(CXGate(), dict.fromkeys(links))
    # Sabre panics on a qubit that has no instruction at all.
    region.add_instruction(Measure(), {(qubit,): None for qubit in range(target.num_qubits)})
    return region


def fingerprint(target: Target) -> tuple[object, ...]:
    """Return a value that changes when the instructions of `target`, or their errors, do."""
    instructions = tuple(
        (name, qubits, properties and (properties.error, properties.duration))
        for name, table in target.items()
        for qubits, properties in table.items()
    )
    return instructions, tuple(p and (p.t1, p.t2) for p in target.qubit_properties or ())

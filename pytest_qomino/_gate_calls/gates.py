"""Make a gate that differs from another in one respect."""

import functools
from typing import Any, cast

from qiskit.circuit import ControlledGate, Gate, Operation
from qiskit.circuit.library import MCPhaseGate, MCXGate, PauliEvolutionGate

from pytest_qomino._circuits.gates import STANDARD_CLASSES, STANDARD_GATES

# For each gate, those that people write by mistake, the likeliest first. They take the same arguments.
KIN = {
    "h": ("x", "sx"),
    "x": ("h", "y", "z", "sx"),
    "y": ("x", "z"),
    "z": ("s", "x", "y", "sdg"),
    "s": ("t", "z"),
    "sdg": ("tdg", "z"),
    "t": ("s",),
    "tdg": ("sdg",),
    "sx": ("x", "h"),
    "sxdg": ("x", "h"),
    "p": ("rz", "rx", "ry"),
    "rx": ("ry", "rz", "p"),
    "ry": ("rx", "rz", "p"),
    "rz": ("p", "rx", "ry"),
    "cx": ("cz", "cy", "ch", "swap"),
    "cy": ("cx", "cz"),
    "cz": ("cx", "cy", "cs"),
    "ch": ("cx",),
    "cs": ("cz",),
    "csdg": ("cz",),
    "csx": ("cx",),
    "cp": ("crz", "rzz"),
    "crx": ("cry", "crz"),
    "cry": ("crx", "crz"),
    "crz": ("cp", "crx", "cry", "rzz"),
    "rxx": ("ryy", "rzz"),
    "ryy": ("rxx", "rzz"),
    "rzz": ("rxx", "ryy", "rzx", "crz", "cp"),
    "rzx": ("rzz",),
    "swap": ("iswap", "cx", "dcx"),
    "iswap": ("swap",),
    "dcx": ("swap",),
    "ecr": ("cx",),
    "ccx": ("ccz", "rccx", "cswap"),
    "ccz": ("ccx",),
    "rccx": ("ccx",),
    "cswap": ("ccx",),
}


@functools.cache
def _names() -> dict[Any, str]:
    return {gate.base_class: name for name, gate in STANDARD_GATES.items()}


def standard_name(operation: Operation) -> str | None:
    """Return the name of one of Qiskit's standard gates, whatever its controls' state. Go by the class."""
    return _names().get(getattr(operation, "base_class", None))


def standard_gate(name: str) -> Gate:
    return STANDARD_CLASSES[name]()


def as_kin(gate: Gate, name: str) -> Gate:
    """Return the standard gate `name` with the same angles and, if it has controls, their state."""
    kind = STANDARD_CLASSES[name]
    if has_open_control(gate) and issubclass(kind, ControlledGate):
        kin = kind(*gate.params)
        return with_control_state(kin, cast(ControlledGate, gate).ctrl_state % 2**kin.num_ctrl_qubits)
    return kind(*gate.params)


def num_angles(operation: Any) -> int:
    """Count the parameters that `with_angles` can change."""
    kind = getattr(operation, "base_class", None)
    if kind is ControlledGate:
        return num_angles(operation.base_gate)
    return len(operation.params) if kind in (MCPhaseGate, PauliEvolutionGate) or kind in _names() else 0


def with_angles(gate: Any, angles: list[Any]) -> Gate:
    if gate.base_class is PauliEvolutionGate:
        return PauliEvolutionGate(gate.operator, angles[0], synthesis=gate.synthesis)
    if gate.base_class is MCPhaseGate:
        return MCPhaseGate(angles[0], gate.num_ctrl_qubits, ctrl_state=gate.ctrl_state)
    if gate.base_class is ControlledGate:
        base = with_angles(gate.base_gate, angles)
        return base.control(gate.num_ctrl_qubits, ctrl_state=gate.ctrl_state, annotated=False)
    changed = gate.base_class(*angles, label=gate.label)
    return with_control_state(changed, gate.ctrl_state) if has_open_control(gate) else changed


def with_control_state(gate: ControlledGate, state: int) -> ControlledGate:
    if gate.base_class is MCXGate:
        return MCXGate(gate.num_ctrl_qubits, ctrl_state=state)
    if standard_name(gate):
        kind: type[Any] = gate.base_class
        return kind(*gate.params, label=gate.label, ctrl_state=state)
    changed = gate.to_mutable()
    changed.ctrl_state = state
    return changed


def has_open_control(gate: Gate) -> bool:
    return isinstance(gate, ControlledGate) and gate.ctrl_state != 2**gate.num_ctrl_qubits - 1

"""The gates that a program may use without defining them, and the modifiers."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

from qiskit import QuantumCircuit
from qiskit.circuit import ControlModifier, Gate, InverseModifier
from qiskit.circuit.annotated_operation import Modifier
from qiskit.circuit.library import C3XGate, U2Gate, U3Gate, UGate, XXPlusYYGate

from pytest_qomino._circuits.gates import STANDARD
from pytest_qomino._circuits.made_gates import annotated, defined


class GateKind(NamedTuple):
    """A gate that a program can call.

    Attributes:
        make: Takes the angles.
        optional: How many angles at the end may be left out.
        extra_phase: Takes the angles too. It is the phase that the specification's gate has over Qiskit's.
    """

    make: Callable[..., Any]
    num_angles: int
    num_qubits: int
    optional: int = 0
    extra_phase: Callable[..., Any] | None = None


def modified(gate: Any, modifier: Modifier) -> Any:
    """Return `gate` under a modifier. Qiskit's own methods go by names, so they get standard gates alone."""
    is_standard = (
        gate.name in STANDARD and getattr(gate, "base_class", None) is STANDARD[gate.name].base_class
    )
    if is_standard and isinstance(modifier, InverseModifier):
        return gate.inverse()
    if is_standard and isinstance(modifier, ControlModifier) and gate.name in ("x", "cx", "ccx"):
        return gate.control(modifier.num_ctrl_qubits, ctrl_state=modifier.ctrl_state, annotated=False)
    return annotated(gate, modifier)


def with_phase(gate: Gate, phase: Any) -> Gate:
    """Return `gate` times exp(i `phase`), which is an expression in its angles."""
    body = QuantumCircuit(gate.num_qubits, global_phase=phase)
    body.append(gate, body.qubits, copy=False)
    return defined(gate.name, gate.params, body)


def _standard(names: str) -> dict[str, GateKind]:
    """Each word is a name of Qiskit's, or "name=Qiskit's name"."""
    gates = {word.partition("=")[0]: STANDARD[word.rpartition("=")[2]] for word in names.split()}
    return {
        name: GateKind(gate.base_class, len(gate.params), gate.num_qubits) for name, gate in gates.items()
    }


def _built(
    name: str, num_angles: int, num_qubits: int, build: Callable[..., Any], optional: int = 0
) -> dict[str, GateKind]:
    def make(*angles: Any) -> Gate:
        body = QuantumCircuit(num_qubits)
        build(body, *angles)
        return defined(name, angles, body)

    return {name: GateKind(make, num_angles, num_qubits, optional)}


def _phase_on(bits: str) -> Callable[..., None]:
    def build(body: QuantumCircuit, angle: Any) -> None:
        zeros = [qubit for qubit, bit in enumerate(bits) if bit == "0"]
        body.x(zeros)
        body.cp(angle, 0, 1)
        body.x(zeros)

    return build


def _pswap(body: QuantumCircuit, angle: Any) -> None:
    body.cx(0, 1)
    body.p(angle, 1)
    body.cx(1, 0)
    body.cx(0, 1)


def _gpi(body: QuantumCircuit, axis: Any) -> None:
    body.u(math.pi, axis, math.pi - axis, 0)


def _ms(body: QuantumCircuit, first: Any, second: Any, angle: Any = math.pi / 2) -> None:
    body.rz(-first, 0)
    body.rz(-second, 1)
    body.rxx(angle, 0, 1)
    body.rz(first, 0)
    body.rz(second, 1)


def _rxxyyzz(body: QuantumCircuit, xx: Any, yy: Any, zz: Any) -> None:
    body.rxx(xx, 0, 1)
    body.ryy(yy, 0, 1)
    body.rzz(zz, 0, 1)


_SHARED = "x y z h s t rx ry rz cy cz swap cswap"
BUILT_IN = {"U": GateKind(UGate, 3, 1, extra_phase=lambda theta, phi, lam: theta / 2)}
# Cirq writes sxdg as if stdgates.inc had it, so a program may use it, or define it.
BESIDE_STDGATES = _standard("sxdg")
STDGATES = {
    **_standard(f"{_SHARED} p sdg tdg sx cx cp crx cry crz ch ccx cu id u1 CX=cx phase=p cphase=cp"),
    "u2": GateKind(U2Gate, 2, 1, extra_phase=lambda phi, lam: -(phi + lam) / 2),
    "u3": GateKind(U3Gate, 3, 1, extra_phase=lambda theta, phi, lam: -(phi + lam) / 2),
}
# Version 2 comes here only with Cirq's or Quantinuum's extensions. It may define the later gates itself.
QELIB1 = _standard("x y z h s sdg t tdg rx ry rz cx cy cz ch ccx crz id u1 u2 u3 cu1 cu3")
BESIDE_QELIB1 = _standard(
    "CX=cx u p sx sxdg swap cswap crx cry cp csx cs csdg cu rxx rzz rccx rc3x=rcccx"
) | {"c3x": GateKind(C3XGate, 0, 4)}
HQSLIB1 = (
    QELIB1
    | _standard("Rz=rz U1q=r RZZ=rzz")
    | _built("ZZ", 0, 2, lambda body: body.rzz(math.pi / 2, 0, 1))
    | _built("Rxxyyzz", 3, 2, _rxxyyzz)
)
BRAKET = (
    _standard(f"{_SHARED} i=id si=sdg ti=tdg v=sx vi=sxdg phaseshift=p cnot=cx ccnot=ccx cv=csx iswap prx=r")
    | _standard("cphaseshift=cp xx=rxx yy=ryy zz=rzz ecr")
    | _built("xy", 1, 2, lambda body, angle: body.append(XXPlusYYGate(-angle), [0, 1]))
    | _built("pswap", 1, 2, _pswap)
    | _built("cphaseshift00", 1, 2, _phase_on("00"))
    | _built("cphaseshift01", 1, 2, _phase_on("01"))
    | _built("cphaseshift10", 1, 2, _phase_on("10"))
    | _built("gpi", 1, 1, _gpi)
    | _built("gpi2", 1, 1, lambda body, axis: body.r(math.pi / 2, axis, 0))
    | _built("ms", 3, 2, _ms, optional=1)
)

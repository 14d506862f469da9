"""Which value binds which parameter, and at which scale an unbound one is tried."""

import math

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit import Gate, Parameter, ParameterVector
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate
from qiskit.quantum_info import SparsePauliOp, Statevector

from pytest_qomino import Equivalent, UsageError, check
from tests.twins.circuits import build

T, U = Parameter("t"), Parameter("u")
HEADER = 'include "stdgates.inc"; input float t; qubit[2] q;'
VALUES = list(np.linspace(0.1, 2, 12))


def turning(parameters):
    return build(1, *[("rx" if place % 2 else "ry", one, 0) for place, one in enumerate(parameters)])


def test_a_list_binds_an_exported_vector_by_index():
    circuit = turning(ParameterVector("θ", 12))
    assert check(qasm3.dumps(circuit), Statevector(turning(VALUES)), parameters=VALUES)


def test_a_list_is_refused_where_the_source_suggests_two_orders():
    text = 'include "stdgates.inc"; input float theta; input float phi; qubit q; ry(theta) q; rz(phi) q;'
    with pytest.raises(UsageError, match=r"'theta' \(as declared\) or of 'phi' \(by name\)"):
        check(text, "1", parameters=[math.pi, 0])
    assert check(text, "1", parameters={"theta": math.pi, "phi": 0})
    loaded = turning([Parameter(f"_x_{index}_") for index in range(12)])
    with pytest.raises(UsageError, match=r"'x\[10\]' \(as in circuit.parameters\)"):
        check(loaded, "1", parameters=VALUES)
    assert check(loaded, Statevector(turning(VALUES)), parameters={"x": VALUES})


def test_a_list_for_numbered_symbols_is_refused():
    cirq, sympy = pytest.importorskip("cirq"), pytest.importorskip("sympy")
    circuit = cirq.Circuit(cirq.rx(sympy.Symbol(name))(cirq.LineQubit(0)) for name in ("t2", "t10"))
    with pytest.raises(UsageError, match=r"'t10' \(by name\) or of 't2' \(by number\)"):
        check(circuit, "0", parameters=[0, 0])


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({0.1, 0.2}, "does not fit"),
        ({"x": [0, 0], "x[0]": 1}, "two values"),
        ([1j, 0], "finite and real"),
        ([complex("nan"), 0], "finite number"),
    ],
)
def test_unfit_values_are_refused(parameters, message):
    with pytest.raises(UsageError, match=message):
        check(turning(ParameterVector("x", 2)), "0", parameters=parameters)


class Load(Gate):
    def __init__(self, amplitudes):
        super().__init__("load", 1, list(amplitudes))

    def validate_parameter(self, parameter):
        return parameter

    def _define(self):
        self.definition = QuantumCircuit(1)
        self.definition.prepare_state([complex(one) for one in self.params])


def test_a_gate_may_take_complex_values():
    circuit = build(1, ("append", Load(ParameterVector("v", 2)), [0]))
    assert check(circuit, [0.6, 0.8j], parameters=np.array([0.6, 0.8j]))
    assert not check(circuit, [0.6, 0.8j], parameters={"v": [0.6, -0.8j]})
    assert check(build(1, ("rx", T, 0)), "1", parameters=[math.pi + 0j])


def in_a_branch(sign):
    circuit = build(2, ("measure", 1, 0), clbits=1)
    with circuit.if_test((0, 1)):
        circuit.rz(sign * 1e-7 * T, 0)
    return circuit


SIGNED = {
    "slow": lambda sign: build(1, ("rz", sign * 1e-9 * T, 0)),
    "fast, in whole turns at round values": lambda sign: build(1, ("rz", sign * 2e9 * math.pi * T, 0)),
    "slow beside fast": lambda sign: build(1, ("rx", T, 0), ("rz", sign * 1e-7 * T, 0)),
    "product": lambda sign: build(1, ("rz", sign * 1e-12 * T * U, 0)),
    "quotient": lambda sign: build(1, ("rz", sign * 1e-8 * T / U, 0)),
    "square": lambda sign: build(1, ("rz", sign * 1e-14 * T * T, 0)),
    "sine": lambda sign: build(1, ("rz", sign * (1e-7 * T).sin(), 0)),
    "in a gate": lambda sign: build(1, ("append", build(1, ("rz", sign * 1e-7 * T, 0)).to_gate(), [0])),
    "OpenQASM": lambda sign: f"{HEADER} gate g(a) b {{ rz({sign} * 1e-7 * a) b; }} ctrl @ g(t) q[0], q[1];",
    "power": lambda sign: f"{HEADER} pow({sign * 20000}) @ rz(pi * t) q[0];",
    "in a branch": in_a_branch,
    "evolution": lambda sign: build(
        1, ("append", PauliEvolutionGate(SparsePauliOp("Z", sign * 1e-7), T), [0])
    ),
    "matrix": lambda sign: build(1, ("append", HamiltonianGate(sign * np.diag([1e-7, 0]), T), [0])),
}


@pytest.mark.parametrize("signed", SIGNED.values(), ids=SIGNED)
def test_a_wrong_sign_shows_at_any_scale(signed):
    assert check(signed(-1), Equivalent(signed(1))).outcome == "bug"
    assert check(signed(1), Equivalent(signed(1))).outcome == "pass"


def test_scales_too_far_apart_give_no_pass():
    circuit = build(1, ("rx", T, 0), ("rz", 1e-14 * T, 0))
    with pytest.raises(UsageError, match="floats cannot show both"):
        check(circuit, Equivalent(build(1, ("rx", T, 0))))


def test_a_parameter_that_may_have_been_renamed_is_refused():
    with pytest.raises(UsageError, match=r"\['t_0'\], and the reference \['t'\]"):
        check(turning([Parameter("t_0"), U]), Equivalent(turning([T, U])))

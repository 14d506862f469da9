"""Phases, angles, integers and durations mean what the specification says, but for exports."""

import math

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3
from qiskit.circuit.classical import expr
from qiskit.circuit.library import CRYGate, CXGate, RYGate, U2Gate, U3Gate, UGate, XGate
from qiskit.quantum_info import Operator

from pytest_qomino import Unitary, UsageError, check
from pytest_qomino._circuits.private import is_from_transpiler
from pytest_qomino._circuits.sources import as_circuit

HEAD = 'OPENQASM 3.0; include "stdgates.inc"; qubit q;\n'
PAIR = 'OPENQASM 3.0; include "stdgates.inc"; qubit[2] q;\n'
MEASURED = "qubit[8] r; x r[{0, 2, 5, 6, 7}]; bit[8] c = measure r;"  # c is 229.


def is_exactly(text, matrix, **settings):
    return check(text, Unitary(matrix), global_phase="check", **settings).passed


def specified_u(theta, phi, lam):
    turn = np.exp(1j * theta)
    rows = [
        [1 + turn, -1j * np.exp(1j * lam) * (1 - turn)],
        [1j * np.exp(1j * phi) * (1 - turn), np.exp(1j * (phi + lam)) * (1 + turn)],
    ]
    return np.array(rows) / 2


def controlled(matrix):
    return np.kron(np.eye(2), np.diag([1, 0])) + np.kron(matrix, np.diag([0, 1]))


U = specified_u(0.3, 0.5, 0.7)


@pytest.mark.parametrize(
    ("text", "matrix"),
    [
        (HEAD + "U(0.3, 0.5, 0.7) q;", U),
        (HEAD + "inv @ U(0.3, 0.5, 0.7) q;", U.conj().T),
        (HEAD + "pow(2) @ U(0.3, 0.5, 0.7) q;", U @ U),
        (HEAD + "for int i in [1:2] U(0.3, 0.5, 0.7) q;", U @ U),
        (PAIR + "U(0.3, 0.5, 0.7) q;", np.kron(U, U)),
        (HEAD + "u3(0.3, 0.5, 0.7) q;", np.exp(-0.75j) * U),
        (HEAD + "u2(0.5, 0.7) q;", np.exp(-0.6j - 0.25j * math.pi) * specified_u(math.pi / 2, 0.5, 0.7)),
        (PAIR + "gphase(0); ctrl @ U(0.3, 0.5, 0.7) q[0], q[1];", controlled(U)),
        (PAIR + "ctrl @ U(0, 0, 0.7) q[0], q[1];", controlled(specified_u(0, 0, 0.7))),
        (PAIR + "gate g a { U(pi, 0, pi) a; gphase(-pi / 2); } ctrl @ g q[0], q[1];", CXGate()),
        (HEAD + "gate g a { U(pi, 0, pi) a; gphase(-pi / 2); } pow(0.5) @ g q; sx q;", XGate()),
    ],
)
def test_u_has_the_specifications_phase(text, matrix):
    assert is_exactly(text, matrix)


def test_the_phase_follows_an_input():
    text = PAIR + "input float t; gphase(0); U(t, 0.5, 0.7) q[1]; ctrl @ U(t, 0.5, 0.7) q[0], q[1];"
    assert is_exactly(text, controlled(U) @ np.kron(U, np.eye(2)), parameters={"t": 0.3})


@pytest.mark.parametrize("includes", [("stdgates.inc",), ()])
def test_qiskits_export_keeps_qiskits_phase(includes):
    circuit = QuantumCircuit(2)
    circuit.u(0.3, 0.5, 0.7, 0)
    circuit.cx(0, 1)
    circuit.r(0.2, 0.4, 1)
    circuit.append(U3Gate(1, 2, 3), [0])
    circuit.append(U2Gate(1, 2), [1])
    text = qasm3.dumps(circuit, includes=includes)
    assert is_exactly(text, circuit)
    assert is_exactly("// Saved; by hand\r\n" + text.replace("\n", " // so\r\n"), circuit)


def test_brakets_export_keeps_brakets_phase():
    text = "OPENQASM 3.0;\nqubit[2] q;\ni q[0];\ngphase(0);\nctrl @ U(0.3, 0.5, 0.7) q[0], q[1];"
    assert is_exactly(text, controlled(Operator(UGate(0.3, 0.5, 0.7)).data))


@pytest.mark.parametrize(
    "body",
    [
        "ctrl @ U(pi, 0, pi) q[0], q[1];",
        "negctrl @ u3(1, 2, 3) q[0], q[1];",
        "gate f a { U(pi, 0, pi) a; } gate g a { inv @ f a; } g q[0]; ctrl @ g q[0], q[1];",
        "pow(0.5) @ U(pi, 0, pi) q[0];",
    ],
)
def test_a_modifier_that_shows_an_unstated_phase_is_refused(body):
    with pytest.raises(UsageError, match=r"line 2, can be read in two ways: .* another phase"):
        check(PAIR + body, "00")


@pytest.mark.parametrize(
    ("setup", "condition"),
    [
        ("", "1us == 1000ns && 0.1us + 0.2us == 300ns && 0.1 * 3ms == 300us && -1s < 0dt"),
        ("duration d = 1us / 3;", "3 * d == 1us && 7ms / 1ns == 7000000.0"),
        ("angle a = 3 * pi / 2;", "a + pi == pi / 2 && pi - a == a && pi + a < pi && 2 * a == pi"),
        ("angle[4] a = 7 * (pi / 8); angle[4] b = pi / 8;", "b - a == 5 * (pi / 4) && a / 2 == 3 * b"),
        ("angle[4] a = 9 * (pi / 8);", 'a << 2 == pi / 2 && rotr(a, 1) == 3 * pi / 2 && bit[4](a) == "1001"'),
        ("angle[4] a = pi / 4; a[3] = 1;", "a == 5 * pi / 4 && angle[8](a) == a && angle[3](a) == a"),
        ('const bit[4] a = "0110";', "angle[2](a[2:3]) == pi / 2 && angle[4](~a | a >> 1) == 11 * pi / 8"),
        ('const bit[4] a = "0110";', "int[2](a[1:2]) == -1 && angle[4](a ^ 2) == pi / 2"),
        ("uint[64] a = 2 ** 64 - 1;", "a % 10 == 5 && -7 % 3 == -1 && 7 / -2 == -3"),
        ("int[8] a = 127; uint b = 0; b -= 1;", "a + a == 254 && int[8](a + 1) == -128 && b > 0"),
        ("float[16] a = 0.1;", "a == 0.0999755859375"),
        (MEASURED, "uint(c) - 230 > 0 && int(c) - 230 < 0"),
        (MEASURED, "int(c) % 97 % 31 % 29 % 23 % 19 % 17 % 13 % 11 % 7 % 5 % 3 == 1"),
        (MEASURED, "-int(c) / 2 / 2 / 1 / 1 / 1 / 1 / 1 / 1 / 1 / 3 >> 1 >> 1 == -5"),
        (MEASURED, "rotl(rotl(rotl(rotl(rotl(rotl(rotl(rotl(c, 1), 1), 1), 1), 1), 1), 1), 1) == 229"),
        (MEASURED + "int k = int(c) - 229;", "k == 0 || 6 / uint(k) == 2"),
    ],
)
def test_a_condition_holds(setup, condition):
    assert check(f"{HEAD} {setup} if ({condition}) x q;", "1", qubits=[0]).passed


@pytest.mark.parametrize("value", [0, 1, -1, math.tau, 3 * math.pi, 20])
def test_an_input_angle_wraps(value):
    text = PAIR + "input angle a; cry(a) q[0], q[1]; angle b = a + 4; ry(b / 2) q[0];"
    circuit = QuantumCircuit(2)
    circuit.append(CRYGate(value % math.tau), [0, 1])
    circuit.append(RYGate((value + 4) % math.tau / 2), [0])
    assert is_exactly(text, circuit, parameters={"a": value})


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("angle a = pi; if (a < 2 * pi) x q;", "two ways: < between an angle and a number"),
        ("angle a = pi; rx(a * 2.5) q;", "two ways: an angle . a float"),
        ("angle[4] a = 3 * pi / 8; angle[2] b = a;", "two ways: .* round"),
        ("uint[4] a = 3; rx(angle[4](a)) q;", "two ways: .* radians or steps"),
        ('rx(angle[8]("0011")) q;', r"a bit\[4\] cannot become an angle\[8\]"),
        ("angle a = 1; int k = int(a);", "an angle cannot become the type int"),
        ("angle a = 1; rx(a / -2) q;", "an unsigned integer, not -2"),
        ("uint[2] a = uint[2](4.5);", "two ways: 4.5 does not fit"),
        ("uint a = 0; if (a - 1 < 0) x q;", "two ways: .* 64 bits"),
        ("uint a = 0; int b = 1; if (a - b < 0) x q;", "two ways: .* 64 bits"),
        ("uint a = 1; if (a / 2 - 1 < 0) x q;", "two ways: .* 64 bits"),
        ("uint a = 1; int b = -1; if (b < a) x q;", "two ways: .* large unsigned number"),
        ("uint[4] a = 4; if (a ** 2 == 0) x q;", "two ways: .* 4 bits"),
        ("int[32] a = 2 ** 30; if (a + a > 0) x q;", "two ways: .* 32 bits"),
        ("stretch s; if (s == 0ns) x q;", "lacks: == on a stretch"),
        ("delay[1ns - 2ns] q;", "negative duration -1ns"),
        ("input angle[4] a;", r"lacks: an angle\[4\] that depends on an input"),
        (MEASURED + "while (int(c)" + " % 97" * 12 + " == 1) x q;", "Put a part of it in a variable"),
    ],
)
def test_what_the_specification_leaves_open_is_refused(body, message):
    with pytest.raises(UsageError, match=message):
        check(HEAD + body, "0", qubits=[0])


def test_a_long_delay_keeps_its_length_and_a_joint_one_synchronises():
    circuit = as_circuit(PAIR + "delay[1000000dt] q[0]; delay[2 * 1500000.0ns] q;", "it")
    assert [(one.name, one.params) for one in circuit.data] == [
        ("delay", [1_000_000]),
        ("barrier", []),
        ("delay", [3e6]),
        ("delay", [3e6]),
    ]


def test_a_stretch_reaches_the_circuit():
    text = HEAD + "stretch s; x q; delay[2 * s - 16dt + 2us] q; measure q;"
    circuit = as_circuit(text, "it")
    assert list(expr.iter_identifiers(circuit[1].operation.params[0])) == list(circuit.iter_stretches())
    assert circuit.num_stretches == 1
    boxed = as_circuit(HEAD + "stretch s; box[1us] { x q; delay[s] q; }", "it")
    assert [one.name for one in boxed.data] == ["box"]
    assert check(boxed, "1").passed
    assert check(text, "1", backend="fake_manila").passed


def test_physical_qubits_are_marked_as_qiskit_marks_them():
    circuit = as_circuit('include "stdgates.inc"; x $3;', "it")
    assert circuit.num_qubits == 4
    assert not is_from_transpiler(circuit.layout)
    assert as_circuit(HEAD, "it").layout is None
    with pytest.raises(UsageError, match=r"names \$99999999 has .* the limit is"):
        check("reset $99999999;", "0")


@pytest.mark.parametrize("name", ["pauli_product_rotation", "pauli_product_measurement", "unitary", "store"])
@pytest.mark.parametrize(
    "template",
    [
        'OPENQASM 2.0; include "qelib1.inc"; gate NAME(t) a { ry(t) a; } qreg q[1]; NAME(0.3) q[0];',
        HEAD + "gate NAME(t) a { ry(t) a; } NAME(0.3) q;",
    ],
)
def test_a_gate_may_have_a_name_that_qiskit_knows(name, template):
    assert is_exactly(template.replace("NAME", name), RYGate(0.3))

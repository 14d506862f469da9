"""OpenQASM as tools and the specification write it does what they mean, or is refused with the feature."""

import math
import random
import sys

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm3
from qiskit.circuit.classical import expr, types
from qiskit.quantum_info import Operator

from pytest_qomino import Distribution, Unitary, UsageError, check
from pytest_qomino._circuits.origins import origins_of
from pytest_qomino._circuits.sources import as_circuit

HEAD = 'OPENQASM 3.0; include "stdgates.inc"; qubit[3] q;\n'
ONE = "bit m; x q[0]; m = measure q[0];"  # m is 1, but only the run tells.
TWO = "bit[2] c; x q[1]; c = measure q[0:1];"  # c is 2.

STATES = {
    "x q[0:1];": "011",
    "x q[-1];": "100",
    "x q[int(floor(3 / 2))]; rx(pi * int(2 ^ 3)) q[0];": "011",
    "x q[2:-2:0];": "101",
    "x q[{0, 2}]; cx q[2], q[0:1];": "110",
    "let r = q[2] ++ q[0:1]; x r[0];": "100",
    "const int n = 7 / 2 - 1; x q[n];": "100",
    "x q[-7 / 4];": "100",
    "for int i in [0:2:2] x q[i];": "101",
    "for int i in [0:2] { if (i == 1) continue; x q[i]; }": "101",
    "for int i in [0:999999999] { if (i == 2) break; x q[i]; }": "011",
    "for int i in [1:3] x q[0];": "001",
    "for _ in [0:2:5] { x q[0]; } for _loop_i_0 in {1, -2, 2} { rx(pi * _loop_i_0) q[1]; }": "011",
    "for float a in {pi / 4, 3 * pi / 4} rx(a) q[0];": "001",
    "int i = 0; while (i < 2) { x q[i]; i += 1; }": "011",
    "int i = 1; { int i = 2; x q[i]; } x q[i];": "110",
    "uint[3] a = 13; for int i in [0:2] if (a[i]) x q[i];": "101",
    "uint[3] a = 1; a[1:2] = 2; a = rotl(a, 1); x q[a - popcount(a)];": "010",
    "int[3] a = 7; x q[a];": "100",
    'bit[3] b = "011"; for int i in [0:2] if (b[i]) x q[i];': "011",
    "array[int[8], 2, 2] a = {{0, 1}, {2, 0}}; a[0, 1] = a[1][0]; x q[a[0, 1]]; x q[sizeof(a) - 2];": "101",
    "def f(mutable array[int, #dim=1] a) { a[0] = 2; } array[int, 1] b; f(b); x q[b[0]];": "100",
    "def f(int a) -> int { a += 1; return a; } int k = 0; x q[f(k)]; x q[k];": "011",
    "def f(int n, qubit[3] r) { if (n < 0) return; x r[n]; f(n - 2, r); } f(2, q);": "101",
    "switch (2) { case 0, 1 { x q[0]; } default { x q[1]; } }": "010",
    "def f(int n, qubit[2] r) { x r[n]; } f(1) q[1:2];": "100",
    "x q[0]; end; x q[1];": "001",
    "angle[3] a = 3 * pi; ry(a / 2) q[0];": "00+",
    "angle a = pi; ry((a + 2 * pi) / 2) q[0]; a += 2 * pi; ry(a / 2) q[1];": "0++",
    "uint a = 0; x q[int(a) - 1]; a -= 1; if (a > 0) x q[0];": "101",
    "ry(2 * arcsin(sqrt(0.5))) q[0]; rx(2 ** 2 * pi / 4) q[1];": "01+",
    "gate g(z, a) t { ry(z) t; rz(a) t; } g(pi / 2, pi) q[0];": "00-",
    "stretch s; duration d = 2 * 50ns; box[1us] { delay[d + s] q; x q[0]; } barrier;": "001",
    "@label one\nx q[0];\npragma other tool\n": "001",
    ONE + "if (m == 1) x q[1]; if (m != 1) x q[2];": "011",
    ONE + "if (!m) x q[1]; else x q[2];": "101",
    ONE + "int k = 0; if (m) k = -2; if (k < -1) x q[1]; if (k / 3 == 0) x q[2];": "111",
    ONE + "while (m) { x q[0]; x q[1]; m = measure q[0]; }": "010",
    ONE + "int k = 0; while (true) { k += 1; x q[1]; if (m && k == 3) break; }": "011",
    ONE + "for int i in [1:2] { x q[i]; if (m) break; }": "011",
    ONE + "for int i in [0:2] { if (m && i == 0) continue; x q[i]; if (m) break; }": "011",
    ONE + "int k = 0; for int i in [0:2] { if (m && i == 1) break; k += 1; } if (k == 1) x q[2];": "101",
    TWO + "if (c != 0) x q[2]; if (c == 6) x q[0];": "110",
    TWO + "if (int[2](c) == -2) x q[2]; if (uint[2](c) > 1) x q[0];": "111",
    TWO + "if (c[0] + c[1] == 1) x q[2];": "110",
    TWO + "let d = c[{1, 0}]; if (d == 1) x q[2];": "110",
    TWO + "switch (uint(c)) { case 1 { x q[0]; } case 2, 9 { x q[2]; } default { x q[1]; } }": "110",
    TWO + "for bit b in c { c = 0; if (b) x q[2]; }": "110",
    "def m(qubit a) -> bit { return measure a; } x q[0]; if (m(q[0]) ^ m(q[1])) x q[2];": "101",
}


@pytest.mark.parametrize(("body", "state"), STATES.items())
def test_a_program_ends_in_its_state(body, state):
    assert check(HEAD + body, state, qubits=[0, 1, 2]).passed


def test_a_variable_that_depends_on_a_measurement_runs_on_a_device():
    text = HEAD + ONE + "int k = 1; if (m) k -= 3; if (k < -1) x q[1];"
    assert check(text, "011", qubits=[0, 1, 2], backend="fake_manila", exact=False).passed


def test_an_empty_slice_is_refused():
    with pytest.raises(UsageError, match="give it the step -1"):
        check(HEAD + "x q[2:0];", "000")


def test_an_outcome_may_hold_unwritten_bits_beside_a_subroutines():
    body = "def f(qubit a) -> bit { return measure a; } bit[2] unused; x q[0]; bit c = f(q[0]);"
    assert check(HEAD + body, Distribution({"100": 1}))


def test_a_subroutines_bits_are_no_part_of_the_outcome():
    text = "def m(qubit a) -> bit { bit b = measure a; return b; } x q[1]; m(q[2]); bit[2] c; c[0] = m(q[1]);"
    for settings in ({}, {"backend": "fake_manila", "exact": False}):
        assert check(HEAD + text, Distribution({"01": 1}), **settings).passed
    assert check(HEAD + text, Distribution({2: 1})).outcome == "bug"


def _power(matrix, power):
    values, vectors = np.linalg.eig(matrix)
    return vectors @ np.diag(np.exp(1j * power * np.angle(values + 1e-14j))) @ np.linalg.inv(vectors)


@pytest.mark.parametrize(
    ("body", "matrix"),
    [
        ("gphase(0.5);", np.exp(0.5j) * np.eye(4)),
        ("ctrl @ gphase(0.5) q[1];", np.diag(np.exp([0, 0, 0.5j, 0.5j]))),
        ("inv @ negctrl @ pow(2) @ gphase(0.5) q[0];", np.diag(np.exp([-1j, 0, -1j, 0]))),
        ("pow(0.5) @ gphase(4);", np.exp(1j * (2 - math.pi)) * np.eye(4)),
        ("pow(0.5) @ z q[0];", np.diag([1, 1j, 1, 1j])),
        ("negctrl @ s q[0], q[1];", np.diag([1, 1, 1j, 1])),
        ("gate g a { gphase(1); z a; } ctrl @ g q[1], q[0];", np.diag([1, 1, np.exp(1j), -np.exp(1j)])),
        ("pow(-0.25) @ swap q[0], q[1];", _power(np.eye(4)[[0, 2, 1, 3]], -0.25)),
    ],
)
def test_modifiers_keep_the_phase(body, matrix):
    assert check(HEAD.replace("[3]", "[2]") + body, Unitary(matrix), global_phase="check").passed


def test_inputs_reach_into_gates_and_modifiers():
    text = """input float a; input angle unused; gate g(t) r { ry(2 * t) r; }
        x q[1]; inv @ ctrl @ pow(-1) @ inv @ g(-a) q[1], q[0];
        float b = sin(a) ** 2; pow(2) @ ry(b * pi / 2) q[2];"""
    assert check(HEAD + text, "+1+", parameters={"a": math.pi / 4, "unused": 1}).passed


def _expression(choose, depth):
    """Return an expression in `a` and `b` that Python reads alike, given C's division."""
    if not depth:
        return choose.choice(["a", "b", "a", "b", str(choose.randint(0, 5)), f"(-{choose.randint(1, 5)})"])
    left, right = _expression(choose, depth - 1), _expression(choose, choose.randrange(depth))
    symbol = choose.choice(["+", "-", "*", "&", "|", "^", "<<", ">>", "/", "%", "<", ">=", "==", "~"])
    if symbol in ("/", "%", "<<", ">>"):
        return f"(int({left}) {symbol} {choose.randint(1, 3)})"
    return f"(~int({left}))" if symbol == "~" else f"int({left} {symbol} {right})"


class _Integer(int):
    def __truediv__(self, other):
        return math.trunc(int(self) / other)

    def __mod__(self, other):
        return int(math.fmod(self, other))


@pytest.mark.parametrize("is_measured", [False, True])
def test_arithmetic_is_pythons_before_and_during_the_run(is_measured):
    choose = random.Random(0)
    for _ in range(12):
        a, b, formula = choose.randrange(-4, 4), choose.randrange(8), _expression(choose, 3)
        wanted = eval(formula, {"a": a, "b": b, "int": _Integer})
        start = f"int[3] a = {a}; int b = {b};"
        if is_measured:
            start = ONE + f"int[3] a; int b; if (m) {{ a = {a}; b = {b}; }}"
        text = f"{HEAD} {start} if ({formula} == {wanted}) x q[1]; if ({formula} > {wanted}) x q[2];"
        assert check(text, "01", qubits=[1, 2]).passed, text


def test_qiskits_export_of_expressions_comes_back():
    bits = ClassicalRegister(3, "c")
    circuit = QuantumCircuit(QuantumRegister(3, "q"), bits)
    circuit.h(range(3))
    circuit.measure(range(3), bits)
    count = circuit.add_var("count", expr.cast(bits, types.Uint(4)))
    circuit.store(count, expr.add(expr.shift_left(count, 2), 7))
    with circuit.if_test(expr.logic_or(expr.less(count, 8), expr.equal(expr.bit_not(bits), 2))):
        circuit.store(bits, expr.bit_xor(bits, 6))
    with circuit.switch(bits) as case, case(1, 3):
        circuit.store(bits[2], expr.index(count, 3))
    chances = {}
    for value in range(8):
        total = (value * 4 + 7) % 16
        value ^= 6 * (total < 8 or value == 5)
        value |= (total >> 3 << 2) * (value in (1, 3))
        chances[value] = chances.get(value, 0) + 1 / 8
    assert check(circuit, Distribution(chances)).passed
    assert check(qasm3.dumps(circuit), Distribution(chances)).passed


def _braket_matrices():
    """From the formulas in the documentation of Braket's SDK. Its first qubit is the leftmost."""
    a, b, angle = 0.3, 0.7, 1.1
    turn, cos, sin, half = np.exp(1j * a), math.cos(angle / 2), math.sin(angle / 2), 2**-0.5
    corners = np.exp(1j * np.array([-a - b, b - a, a - b, a + b]))
    return {
        "gpi(0.3) q[0]": np.kron([[0, 1 / turn], [turn, 0]], np.eye(2)),
        "gpi2(0.3) q[0]": np.kron([[1, -1j / turn], [-1j * turn, 1]], np.eye(2)) * half,
        "ms(0.3, 0.7, 1.1) q[0], q[1]": cos * np.eye(4) - 1j * sin * np.fliplr(np.diag(corners)),
        "xy(1.1) q[0], q[1]": [[1, 0, 0, 0], [0, cos, 1j * sin, 0], [0, 1j * sin, cos, 0], [0, 0, 0, 1]],
        "pswap(0.3) q[0], q[1]": np.diag([1, turn, turn, 1])[[0, 2, 1, 3]],
        "cphaseshift01(0.3) q[0], q[1]": np.diag([1, turn, 1, 1]),
        "ecr q[0], q[1]": half * np.array([[0, 0, 1, 1j], [0, 0, 1j, 1], [1, -1j, 0, 0], [-1j, 1, 0, 0]]),
        "#pragma braket unitary([[0,1im,0,0], [1.0,0,0,0], [0,0,1,0], [0,0,0,1]]) q[0], q[1]\ni q": [
            [0, 1j, 0, 0],
            [1, 0, 0, 0],
            [0, 0, 1, 0],
            [0, 0, 0, 1],
        ],
    }


@pytest.mark.parametrize(("call", "matrix"), _braket_matrices().items())
def test_brakets_gates_need_no_include(call, matrix):
    text = f"OPENQASM 3.0;\nqubit[2] q;\n{call};\n#pragma braket result state_vector"
    assert check(text, Unitary(Operator(np.array(matrix)).reverse_qargs()), global_phase="check").passed


def test_brakets_verbatim_box_on_physical_qubits():
    text = (
        "OPENQASM 3.0;\nbit[1] b;\n#pragma braket verbatim\nbox{\nx $2;\ncnot $2, $0;\n}\nb[0] = measure $0;"
    )
    assert check(text, "101").passed


def test_version_2_with_extensions_divides_as_version_2_does():
    text = """OPENQASM 2.0; include "hqslib1.inc"; qreg q[2]; creg a[2]; creg s[3];
        U1q(1/2*pi, 1/2*pi) q[0]; a = 3; s = a + a; if(s>5) x q[1]; if(a[0]==0) z q[0];"""
    assert check(text, "1+").passed


@pytest.mark.parametrize(
    ("body", "feature"),
    [
        ("extern f(int) -> int;\nx q[f(1)];", "line 3, .* lacks: the extern 'f'"),
        ('defcalgrammar "openpulse"; defcal rz(angle[20]:t) $0 { }', "lacks: pulses"),
        ("delay[durationof({x q[0];})] q;", "lacks: durationof"),
        ("input int n;", "lacks: the input 'n'"),
        ("input float a; if (a > 1) x q;", "lacks: .* depends on an input"),
        ("#pragma braket noise bit_flip(0.1) q[0]", "lacks: Braket's noise"),
        ("#pragma braket other", "lacks: the pragma"),
        (TWO + "x q[uint(c)];", "lacks: an index that is known only at run time"),
        (TWO + "rx(pi * uint(c)) q;", "lacks: a real number that is known only at run time"),
        (ONE + "float a = 0; if (m) a = 1; rx(a) q;", "lacks: a value of the float 'a'"),
        (ONE + "def f(bit b) -> int { if (b) return 1; return 0; } f(m);", "lacks: a return under"),
        (ONE + "def f(qubit a) -> bit { return measure a; } while (f(q[0])) h q[0];", "lacks: a call"),
        (ONE + "def f(qubit a) -> bit { return measure a; } if (m && f(q[0])) h q;", "lacks: a call"),
        (ONE + "if (m) end;", "lacks: an end"),
        ("rx(1/2) q;", r"two ways: .* Write 1\.0/2"),
        (TWO + "if (int[2](c) == 2) x q;", r"two ways: .* Write uint\[2\]"),
        (TWO + "if (c + 2 == 0) x q;", r"two ways: .* cast the result to uint\[2\]"),
        ("float a = pi * (1 / 2);", "two ways"),
        ("for float a in {1 / 4} rx(a) q;", "two ways"),
        ("x q[int(ceiling(3 / 2))];", "two ways"),
        ("int k = 1; rx(pi / (2 ^ k)) q;", r"two ways: .* Write \*\* for a power"),
        (TWO + "if (int[2](c) >= 2) x q;", "two ways"),
        ("def f(float a) { } f(3 / 5);", "two ways"),
        ("uint[2] a = 3; x q[(a + 1) / 4];", "two ways"),
    ],
)
def test_a_valid_program_is_told_what_we_lack(body, feature):
    with pytest.raises(UsageError, match=feature) as caught:
        check(HEAD + body, "000")
    assert "Mend" not in str(caught.value)


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("cx q[0], q[0];", "line 2: duplicate"),
        ("cx q[0];", "takes 2 qubits, not 1"),
        ("rx q[0];", "takes 1 angles, not 0"),
        ("cx q[0:1], q;", r"sizes \[2, 3\]"),
        ("bit[2] c = measure q;", "3 qubits are measured into 2 bits"),
        ("const int n = 1; n = 2;", "read-only"),
        ("int q;", "already defined"),
        ("int n = 1; def f() -> int { return n; } f();", "'n' is not defined here"),
        ("gate g a { g a; } g q;", "'g' is not defined"),
        ("rx(1.0 / 0) q;", "line 2: .*division by zero"),
        ("def f() { f(); } f();", "too deeply"),
        ("for int i in [0:9999999] rx(i) q;", "over 1,000,000"),
        ("x q[2 ** 2 ** 99];", "over 65,536 bits"),
        ("qubit[10 ** 9] r;", "under a million"),
    ],
)
def test_a_fault_or_a_limit_is_named(body, message):
    with pytest.raises(UsageError, match=message):
        check(HEAD + body, "000")


def test_each_instruction_knows_its_line(tmp_path):
    lines = [
        "def f(qubit a) { bit b = measure a; }",
        "gate g a {",
        "h a; }",
        "bit m = measure q[0];",
        "if (m)",
    ]
    lines += ["f(q[1]);", "else", "x q[0:1];", "g q[2];"]
    (path := tmp_path / "a.qasm").write_text(HEAD + "\n".join(lines))
    circuit = as_circuit(path, "it")
    places = [
        [one.marks[0].place for one in origins_of(c)] for c in (circuit, circuit[-1].operation.definition)
    ]
    assert places == [[f"{path}:{line}" for line in some] for some in ([5, 6, 2, 2, 9, 9, 10], [4])]


def test_a_missing_parser_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "pytest_qomino._circuits.qasm3.reader", raising=False)
    monkeypatch.setitem(sys.modules, "openqasm3", None)
    with pytest.raises(UsageError, match=r"pip install 'openqasm3\[parser\]'"):
        check(HEAD, "000")

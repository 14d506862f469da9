"""OpenQASM as people save it loads as the clean program does, or is refused with the cause."""

import pytest
from qiskit import QuantumCircuit, qasm2, qasm3
from qiskit.circuit.library import get_standard_gate_name_mapping

from pytest_qomino import Distribution, Unitary, UsageError, check
from pytest_qomino._circuits import qasm

HEADERS = {2: 'OPENQASM 2.0;\ninclude "qelib1.inc";\n', 3: 'OPENQASM 3.0;\ninclude "stdgates.inc";\n'}
REGISTERS = {2: "qreg q[3];\n", 3: "qubit[3] q;\n"}
STATE = {"001": 2**-0.5, "111": 2**-0.5}  # It changes with the bit order, and with any gate left out.
BODY = "x q[0];\nh q[1];\ncx q[1], q[2];\n"

each_version = pytest.mark.parametrize("version", [2, 3])

HABITS = {
    "clean": lambda text: text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR after comments": lambda text: text.replace("\n", " // so far\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "title": lambda text: "// État de Bell, π/2, in OPENQASM 9;\n\n" + text,
    "block comments": lambda text: text.replace("h q", "/* z q[0];\n // ∑ */ h /**/ q"),
    "commented code": lambda text: text + '// include "gone.inc"; gate x a { } /* \n// x q[2]; "',
    "one line": lambda text: text.replace("\n", " "),
    "tabs and empty lines": lambda text: "\n\n" + text.replace(" ", "\t").replace("\n", "  \n\n"),
    "pasted from a web page": lambda text: text.replace(" ", "\N{NO-BREAK SPACE}"),
    "no version line": lambda text: text.partition("\n")[2],
}


def program(version, body=BODY, before=""):
    return HEADERS[version] + before + REGISTERS[version] + body


def saved(path, text, encoding="utf-8"):
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(text.encode(encoding))
    return path


@each_version
@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_changes_nothing_in_text_or_file(version, habit, tmp_path):
    text = HABITS[habit](program(version))
    assert check(text, STATE).passed
    assert check(saved(tmp_path / "a.qasm", text), STATE).passed


@pytest.mark.parametrize("name", ["BELL.QASM", "bell.qasm3", "état de Bell.Qasm"])
def test_a_file_name_serves_as_circuit_state_and_unitary(name, tmp_path):
    path = str(saved(tmp_path / name, program(2)))
    assert check(path, STATE).passed
    assert check(QuantumCircuit(3), STATE, initial=path).passed
    assert check(program(3), path).passed
    assert check(program(3), Unitary(path)).passed
    assert check(program(3, BODY + "z q[1];"), path).outcome == "bug"


@pytest.mark.parametrize(
    "name",
    ["u", "p", "sx", "sxdg", "swap", "cswap", "crx", "cry", "cp", "csx", "cu", "rxx", "rzz", "rccx", "id"],
)
def test_a_legacy_gate_needs_no_definition(name):
    kind = get_standard_gate_name_mapping()[name]
    gate = kind.base_class(*[0.3, 0.5, 0.7, 1.1][: len(kind.params)])
    qubits = ",".join(f"q[{qubit}]" for qubit in range(gate.num_qubits))
    text = f"{HEADERS[2]}qreg q[{gate.num_qubits}];{name}({str(gate.params)[1:-1]}) {qubits};"
    assert check(text, Unitary(gate)).passed


def test_version_3_may_use_sxdg_as_cirq_does():
    assert check(program(3, "sxdg q[0];"), "00r").passed
    assert check(program(3, "sxdg q[0];", before="gate sxdg a { x a; }"), "001").passed


@pytest.mark.parametrize("dumps", [qasm2.dumps, qasm3.dumps])
def test_qiskits_own_exports_come_back(dumps):
    circuit = QuantumCircuit(4)
    circuit.rzx(0.4, 0, 1)
    circuit.ecr(2, 1)
    circuit.swap(0, 3)
    circuit.mcx([0, 1, 2], 3)
    assert check(dumps(circuit), Unitary(circuit)).passed


@pytest.mark.parametrize(
    "text",
    [
        program(2, "x q[0]; swap q[0], q[1];", before="gate swap a, b { cx a, b; }\n"),
        program(2, "sx q[0]; sx q[1];", before="gate /* ours */ sx a { x a; }\n"),
        "OPENQASM 2.0; gate h a { U(pi, 0, pi) a; } qreg q[3]; h q[0]; h q[1];",
        "OPENQASM 3.0; gate h a { U(pi, 0, pi) a; } qubit[3] q; h q[0]; h q[1];",
    ],
)
def test_an_own_gate_with_a_standard_name_does_what_the_file_says(text):
    assert check(text, "011").passed


def test_registers_may_have_the_names_of_legacy_gates():
    assert check(HEADERS[2] + "qreg p[1]; qreg u[1]; creg cp[2]; x p[0];", "01").passed


@each_version
def test_includes_are_read_beside_the_file_that_names_them(version, tmp_path):
    saved(tmp_path / "lib" / "outer.inc", '\ufeff// Portes à nous\r\ninclude "inner.inc";\r\n')
    saved(tmp_path / "lib" / "inner.inc", "/* Not the usual one. */\ngate rzz a, b { x a; x b; } // End")
    text = program(version, "rzz q[0], q[1];", before='include "lib/outer.inc";\n')
    assert check(saved(tmp_path / "a.qasm", text), "011").passed


def test_text_includes_from_the_working_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(saved(tmp_path / "own.inc", "gate flip a { x a; }").parent)
    assert check(program(2, "flip q[2];", before='include "own.inc";'), "100").passed


@pytest.mark.parametrize(
    "text",
    [
        program(2, "creg c[1]; h q[0]; measure q[0] -> c[0]; if (c == 1) x q[0]; x q[1];"),
        program(3, "bit[1] c; h q[0]; c[0] = measure q[0]; if (c[0]) { x q[0]; } x q[1];"),
    ],
)
def test_conditions_are_followed(text):
    assert check(text, "010").passed


def test_measurements_keep_their_wiring():
    text = program(2, "creg c[2]; x q[2]; measure q[2] -> c[0]; measure q[0] -> c[1];")
    assert check(text, Distribution({"01": 1})).passed


def test_an_input_takes_its_value_from_parameters():
    text = program(3, "ry(theta) q[0];", before="input float theta;\n")
    assert check(text, "00+", parameters={"theta": 1.5707963}).passed


@each_version
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("x q[0]\nh q[1];", "line 8"),
        ("hadamard q[0];", "line 7: .*'hadamard' is not defined.*Define it"),
        ("rx(\N{MINUS SIGN}1) q[0];", "line 7"),
        ("/* x q[0];", "line 7"),
        ("x q[3];", "out.of.range"),
        ("x q[99999999999999999999999];", "under a million"),
        ('include "other.inc";', r"other\.inc.*No such file.*includes it"),
    ],
)
def test_a_fault_is_named_with_its_file_and_line(version, body, message, tmp_path, capfd):
    saved(tmp_path / "own.inc", "gate one a {\n}\ngate two a {\n}\n")
    text = program(version, body, before='/* Two\nlines */\ninclude "own.inc";\n')
    with pytest.raises(UsageError, match=message) as caught:
        check(saved(tmp_path / "faulty.qasm", text), "000")
    assert "faulty.qasm" in str(caught.value)
    assert capfd.readouterr().err == ""


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("// Nothing yet;\n", "holds no program"),
        ("OPENQASM 4.0;", "Only versions 2 and 3"),
        (HEADERS[2], "the circuit has 0"),
        ("qreg q[1]; h q[0];", 'start with: OPENQASM 2.0; include "qelib1.inc";'),
        ("qubit[2] q; cx q[0], q[1];", 'start with: OPENQASM 3.0; include "stdgates.inc";'),
        ('OPENQASM 3.0; include "qelib1.inc";', "Include stdgates.inc instead"),
        (program(2, before="gate h a { x a; }"), "'h' is already defined"),
        (program(2, "magic q[0];", before="opaque magic a;"), "'magic' has neither a definition"),
        (HEADERS[2] + "qreg q[4000000000];", "under a million"),
        ("missing.qasm", "Cannot read the OpenQASM file 'missing.qasm'"),
    ],
)
def test_what_cannot_be_read_is_refused_with_the_cause(text, message):
    with pytest.raises(UsageError, match=message):
        check(text, "000")


@pytest.mark.parametrize("encoding", ["utf-16", "utf-16-le", "cp1252"])
def test_another_encoding_is_refused(encoding, tmp_path):
    with pytest.raises(UsageError, match="Save it as UTF-8"):
        check(saved(tmp_path / "a.qasm", "// État\n" + program(2), encoding), STATE)


def test_a_circle_of_includes_is_refused(tmp_path):
    saved(tmp_path / "a.inc", 'include "b.inc";')
    saved(tmp_path / "b.inc", 'include "./a.inc";')
    with pytest.raises(UsageError, match=r"a\.inc includes itself"):
        check(saved(tmp_path / "a.qasm", program(2, before='include "a.inc";')), STATE)


def test_the_limit_of_size_counts_includes(tmp_path, monkeypatch):
    monkeypatch.setattr(qasm, "MAX_QASM_BYTES", 500)
    saved(tmp_path / "a.inc", "x q[0];" * 40)
    with pytest.raises(UsageError, match=r"With its includes, .* limit of 500"):
        check(saved(tmp_path / "a.qasm", program(2, 'include "a.inc";' * 2)), "000")
    with pytest.raises(UsageError, match="limit of 500"):
        check(saved(tmp_path / "b.qasm", program(2, "x q[0];" * 80)), "000")

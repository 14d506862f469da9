"""`--qomino-locate`, in the message, the summary and the report."""

import json

import pytest

SOURCE = """\
from math import pi
from qiskit import QuantumCircuit

def qft(n):
    circuit = QuantumCircuit(n, name="qft")
    for target in reversed(range(n)):
        circuit.h(target)
        for control in range(target):
            circuit.cp(pi / 2 ** (target - control + 1), control, target)  # <b id=made>
    for qubit in range(n // 2):
        circuit.swap(qubit, n - 1 - qubit)
    return circuit
"""


@pytest.fixture
def fourier(project):
    (project.path / "fourier.py").write_text(SOURCE)
    project.write("""
        import numpy as np
        from fourier import qft
        from pytest_qomino import Unitary

        @pytest.mark.parametrize("n", [1, 2, 3])
        def test_qft(n):
            circuit = QuantumCircuit(n)
            circuit.append(qft(n), range(n))
            qomino_assert(circuit, Unitary(np.fft.ifft(np.eye(2**n), norm="ortho")))

        @pytest.mark.xfail
        def test_known():
            bug()
    """)
    return project


def test_without_the_flag_nothing_is_patched_and_the_message_names_it(fourier):
    fourier.write("def test_plain(): assert not hasattr(QuantumCircuit.h, '__wrapped__')", "test_plain.py")
    result = fourier.run()
    result.assert_outcomes(passed=2, failed=2, xfailed=1)
    assert (
        "Repair: in qft, instruction 1: cp(π/4) on qubits 0, 1. With the angle π/2 the check passes."
        in result.output
    )
    assert "run pytest with --qomino-locate" in result.output
    assert "suspect lines" not in result.output


def test_one_line_that_explains_all_failures_is_said_once(fourier):
    result = fourier.run("--qomino-locate")
    result.stdout.fnmatch_lines([
        "E * Repair: fourier.py:9: in qft, *. With the angle doubled in all 3 gates of this line the check*",
        "E * Replay: *--qomino-locate*",
        "*= qomino: suspect lines =*",
        "fourier.py:9: a change here repairs 2 of 2 failed checks",
        "    circuit.cp(pi / 2 ** (target - control + 1), control, target)*",
    ])  # fmt: skip
    assert result.output.count("fourier.py:9: a change here repairs") == 1


@pytest.mark.parametrize(
    ("flags", "whose"), [(["--qomino-locate"], "gates of this line"), ([], "cp gates")], ids=["flag", "none"]
)
def test_against_a_reference_one_change_to_the_line_is_the_repair(project, flags, whose):
    wrong = SOURCE.replace("pi / 2 ** (target - control + 1)", "-pi / 2 ** (target - control)")
    (project.path / "fourier.py").write_text(wrong)
    project.write("""
        from fourier import qft
        from qiskit.circuit.library import QFTGate
        from pytest_qomino import Equivalent, Unitary, check

        def test_qft():
            state = QuantumCircuit(3)
            state.x(0)
            for expected in Equivalent(QFTGate(3)), Unitary(QFTGate(3)), state.compose(QFTGate(3)):
                circuit = state.compose(qft(3)) if isinstance(expected, QuantumCircuit) else qft(3)
                suspects = check(circuit, expected).suspects
                print("First:", suspects[0].change)
                assert not any("differences" in one.change for one in suspects)
    """)
    result = project.run("-s", *flags)
    result.assert_outcomes(passed=1)
    assert result.output.count(f"First: With the angle negated in all 3 {whose} the check passes.") == 3


def test_a_line_that_is_one_of_two_faults_is_not_said_to_repair(project):
    project.write("""
        def test_it():
            circuit = QuantumCircuit(2)
            circuit.x(0)
            circuit.h(1)
            qomino_assert(circuit, "00")
    """)
    output = project.run("--qomino-locate").output
    assert ("a change here repairs" in output, output.count(": a suspect in 1 of 1 ")) == (False, 2)


def test_the_message_says_what_transpile_loses(project):
    project.write("""
        def test_it():
            from qiskit import transpile
            qomino_assert(transpile(bell(), basis_gates=["u", "cz"]), "00")
    """)
    assert "transpile(), decompose() and files lose them" in project.run("--qomino-locate").output


def test_the_report_opens_the_sub_circuit_and_marks_the_gate_and_the_line(fourier, browser):
    fourier.run("--qomino-locate", "--qomino-report=r.json", "--qomino-report=r.html", "-k", "qft")
    report = json.loads((fourier.path / "r.json").read_text(encoding="utf-8"))
    suspect = report["checks"][0]["details"]["suspects"][0]
    assert (suspect["path"], suspect["place"], suspect["is_repair"]) == ([0, 1], "fourier.py:9", True)
    assert [line["line"] for line in suspect["source"]] == [7, 8, 9, 10, 11]
    assert (report["suspect_lines"][0]["place"], report["suspect_lines"][0]["num_repaired"]) == (
        "fourier.py:9",
        2,
    )

    browser.open(fourier.path / "r.html")
    assert browser.texts(".suspect[open] .suspect-drawing mark") == ["▶ cp(π/4) ◀"]
    assert "┤ H ├" in browser.texts(".suspect-drawing")[0]
    assert browser.texts(".suspect-source mark")[0].strip() == f"9  {SOURCE.splitlines()[8]}"
    browser.click("nav button:nth-child(2)")
    assert "fourier.py:9" in browser.texts(".name")

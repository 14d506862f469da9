"""One rule says which bits an expectation describes, whatever its kind."""

import subprocess
import sys

import numpy as np
import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, qasm3, transpile
from qiskit.circuit import Clbit
from qiskit.circuit.library import CXGate
from qiskit.primitives import BitArray
from qiskit.quantum_info import DensityMatrix, Operator, SparsePauliOp

from pytest_qomino import (
    BlockEncoding,
    Distribution,
    Equivalent,
    Expectation,
    MostLikely,
    PostSelected,
    Resources,
    TruthTable,
    Unitary,
    UsageError,
    check,
)
from tests.twins.circuits import build

FLIP = build(2, ("x", 0))
# Each says that of two qubits the first ends in 1, beside a third that is 0.
KINDS = {
    "state": "01",
    "reference": FLIP,
    "density matrix": DensityMatrix.from_label("01"),
    "Distribution": Distribution({"01": 1}),
    "MostLikely": MostLikely("01"),
    "Expectation": Expectation("IZ", -1),
    "TruthTable": TruthTable({0: "01"}),
    "PostSelected": PostSelected("01", {2: 0}),
    "Unitary": Unitary(FLIP, clean_ancillas=[2]),
    "BlockEncoding": BlockEncoding(Operator(FLIP), [2]),
}
each_kind = pytest.mark.parametrize("expected", KINDS.values(), ids=KINDS)
CX_TABLE = {0: 0, 1: 3, 2: 2, 3: 1}


def flipped(*gates, clbits=2):
    return build(3, ("x", 0), *gates, clbits=clbits)


@each_kind
def test_the_clbits_give_the_order_unless_the_user_does(expected):
    straight, crossed = (flipped(("measure", [0, 1], order)) for order in ([0, 1], [1, 0]))
    assert [check(one, expected).outcome for one in (straight, crossed)] == ["pass", "bug"]
    assert [check(one, expected, clbits=[1, 0]).outcome for one in (straight, crossed)] == ["bug", "pass"]
    if not isinstance(expected, TruthTable):
        assert check(crossed, expected, qubits=[0, 1])


@each_kind
def test_the_same_holds_on_a_device(expected):
    crossed = flipped(("measure", [0, 1], [1, 0]))
    assert check(crossed, expected, clbits=[1, 0], backend="fake_manila")


@pytest.mark.parametrize(
    "expected", ["001", Expectation("IIZ", -1), Unitary(build(3, ("x", 0))), DensityMatrix.from_label("001")]
)
def test_all_qubits_with_a_few_crossed_measurements_have_two_readings(expected):
    assert check(flipped(("measure", [0, 1], [0, 1])), expected)
    crossed = flipped(("measure", [0, 1], [1, 0]))
    with pytest.raises(UsageError, match=r"about the qubits, or be about the clbits.*qubits=\[0, 1, 2\]"):
        check(crossed, expected)
    assert check(crossed, expected, qubits=[0, 1, 2])


@pytest.mark.parametrize("expected", ["00", Expectation("ZZ", 1), PostSelected("00", {2: 0})])
def test_a_reset_after_the_measurements_does_not_make_zeros_pass(expected):
    circuit = flipped(("measure", [0, 1], [0, 1]), ("reset", [0, 1]))
    with pytest.raises(UsageError, match=r"resets qubits after it has measured.*qubits=\[0, 1\]"):
        check(circuit, expected)
    assert check(circuit, expected, qubits=[0, 1])


@pytest.mark.parametrize("settings", [{}, {"backend": "fake_manila"}, {"exact": False}])
def test_a_table_reads_what_was_measured_before_a_reset(settings):
    circuit = build(2, ("cx", 0, 1), ("measure", [0, 1], [0, 1]), ("reset", [0, 1]), clbits=2)
    assert check(circuit, TruthTable(CX_TABLE), **settings)
    assert check(circuit, TruthTable(lambda _: 0), **settings).outcome == "bug"
    assert check(circuit, TruthTable(lambda _: 0, outputs=[0, 1]), **settings)


def test_a_table_of_a_circuit_that_goes_on_has_two_readings():
    circuit = build(2, ("cx", 0, 1), ("measure", [0, 1], [0, 1]), clbits=2)
    for qubit in (0, 1):
        with circuit.if_test((qubit, 1)):
            circuit.x(qubit)
    with pytest.raises(UsageError, match=r"clbits=\[0, 1\].*outputs=\[0, 1\]"):
        check(circuit, TruthTable(lambda _: 0))
    assert check(circuit, TruthTable(CX_TABLE), clbits=[0, 1])
    assert "expected" in str(check(circuit, TruthTable(lambda _: 0), clbits=[0, 1]))


def test_a_table_too_wide_for_the_measured_ancilla_is_about_the_qubits():
    circuit = build(3, ("measure", 2, 0), ("cx", 0, 1), ("reset", 2), clbits=1)
    assert check(circuit, TruthTable(CX_TABLE, inputs=[0, 1]))


def two_registers():
    data, flag = ClassicalRegister(1, "data"), ClassicalRegister(1, "flag")
    circuit = QuantumCircuit(QuantumRegister(1), data, flag)
    circuit.measure(0, data[0])
    circuit.x(0)
    circuit.measure(0, flag[0])
    return circuit


def test_no_register_is_picked_for_the_user():
    circuit = two_registers()
    data, flag = circuit.cregs
    with pytest.raises(UsageError, match=r"'data', 'flag'.*clbits="):
        check(circuit, Distribution({"1": 1}))
    for named in (data, [data], data[0], 0, "data", np.array([0])):
        assert check(circuit, Distribution({"0": 1}), clbits=named)
    assert check(circuit, MostLikely("01"), clbits=[flag, data], backend="fake_manila")
    assert check(qasm3.dumps(circuit), Distribution({1: 1}), clbits="flag")
    assert check(circuit, Distribution(circuit), clbits=flag)


def test_integers_and_a_register_that_is_never_written():
    circuit = build(3, ("x", 2), ("measure_all",), clbits=1)
    with pytest.raises(UsageError, match=r"clbits=\[1, 2, 3\].*clbits=\[0, 1, 2, 3\]"):
        check(circuit, MostLikely(4))
    assert check(circuit, MostLikely(8))
    assert check(circuit, MostLikely(4), clbits="meas")
    assert check(circuit, MostLikely(1)).outcome == "bug"


def test_equivalent_pairs_the_named_clbits_with_the_references():
    reference = build(2, ("h", 0), ("measure", [0, 1], [0, 1]), clbits=2)
    circuit = build(2, ("h", 0), ("measure", [0, 1], [2, 0]), clbits=3)
    assert not check(circuit, Equivalent(reference))
    assert not check(circuit, Equivalent(reference), clbits=[0, 2])
    assert check(circuit, Equivalent(reference), clbits=[2, 0], backend="fake_manila")
    other = build(2, ("h", 0), ("x", 1), ("measure", [0, 1], [0, 1]), clbits=2)
    assert [bool(check(other, Equivalent(reference), clbits=[clbit])) for clbit in (0, 1)] == [True, False]


@pytest.mark.parametrize("is_measured", [False, True])
def test_an_observable_as_wide_as_the_device_may_be_laid_out(is_measured):
    source = build(3, ("x", 0), *([("measure_all",)] if is_measured else []))
    circuit = transpile(source, coupling_map=[[0, 1], [1, 2]], initial_layout=[1, 2, 0])
    plain = SparsePauliOp("IIZ")
    laid_out = plain.apply_layout(circuit.layout)
    with pytest.raises(UsageError, match=r"apply_layout.*qubits=\[0, 1, 2\].*qubits=\[2, 0, 1\]"):
        check(circuit, Expectation(laid_out, -1))
    assert check(circuit, Expectation(plain, -1), qubits=[0, 1, 2])
    assert check(circuit, Expectation(laid_out, -1), qubits=[2, 0, 1])
    assert check(circuit, Expectation("ZZZ", -1))


@pytest.mark.parametrize("framework", ["cirq", "pytket"])
def test_names_of_measurements_stand_for_no_swap(framework):
    library = pytest.importorskip(framework)

    def measured(*keys):
        if framework == "cirq":
            qubits = library.LineQubit.range(2)
            measurements = [library.measure(qubit, key=key) for qubit, key in zip(qubits, keys, strict=True)]
            return library.Circuit(library.X(qubits[0]), measurements)
        circuit = library.Circuit(2).X(0)
        for qubit, key in zip(circuit.qubits, keys, strict=True):
            circuit.Measure(qubit, circuit.add_c_register(key, 1)[0])
        return circuit

    circuit = measured("data", "check")
    for expected in ("01", Unitary(FLIP), Expectation("IZ", -1), TruthTable({0: 1})):
        assert check(measured("a", "b"), expected)
        with pytest.raises(UsageError, match="follow the qubits, or follow the names"):
            check(circuit, expected)
        assert check(circuit, expected, clbits=["data", "check"])
    with pytest.raises(UsageError, match="The Unitary has two readings"):
        check(FLIP, Unitary(circuit))
    with pytest.raises(UsageError, match="name their measurements differently"):
        check(circuit, Equivalent(measured("a", "b")))
    assert check(circuit, Equivalent(circuit))
    assert check(circuit, Distribution({"10": 1}))


def test_clbits_takes_the_marginal_of_given_counts():
    counts = {"001": 500, "101": 500}
    for given in (counts, BitArray.from_counts(counts), {1: 500, 5: 500}):
        assert check(given, MostLikely("01"), clbits=[0, 1])
        assert check(given, MostLikely("01"), clbits=[1, 0]).outcome == "bug"
    assert check(counts, Expectation("Z", -1, atol=0.1), clbits=0)


@pytest.mark.parametrize(
    ("circuit", "expected", "arguments", "message"),
    [
        (two_registers(), MostLikely(0), {"clbits": []}, "is empty"),
        (two_registers(), MostLikely(0), {"clbits": [0, "data"]}, "clbit 0 twice"),
        (two_registers(), MostLikely(0), {"clbits": -1}, "has 2 clbits"),
        (two_registers(), MostLikely(0), {"clbits": "flags"}, "'flag'"),
        (two_registers(), MostLikely(0), {"clbits": Clbit()}, "not in the circuit"),
        (two_registers(), MostLikely(0), {"clbits": {0, 1}}, "in a list"),
        (two_registers(), MostLikely(0), {"clbits": True}, "in a list"),
        (two_registers(), MostLikely("00"), {"clbits": 0}, "clbits= names 1"),
        (two_registers(), MostLikely(0), {"clbits": 0, "qubits": 0}, "Give one of them"),
        (two_registers(), "0", {"clbits": "data"}, "stands for no qubit"),
        (two_registers(), TruthTable({0: 0}, outputs=0), {"clbits": 0}, "Give one of them"),
        (two_registers(), Resources(max_depth=9), {"clbits": 0}, "whole circuit"),
        (two_registers(), Equivalent(np.eye(2)), {"clbits": 0}, "no clbits to compare"),
        (CXGate(), MostLikely(0), {"clbits": 0}, "has 0 clbits"),
        ({"01": 9}, MostLikely(0), {"clbits": 2}, "counts have 2 clbits"),
        ({"01": 9}, MostLikely(0), {"clbits": "c"}, "Give indices"),
        ((0.5, 0.1), Expectation("Z", 0.5), {"clbits": 0}, "With a mean"),
        (BitArray.from_counts([{"0": 9}, {"1": 9}]), MostLikely(0), {}, "2 sets of values"),
    ],
)
def test_what_cannot_be_read_is_refused(circuit, expected, arguments, message):
    with pytest.raises(UsageError, match=message):
        check(circuit, expected, **arguments)


def test_a_kind_is_found_whatever_was_imported_before():
    program = """
from qiskit.quantum_info import DensityMatrix
from pytest_qomino import PostSelected
from pytest_qomino._assertions.assertion import Assertion
PostSelected("0", {1: 0})
assert Assertion.kind_of(DensityMatrix([1, 0])).__name__ == "DensityMatrixAssertion"
"""
    subprocess.run([sys.executable, "-c", program], check=True)

"""`Resources`, against Qiskit's own counts."""

import ast
import re

import pytest
from qiskit import transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import CCXGate, efficient_su2
from qiskit.circuit.random import random_circuit

from pytest_qomino import Resources, UsageError, check
from tests.twins.circuits import build, ghz, teleportation


def is_tight(circuit, used, budget, **settings):
    fits = check(circuit, budget(used), **settings).passed
    return fits and (not used or check(circuit, budget(used - 1), **settings).outcome == "bug")


@pytest.mark.parametrize("seed", range(6))
def test_counts_in_a_basis_are_those_of_transpile(seed):
    circuit = random_circuit(4, 4, max_operands=3, seed=seed)
    basis, level = (["u", "cx"], ["rz", "sx", "x", "cz"])[seed % 2], seed // 2 % 2
    twin = transpile(circuit, basis_gates=basis, optimization_level=level, qubits_initially_zero=False)
    chain = twin.depth(lambda instruction: len(instruction.qubits) == 2)
    for used, limit in [
        (twin.depth(), lambda n: {"max_depth": n}),
        (chain, lambda n: {"max_two_qubit_depth": n}),
        (twin.count_ops()[basis[0]], lambda n: {"max_gates": {basis[0]: n}}),
        (twin.count_ops()[basis[-1]], lambda n: {"max_gates": {basis[-1]: n}}),
    ]:
        assert is_tight(
            circuit, used, lambda n, f=limit: Resources(**f(n), basis_gates=basis), optimization_level=level
        )


def test_a_basis_ignores_the_device():
    budget = Resources(max_gates={"cx": 6}, basis_gates=["u", "cx", "measure"])
    verdict = check(CCXGate(), budget, backend="fake_manila")
    assert (verdict.outcome, verdict.notes) == ("pass", ("backend has no effect on Resources.",))
    assert check(ghz(9), Resources(max_gates={"cx": 8}, basis_gates=["u", "cx"]), backend="fake_manila")


def test_routing_is_named_and_the_advice_pins_the_count():
    verdict = check(CCXGate(), Resources(max_gates={"cx": 6}), backend="fake_manila")
    assert verdict.outcome == "bug"
    assert "Routing alone breaks the budget. With all qubits linked: cx gates 6" in str(verdict)
    basis = ast.literal_eval(re.search(r"basis_gates=(\[.*\])", str(verdict))[1])
    assert check(CCXGate(), Resources(max_gates={"cx": 6}, basis_gates=basis), backend="fake_manila")
    assert not check(CCXGate(), Resources(max_gates={"cx": 5}), backend="fake_manila").diagnosis
    swap = check(build(2, ("swap", 0, 1)), Resources(max_two_qubit_gates=1), backend="fake_manila")
    assert "As written: two-qubit gates 1" in str(swap)


def test_no_limit_holds_only_because_its_gate_was_rewritten():
    assert is_tight(CCXGate(), 1, lambda n: Resources(max_gates={"ccx": n}))
    assert is_tight(CCXGate(), 6, lambda n: Resources(max_gates={"cx": n}))
    assert is_tight(CCXGate(), 4, lambda n: Resources(max_gates={"t": n}), backend="fake_manila")
    assert is_tight(CCXGate(), 6, lambda n: Resources(max_two_qubit_gates=n, basis_gates=["ccx", "u", "cx"]))
    assert is_tight(ghz(9), 8, lambda n: Resources(max_gates={"cx": n}), backend="fake_cairo")


def test_unbound_parameters_count_as_ordinary_angles():
    assert is_tight(efficient_su2(3, reps=2), 4, lambda n: Resources(max_gates={"cx": n}))
    turn = build(2, ("rzz", Parameter("a"), 0, 1), ("rzz", -Parameter("b"), 0, 1))
    budget = lambda n: Resources(max_gates={"cx": n}, basis_gates=["u", "cx"])  # noqa: E731
    assert is_tight(turn, 2, budget, optimization_level=2)
    assert check(turn, budget(0), parameters={"a": 1, "b": 1}, optimization_level=2)


@pytest.mark.parametrize("basis", [None, ["u", "cx"]])
def test_gates_count_in_every_round_of_a_loop_that_branches(basis):
    loop = "qubit[2] q; bit c; for int i in [1:5] { cnot q[0], q[1]; c = measure q[0]; if (c) x q[0]; }"
    for most, outcome in ((4, "bug"), (5, "pass")):
        for limit in (
            {"max_gates": {"cx": most}},
            {"max_two_qubit_gates": most},
            {"max_two_qubit_depth": most},
        ):
            assert check(loop, Resources(**limit, basis_gates=basis)).outcome == outcome


def test_gates_count_in_every_branch():
    assert is_tight(teleportation(), 1, lambda n: Resources(max_gates={"z": n}))
    assert is_tight(teleportation(), 2, lambda n: Resources(max_two_qubit_depth=n, basis_gates=["u", "cz"]))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"max_gates": 6}, "a limit for each name"),
        ({"max_gates": {}}, "no limit"),
        ({"basis_gates": ["cx"]}, "no limit"),
        ({"max_gates": {"CX": 1}}, "Did you mean 'cx'"),
        ({"max_gates": {"measure": 1}}, "count_ops"),
        ({"max_gates": {"cx": None}}, r"max_gates\['cx'\]=None"),
        ({"max_two_qubit_depth": 1.5}, "whole number"),
        ({"max_gates": {"cx": 1}, "basis_gates": ["u", "cz"]}, "could not fail"),
        ({"max_depth": 1, "basis_gates": "cx"}, "Give a list"),
        ({"max_depth": 1, "basis_gates": ["cnot"]}, "standard gates"),
        ({"max_depth": 1, "basis_gates": ["x"]}, "cannot write the circuit"),
    ],
)
def test_bad_budgets(arguments, message):
    with pytest.raises(UsageError, match=message):
        check(ghz(2), Resources(**arguments))

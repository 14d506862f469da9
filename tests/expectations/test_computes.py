"""`Computes`, as its users meet it."""

import contextlib
import json
import math

import pytest
from qiskit import ClassicalRegister, QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit.classical import expr
from qiskit.synthesis import adder_qft_d00, adder_ripple_c04, synth_mcx_noaux_hp24
from qiskit.transpiler import CouplingMap

from benchmarks.arithmetic import circuits
from pytest_qomino import Computes, Equivalent, TruthTable, Unitary, UsageError, check
from pytest_qomino._engines.boolean import testing


def adds(width):
    return Computes(lambda a, b: {"b": (a + b) % 2**width})


def with_registers(**widths):
    return QuantumCircuit(*(QuantumRegister(width, name) for name, width in widths.items()))


def without(circuit, index):
    fewer = circuit.copy()
    del fewer.data[index]
    return fewer


@pytest.fixture
def few_tests(monkeypatch):
    monkeypatch.setattr(testing, "NUM_TESTED_INPUTS", 2048)


@pytest.mark.parametrize(
    "make",
    [
        circuits.ripple_adder,
        circuits.gidney_adder,
        lambda n: adder_qft_d00(n, "fixed"),
        lambda n: transpile(circuits.ripple_adder(n), basis_gates=["h", "t", "tdg", "s", "cx", "x"]),
        lambda n: transpile(
            circuits.ripple_adder(n),
            basis_gates=["rz", "sx", "cz"],
            coupling_map=CouplingMap.from_grid(6, 6),
            optimization_level=3,
            seed_transpiler=0,
        ),
    ],
)
def test_adders_are_proved_however_they_are_built(make):
    verdict = check(make(14), adds(14))
    assert (verdict.outcome, verdict.proved) == ("pass", True)
    assert check(make(14), Computes(lambda a, b: {"b": (a - b) % 2**14})).counterexample == {"a": 0, "b": 1}


def test_a_lost_carry_names_the_simplest_input():
    circuit = adder_ripple_c04(8, "half")
    assert circuit.num_qubits == 18
    circuit = circuit.decompose()
    (carry_out,) = [index for index, one in enumerate(circuit.data) if circuit.qubits[16] in one.qubits]
    expected = Computes(lambda a, b: {"b": a + b}, registers={"b": range(8, 17)}, where=lambda b: b < 256)
    verdict = check(without(circuit, carry_out), expected)
    assert verdict.reason == "a=1, b=255: b is 0, expected 256."
    assert (verdict.counterexample, verdict.proved) == ({"a": 1, "b": 255}, True)


def test_ancillas_are_clean_or_dirty_or_garbage():
    circuit = with_registers(a=2, flag=1, spare=1)
    circuit.ccx(0, 1, 3)
    circuit.cx(3, 2)

    def outcome(**roles):
        return check(circuit, Computes(lambda a: {"flag": a == 3}, **roles))

    assert outcome().reason == "a=3: dirty ancilla, not back in 0: qubit 3."
    assert "phases are not checked" in outcome(garbage=[3]).notes[0]
    circuit.ccx(0, 1, 3)
    assert outcome().proved
    assert outcome(dirty=[3]).counterexample == {"a": 0, "dirty qubits": 1}
    circuit.cx(3, 2)
    assert outcome(dirty=[3]).proved


def test_phases_count_but_for_one_that_all_inputs_share():
    circuit = with_registers(x=30)
    circuit.global_phase = 1.0
    circuit.h(29)
    circuit.mcx(list(range(29)), 29)
    circuit.h(29)
    assert check(circuit, Computes(lambda x: {}, phase=lambda x: 2 + math.pi * (x == 2**30 - 1))).proved
    verdict = check(circuit, Computes(lambda x: {}))
    assert f"x={2**30 - 1}: the bits are right, but the phase is wrong" in verdict.reason


@pytest.mark.parametrize("gate", ["rz", "rx"])
def test_small_angles_add_up(gate):
    circuit = with_registers(x=40)
    getattr(circuit, gate)(2e-5, range(40))
    assert check(circuit, Computes(lambda x: {})).proved
    for _ in range(150):
        getattr(circuit, gate)(2e-5, range(40))
    assert check(circuit, Computes(lambda x: {})).outcome == "bug"


def test_a_lost_correction_is_a_wrong_phase_for_one_result():
    circuit = circuits.gidney_adder(12)
    index = max(i for i, one in enumerate(circuit.data) if one.name == "if_else")
    del circuit.data[index].operation.blocks[0].data[1]
    reason = check(circuit, adds(12)).reason
    assert reason.startswith("a=1, b=1, with 1 from the measurement into clbit 0: the bits are right")


def test_a_reset_that_learns_the_input_is_a_bug():
    circuit = with_registers(a=24, spare=1)
    circuit.ccx(3, 20, 24)
    circuit.reset(24)
    assert "a reset of qubit 24 tells this input from a=0" in check(circuit, Computes(lambda a: {})).reason


def test_feed_forward_on_a_parity_a_variable_and_a_switch():
    circuit = QuantumCircuit(25, 24)
    for clbit in range(24):
        circuit.cx(0, 24)
        circuit.h(24)
        circuit.measure(24, clbit)
        with circuit.switch(circuit.clbits[clbit]) as case, case(1):
            circuit.x(24)
    parity = expr.lift(circuit.clbits[0])
    for clbit in circuit.clbits[1:]:
        parity = expr.bit_xor(parity, clbit)
    expected = Computes(lambda a: {}, registers={"a": range(24)})
    assert not check(circuit, expected)
    with circuit.if_test(circuit.add_var("odd", parity)):
        circuit.z(0)
    assert check(circuit, expected).proved


def test_an_mcx_with_nothing_to_borrow_is_proved_in_the_x_basis():
    circuit, registers = synth_mcx_noaux_hp24(25), {"x": range(25), "flag": 25}
    assert check(circuit, Computes(lambda x: {"flag": x == 2**25 - 1}, registers=registers)).proved


def test_a_product_in_a_binary_field_is_proved_by_polynomials():
    circuit = with_registers(a=24, b=24, c=47)
    for i in range(24):
        for j in range(24):
            circuit.ccx(i, 24 + j, 48 + i + j)

    def product(a, b):
        c = 0
        for place in range(24):
            c ^= (a << place) * (b >> place & 1)
        return {"c": c}

    assert check(circuit, Computes(product)).method == "polynomials"


def test_a_wide_product_is_tested_and_says_so():
    circuit, expected = circuits.multiplier(12), Computes(lambda a, b: {"product": a * b})
    verdict = check(circuit, expected)
    assert (verdict.outcome, verdict.proved, verdict.method) == ("pass", False, "tested inputs")
    assert int(verdict.reason.split()[-5].replace(",", "")) >= 2**16
    assert any("never fired: instruction" in note for note in verdict.notes)
    assert check(without(circuit, 0), expected).counterexample == {"a": 1, "b": 1}


@pytest.mark.usefixtures("few_tests")
def test_tests_are_no_proof_and_fire_rare_gates():
    circuit, expected = circuits.multiplier(16), Computes(lambda a, b: {"product": a * b})
    with pytest.raises(UsageError, match="cannot be proved: the function multiplies wide numbers"):
        check(circuit, expected, exact=True)
    circuit.mcx(list(range(32)), 40, ctrl_state=0x1234ABCD)
    assert check(circuit, expected).counterexample == {"a": 0xABCD, "b": 0x1234}


@pytest.mark.usefixtures("few_tests")
def test_tests_reach_a_narrow_where():
    circuit = circuits.multiplier(16)
    assert check(
        circuit, Computes(lambda a, b: {"product": a * b}, where=lambda a, b: a < 9 and b < 9)
    ).proved
    assert check(circuit, Computes(lambda a, b: {"product": a * b}, where=lambda a, b: a == b ^ 77))


def test_a_superposition_that_spreads_is_caught():
    circuit = circuits.ripple_adder(16)
    spread = circuit.copy_empty_like()
    spread.h(range(16))
    assert check(spread.compose(circuit), adds(16)).outcome == "bug"


@pytest.mark.parametrize(
    ("expected", "words"),
    [
        (Computes(lambda a, b: {"b": a + b}), "b=16777216 on a=1, b=16777215, which does not fit 24 qubits"),
        (Computes(lambda a, b: {"b": b - a}), "b=-1 on a=1, b=0"),
        (Computes(lambda a, c: {}), "takes 'c', but the registers are"),
        (Computes(lambda a: {"sum": a}), "returns 'sum', but the registers are"),
        (Computes(lambda a: a), "Return a dict"),
        (Computes(lambda a: {"a": a / 1}), "Return an integer"),
        (Computes(lambda a: {}, where=lambda a: a < 0), "where admits no input"),
        (Computes(lambda a: {}, where=lambda b: b), "where takes 'b'"),
        (Computes(lambda a, b=1: {}), "could stand for that value or for the register"),
        (Computes(lambda *a: {}), r"takes \*a"),
        (Computes(lambda a: {}, dirty=[0]), "Qubit 0 is in both"),
        (Computes(lambda a, x: {}, registers={"x": [0]}), "Qubit 0 is in both"),
        (Computes(lambda a: {"b": a}, garbage=[24]), "Qubit 24 is in both"),
        (Computes(lambda a: {}, garbage=[24], phase=lambda a: 0), "phases cannot be checked"),
    ],
)
def test_what_cannot_be_meant_is_refused(expected, words):
    with pytest.raises(UsageError, match=words):
        check(circuits.ripple_adder(24), expected)


def test_other_kinds_use_the_same_engine_but_never_pass_on_samples():
    ripple, gidney = circuits.ripple_adder(16), circuits.gidney_adder(16)
    rows = {1 | 255 << 16: 1 | 256 << 16, 2**32 - 1: 2**32 - 1 - 2**16}
    assert check(gidney, TruthTable(rows, inputs=range(32), outputs=range(32))).method == "every input"
    other = adder_ripple_c04(16, "fixed")
    other.x(range(16))
    other.x(range(16))
    verdict = check(transpile(ripple, basis_gates=["h", "t", "tdg", "cx"]), Equivalent(other))
    assert (verdict.outcome, verdict.proved) == ("pass", True)
    fourier = adder_qft_d00(16, "fixed")
    assert check(ripple, Unitary(fourier, clean_ancillas=[32])).method == "decision diagrams"
    ripple.cz(0, 31)
    assert check(ripple, Unitary(fourier, clean_ancillas=[32])).outcome == "bug"


def test_a_device_runs_inputs_and_superpositions():
    circuit = with_registers(a=2, b=1)
    circuit.cx(0, 2)
    circuit.cp(2.0, 0, 1)

    def verdict(radians, **settings):
        expected = Computes(lambda a, b: {"b": b ^ a & 1}, phase=lambda a: radians * (a == 3))
        return check(circuit, expected, backend="fake_manila", seed=1, **settings)

    assert verdict(2.0).shots > 0
    assert verdict(2.0, exact=False).passed
    assert "in superposition with" in verdict(-1.0, exact=False).reason


def test_a_wide_failure_has_its_line_and_its_counterexample_in_the_report(pytester):
    pytester.makepyfile(
        test_adder="""
        from qiskit import QuantumCircuit, QuantumRegister
        from pytest_qomino import Computes

        def test_adder(qomino_assert):
            a, b, zero = QuantumRegister(32, "a"), QuantumRegister(32, "b"), QuantumRegister(1, "zero")
            circuit, chain = QuantumCircuit(a, b, zero), [zero[0], *a]
            for i in range(32):
                circuit.cx(a[i], b[i])
                circuit.cx(a[i], chain[i])
                circuit.ccx(chain[i], b[i], a[i])
            for i in reversed(range(32)):
                circuit.ccx(chain[i], b[i], a[i])
                circuit.cx(a[i], chain[i])
                circuit.cx(b[i], chain[i])
            qomino_assert(circuit, Computes(lambda a, b: {"b": (a + b) % 2**32}))
        """
    )
    result = pytester.runpytest_inprocess("--qomino-locate", "--qomino-report=report.json")
    result.stdout.fnmatch_lines(["*Repair: test_adder.py:14: *"])
    (record,) = json.loads((pytester.path / "report.json").read_text())["checks"]
    assert record["counterexample"] == {"a": 0, "b": 1}


def test_a_wrong_row_of_wide_toffolis_is_explained_from_the_basis_state_at_the_end():
    verdict = check(
        circuits.multiplier(8), TruthTable({7 | 9 << 8: 62}, inputs=range(16), outputs=range(16, 32))
    )
    assert f"expected 62 ({62:016b}), got 63 ({63:016b})." in verdict.diagnosis[0]


@pytest.mark.parametrize("order", [[3, 4, 5, 0, 1, 2, 6], [3, 4, 5, 0, 1, 2], [5, 4, 3]])
def test_registers_name_qubits_however_they_are_measured(order):
    adder = adder_ripple_c04(3, "fixed")
    adder.add_register(ClassicalRegister(len(order)))
    adder.measure(order, range(len(order)))
    routed = transpile(adder, coupling_map=CouplingMap.from_line(8), optimization_level=1, seed_transpiler=0)
    assert check(adder, adds(3)).outcome == "pass"
    assert check(routed, adds(3)).outcome == "pass"


def test_crossed_measurements_are_a_swap_only_if_clbits_says_so():
    circuit = with_registers(a=1, b=1)
    circuit.add_register(ClassicalRegister(2))
    circuit.measure([1, 0], [0, 1])
    swaps = Computes(lambda a, b: {"a": b, "b": a})
    assert check(circuit, swaps).outcome == "bug"
    assert check(circuit, swaps, exact=False).outcome != "pass"
    assert check(circuit, swaps, clbits=[0, 1]).outcome == "pass"


@pytest.mark.parametrize("rare", range(1, 8))
def test_few_inputs_of_an_untraced_function_meet_both_results_of_a_measurement(rare, few_tests):
    circuit = with_registers(a=3, chain=30)
    circuit.add_register(ClassicalRegister(1))
    circuit.cx(0, circuit.qregs[1])
    circuit.cx(0, circuit.qregs[1])
    circuit.mcx([0, 1, 2], 3, ctrl_state=rare)
    circuit.h(3)
    circuit.measure(3, 0)
    circuit.reset(3)  # The sign is not corrected.
    assert check(circuit, Computes(lambda a: {} if type(a) is int else None)).outcome == "bug"


def test_a_unitary_may_go_wrong_on_results_that_are_rare_enough_for_its_tolerance():
    adder = adder_ripple_c04(10, "fixed")
    circuit = adder.copy()
    circuit.add_register(coins := QuantumRegister(4, "coins"))
    circuit.h(coins)
    circuit.mcx(coins[:], 0)
    circuit.reset(coins)
    expected = Unitary(adder, clean_ancillas=range(21, 25))
    assert check(circuit, expected).outcome == "bug"
    with contextlib.suppress(UsageError):  # A refusal is no wrong verdict.
        assert check(circuit, expected, min_fidelity=0.8).outcome == "pass"


@pytest.mark.parametrize(("reads_input", "outcome"), [(False, "pass"), (True, "bug")])
def test_a_phase_may_depend_on_a_result_but_not_on_the_input_too(reads_input, outcome):
    circuit = QuantumCircuit(QuantumRegister(30, "a"), QuantumRegister(1, "coin"), ClassicalRegister(1))
    circuit.h(30)
    circuit.measure(30, 0)
    circuit.cz(0, 30) if reads_input else circuit.s(30)
    with circuit.if_test((0, 1)):
        circuit.x(30)
    assert check(circuit, Computes(lambda a: {})).outcome == outcome

import math

import numpy as np
import pytest
from qiskit import QuantumCircuit, qasm3, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import HamiltonianGate, PauliEvolutionGate, QFTGate, RZGate
from qiskit.quantum_info import Operator, SparseObservable, SparsePauliOp
from qiskit.synthesis import SuzukiTrotter
from qiskit.transpiler import CouplingMap

from pytest_qomino import Evolves, UsageError, check
from tests.twins.hamiltonians import BASES, TIME, formula, heisenberg, worst_angle


def order_of(circuit, hamiltonian, **arguments):
    """Return the highest order that passes, and check that the next one names it."""
    for order in range(1, 5):
        verdict = check(circuit, Evolves(hamiltonian, TIME, order=order), **arguments)
        assert verdict.proved
        if verdict.outcome == "bug":
            assert order == 1 or f"to order {order - 1}, not {order}" in verdict.reason
            return order - 1
    return 4


@pytest.mark.parametrize("order", [1, 2, 4])
def test_qiskits_formulas_have_exactly_their_order(order):
    hamiltonian = heisenberg(30)
    assert order_of(formula(hamiltonian, TIME, order), hamiltonian) == order


@pytest.mark.parametrize("basis", BASES)
def test_routing_and_resynthesis_keep_the_order(basis):
    hamiltonian = heisenberg(6)
    routed = transpile(
        formula(hamiltonian, TIME, order=2, reps=2),
        basis_gates=basis,
        coupling_map=CouplingMap.from_grid(3, 3),
        initial_layout=[0, 8, 2, 6, 4, 1],
        optimization_level=2,
        seed_transpiler=0,
    )
    assert order_of(routed, hamiltonian) == 2
    assert order_of(routed, hamiltonian.apply_layout(routed.layout)) == 2
    assert order_of(routed, hamiltonian[1:]) == 0


def test_ruths_formula_has_the_order_three():
    circuit = QuantumCircuit(1)
    for along_x, along_z in ((7 / 24, 2 / 3), (3 / 4, -2 / 3), (-1 / 24, 1)):
        circuit.rx(2 * along_x * TIME, 0)
        circuit.rz(2 * along_z * TIME, 0)
    assert order_of(circuit, {"X": 1, "Z": 1}) == 3


def test_an_angle_with_the_square_of_the_time_can_raise_the_order_or_lower_it():
    def corrected(sign):
        circuit = formula(SparsePauliOp(["X", "Z"]), TIME)
        circuit.ry(sign * 2 * TIME**2, 0)
        return circuit

    assert [order_of(corrected(sign), {"X": 1, "Z": 1}) for sign in (-1, 1)] == [2, 1]


def test_a_change_of_basis_need_not_be_clifford():
    """The split-operator method: a kinetic term that is diagonal after the Fourier transform."""
    potential, kinetic = SparsePauliOp(["ZZI", "IIZ"], [0.7, 0.2]), SparsePauliOp(["IZZ", "ZII"], [0.4, 1])
    fourier, half = QFTGate(3), formula(potential, TIME / 2)
    circuit = half.compose(fourier).compose(formula(kinetic, TIME)).compose(fourier.inverse()).compose(half)
    matrix = Operator(fourier).data
    assert order_of(circuit, potential.to_matrix() + matrix.conj().T @ kinetic.to_matrix() @ matrix) == 2


@pytest.mark.parametrize("scale", [1e-4, 1, 1e9])
def test_a_small_coefficient_is_not_lost_in_any_units(scale):
    def hamiltonian(small):
        return SparsePauliOp(["II", "ZZ", "XI"], scale * np.array([1e6, 1, small]))

    circuit = QuantumCircuit(2)
    circuit.rzz(2 * scale * TIME, 0, 1)
    circuit.rx(2e-11 * scale * TIME, 1)
    assert order_of(circuit, hamiltonian(1e-11)) == 1
    assert order_of(circuit, hamiltonian(1.1e-11)) == 0


def test_many_steps_do_not_pass_for_a_higher_order():
    hamiltonian = SparsePauliOp(["X", "Z"])
    assert order_of(formula(hamiltonian, TIME, order=2, reps=500), hamiltonian) == 2


def test_a_failure_names_the_wrong_term_and_its_gates():
    hamiltonian = heisenberg(20)
    circuit = formula(hamiltonian, TIME)
    index = next(
        i for i, one in enumerate(circuit.data) if one.name == "ryy" and circuit.qubits[7] in one.qubits
    )
    wrong = circuit.data[index].operation.inverse()
    circuit.data[index] = circuit.data[index].replace(operation=wrong)
    verdict = check(circuit, Evolves(hamiltonian, TIME))
    assert "the term Y6*Y7 the coefficient -" in verdict.reason
    assert f"instruction {index}: ryy" in verdict.diagnosis[0]
    assert verdict.suspects[0].path == (index,)


def test_missing_and_stray_terms_and_half_angles_are_told():
    circuit = QuantumCircuit(2)
    circuit.rzz(TIME, 0, 1)
    circuit.rx(TIME, 0)
    assert "lacks the term X1 (XI)" in check(circuit, Evolves({"ZZ": 0.5, "IX": 0.5, "XI": 1}, TIME)).reason
    assert "X0 (IX) with the coefficient 0.5, which" in check(circuit, Evolves({"ZZ": 0.5}, TIME)).reason
    assert "every coefficient is 0.5 times" in str(check(circuit, Evolves({"ZZ": 1, "IX": 1}, TIME)))


def test_a_change_of_basis_that_is_not_undone_is_blamed():
    circuit = QuantumCircuit(3)
    for site in (0, 1):
        circuit.h([site, site + 1])
        circuit.rzz(2 * TIME, site, site + 1)
        circuit.h([site, site + 1])
    del circuit.data[-1]
    verdict = check(circuit, Evolves({"IXX": 1, "XXI": 1}, TIME))
    assert "not the identity at time = 0" in verdict.reason
    assert verdict.suspects[0].gate == "instruction 6: h on qubit 2"


def test_the_time_may_be_a_multiple_and_other_parameters_are_bound():
    step, coupling = Parameter("dt"), Parameter("J")
    circuit = QuantumCircuit(2)
    with circuit.for_loop(range(10)):
        circuit.rzz(2 * coupling * step, 0, 1)
    assert check(circuit, Evolves({"ZZ": 0.3}, 10 * step, order=4), parameters={"J": 0.3}).passed
    assert not check(circuit, Evolves({"ZZ": 0.3}, 9 * step), parameters={"J": 0.3, "dt": 0}).passed


def test_library_gates_controls_and_openqasm_keep_the_symbol():
    hamiltonian, circuit = heisenberg(3), QuantumCircuit(3)
    circuit.append(PauliEvolutionGate(hamiltonian, TIME, synthesis=SuzukiTrotter(2)), range(3))
    assert order_of(circuit, hamiltonian) == 2
    text = qasm3.dumps(formula(hamiltonian, TIME, order=2))
    assert check(text, Evolves(SparseObservable(hamiltonian), TIME, order=2)).passed
    controlled = QuantumCircuit(2)
    controlled.append(RZGate(2 * TIME).control(1, annotated=True), [0, 1])
    assert order_of(controlled, SparseObservable("Z1")) == 4


@pytest.mark.parametrize("time", [TIME, 0.3])
def test_an_ancilla_counts_as_clean_only_if_it_is_named(time):
    circuit = QuantumCircuit(3)
    circuit.cx([0, 1], 2)
    circuit.rz(2 * time, 2)
    circuit.cx([1, 0], 2)
    assert check(circuit, Evolves("ZZ", time, clean_ancillas=[2])).passed
    assert check(circuit, Evolves("ZZ", time), qubits=[0, 1]).outcome == "bug"
    circuit.rx(time, 2)
    assert check(circuit, Evolves("ZZ", time, clean_ancillas=[2])).outcome == "bug"


def test_a_narrow_circuit_at_one_time_is_held_to_min_fidelity():
    hamiltonian = heisenberg(4)
    circuit = formula(hamiltonian, 0.5, order=2, reps=3)
    angle = worst_angle(circuit, hamiltonian, 0.5)
    assert check(circuit, Evolves(hamiltonian, 0.5), min_fidelity=math.cos(1.01 * angle) ** 2).passed
    verdict = check(circuit, Evolves(hamiltonian, 0.5), min_fidelity=math.cos(0.99 * angle) ** 2)
    assert (verdict.outcome, verdict.method) == ("bug", "matrix")
    assert "Trotter error" in verdict.diagnosis[0]


def test_the_identity_term_is_the_global_phase():
    circuit = formula(SparsePauliOp(["ZZ", "II"], [1, 0.5]), 0.3)
    assert check(circuit, Evolves({"ZZ": 1, "II": 0.5}, 0.3), global_phase="check").passed
    assert "global phase" in check(circuit, Evolves("ZZ", 0.3), global_phase="check").reason


def test_a_wide_circuit_passes_fails_or_is_refused_with_both_bounds(monkeypatch):
    monkeypatch.setattr("pytest_qomino._hamiltonians.probes._SIZES", (100,))
    hamiltonian = heisenberg(24)
    circuit = formula(hamiltonian, 0.2, order=2, reps=5)
    verdict = check(circuit, Evolves(hamiltonian, 0.2), min_fidelity=0.99)
    assert (verdict.outcome, verdict.method, verdict.proved) == ("pass", "commutator bounds", True)
    verdict = check(circuit, Evolves(hamiltonian, 0.25), min_fidelity=0.99)
    assert verdict.outcome == "bug"
    assert "every coefficient is 0.8 times" in str(verdict)
    with pytest.raises(UsageError, match=r"at least 0\.99\d+ and at most .*min_fidelity is 0\.99995"):
        check(circuit, Evolves(hamiltonian, 0.2), min_fidelity=0.99995)


def test_a_wide_circuit_that_does_nothing_is_a_bug_though_the_evolution_scrambles():
    verdict = check(QuantumCircuit(30), Evolves(heisenberg(30), 1.0))
    assert (verdict.outcome, verdict.method, verdict.proved) == ("bug", "commutator bounds", True)


@pytest.mark.parametrize(
    ("angle", "order"), [(TIME / (1 + TIME * TIME), 2), (TIME.arctan(), 2), ((1 + TIME).log(), 1)]
)
def test_an_angle_may_be_any_smooth_function_of_the_time(angle, order):
    circuit = QuantumCircuit(1)
    circuit.rz(2 * angle, 0)
    assert order_of(circuit, "Z") == order


def test_commuting_terms_are_exact_at_any_width_and_time():
    hamiltonian = SparsePauliOp.from_sparse_list([("ZZ", [i, i + 1], 1 + i / 7) for i in range(39)], 40)
    circuit = formula(hamiltonian[::-1], 30.0)
    assert check(circuit, Evolves(hamiltonian, 30.0)).proved
    assert check(circuit, Evolves(hamiltonian, 30.0)).passed
    assert check(circuit, Evolves(hamiltonian, 30.1)).outcome == "bug"


def test_a_device_runs_a_proved_circuit_against_its_own_gates():
    hamiltonian = heisenberg(2)
    circuit, expected = formula(hamiltonian, TIME), Evolves(hamiltonian, TIME)
    verdict = check(circuit, expected, backend="fake_manila", parameters={"time": 2.0})
    assert verdict.passed
    assert 0 < verdict.device_error < 0.3
    assert "The device ran it with time = 2." in str(verdict)
    with pytest.raises(UsageError, match="Counts alone cannot show an order"):
        check(circuit, expected, backend="fake_manila", exact=False)


def test_shots_that_would_take_minutes_are_refused_at_once():
    hamiltonian = heisenberg(40)
    with pytest.raises(UsageError, match=r"seconds or more to simulate.*the logic is right"):
        check(formula(hamiltonian, TIME, order=2), Evolves(hamiltonian, TIME), backend="fake_fez")


def test_rounding_that_dropped_terms_could_explain_proves_no_lower_order(monkeypatch):
    monkeypatch.setattr(
        "pytest_qomino._hamiltonians.order.most_from_dropped_terms", lambda _: np.full(4, 9.0)
    )
    hamiltonian = SparsePauliOp(["X", "Z"])
    with pytest.raises(UsageError, match=r"could be all that is left at t\^2"):
        check(formula(hamiltonian, TIME), Evolves(hamiltonian, TIME, order=2))


def test_counts_alone_judge_a_narrow_circuit_at_one_time():
    circuit, settings = formula(SparsePauliOp("XY"), 0.8), {"backend": "fake_manila", "exact": False}
    assert check(circuit, Evolves("XY", 0.8), **settings).passed
    assert check(circuit, Evolves("XY", -0.8), **settings).outcome == "bug"


def _one_gate(add):
    circuit = QuantumCircuit(1, 1)
    add(circuit)
    circuit.rz(2 * TIME, 0)
    return circuit


@pytest.mark.parametrize(
    ("add", "arguments", "message"),
    [
        (lambda c: c.measure(0, 0), {}, "This one has instruction 0: measure"),
        (lambda c: c.initialize("1"), {}, "without what prepares"),
        (lambda c: c.rz(abs(TIME), 0), {}, "no real power series at time = 0"),
        (lambda c: c.rz(1 / TIME, 0), {}, "no real power series at time = 0"),
        (lambda c: c.rz(Parameter("J"), 0), {}, r"unbound parameters: \['J'\]"),
        (
            lambda c: c.append(HamiltonianGate(np.eye(2), TIME), [0]),
            {},
            "must have a definition while 'time'",
        ),
        (lambda c: None, {"initial": "1"}, "chooses the inputs itself"),
        (lambda c: None, {"global_phase": "check"}, "leaves out its global phase"),
    ],
)
def test_a_circuit_without_an_order_is_refused(add, arguments, message):
    with pytest.raises(UsageError, match=message):
        check(_one_gate(add), Evolves("Z", TIME), **arguments)


@pytest.mark.parametrize(
    ("hamiltonian", "time", "order", "message"),
    [
        ("Z", TIME, 5, "from 1 to 4"),
        ("Z", TIME, True, "from 1 to 4"),
        ("Z", 0.5, 2, "at one time a circuit has no order"),
        ("Z", "t", 1, "the circuit's Parameter, or a finite real number"),
        ("Z", math.nan, 1, "a finite real number"),
        ("Z", TIME + 1, 1, "a multiple of it"),
        ("Z", TIME**2, 1, "a multiple of it"),
        ("Z", Parameter("tt"), 1, "the circuit's parameters are .'time'."),
        ("Z", 0.5, 1, "unbound parameters"),
        ("Z", 1e12, 1, "Check the units"),
        ("I", TIME, 1, "a multiple of the identity"),
        ("ZZ", TIME, 1, "acts on 2 qubits"),
        ({"Z": 1j}, TIME, 1, "The Hamiltonian .* is not Hermitian"),
        (None, TIME, 1, "Evolves got the Hamiltonian None"),
    ],
)
def test_bad_arguments_are_refused(hamiltonian, time, order, message):
    with pytest.raises(UsageError, match=message):
        check(_one_gate(lambda _: None), Evolves(hamiltonian, time, order=order))


def test_too_many_commutators_are_refused(monkeypatch):
    monkeypatch.setattr("pytest_qomino._hamiltonians.series.MAX_COMMUTATORS", 100)
    hamiltonian = heisenberg(4)
    with pytest.raises(UsageError, match=r"commutators of 3 terms are too many.*lower order"):
        check(formula(hamiltonian, TIME, order=4), Evolves(hamiltonian, TIME, order=4))
    assert check(formula(hamiltonian, TIME), Evolves(hamiltonian, TIME, order=4)).outcome == "bug"

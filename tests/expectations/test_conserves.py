from random import Random

import numpy as np
import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Parameter
from qiskit.circuit.library import XXPlusYYGate, efficient_su2
from qiskit.quantum_info import SparsePauliOp
from qiskit.transpiler import CouplingMap
from qiskit_aer import AerSimulator
from qiskit_aer.noise import NoiseModel, ReadoutError

from pytest_qomino import Conserves, UsageError, check
from tests.twins.hamiltonians import formula, heisenberg, number, random_hopping

WIDTH = 30
HOPPING = random_hopping(Random(0), WIDTH, 300)


def with_first(add, circuit=HOPPING):
    start = circuit.copy_empty_like()
    add(start)
    return start.compose(circuit)


def test_a_wide_deep_circuit_is_proved_to_conserve_each_observable():
    ones = number(WIDTH)
    verdict = check(HOPPING, Conserves(ones, "Z" * WIDTH, (ones @ ones).simplify()))
    assert (verdict.outcome, verdict.method, verdict.proved) == ("pass", "Pauli propagation", True)


def test_one_fault_in_the_middle_is_proved_and_named():
    circuit = QuantumCircuit(WIDTH).compose(HOPPING)
    circuit.rxx(0.01, 3, 17)
    verdict = check(circuit.compose(HOPPING), Conserves("Z" * WIDTH, number(WIDTH)))
    assert (verdict.outcome, verdict.proved) == ("bug", True)
    assert "observable 2 of 2" in verdict.reason
    assert f"instruction {len(HOPPING.data)}: rxx(0.01) on qubits 3, 17" in verdict.diagnosis[0]
    assert (len(HOPPING.data),) in [suspect.path for suspect in verdict.suspects[:3]]


def test_growth_that_later_gates_undo_is_no_bug(monkeypatch):
    rng, scrambler = Random(1), QuantumCircuit(14)
    for _ in range(150):
        first, second = rng.sample(range(14), 2)
        scrambler.u(rng.random(), rng.random(), rng.random(), first)
        scrambler.cx(first, second)
    monkeypatch.setattr("pytest_qomino._engines.conservation.MAX_CARRYING_WORK", 0)
    with pytest.raises(
        UsageError, match=r"between 0 and .* It stops at instruction 0: u.*unless later gates"
    ):
        check(scrambler.compose(scrambler.inverse()), Conserves(number(14)))


@pytest.mark.parametrize("method", ["Pauli propagation", "matrix product state"])
def test_faults_in_every_layer_are_proved_by_one_letter_or_else_one_input(method, monkeypatch):
    if method != "Pauli propagation":
        monkeypatch.setattr("pytest_qomino._engines.conservation.least_commutator", lambda *_: 0.0)
    ansatz = efficient_su2(WIDTH)
    verdict = check(ansatz, Conserves(number(WIDTH)), parameters=[1.0] * ansatz.num_parameters)
    assert (verdict.outcome, verdict.method, verdict.proved) == ("bug", method, True)


def test_a_ladder_that_is_never_undone_is_proved_by_one_particle():
    circuit = QuantumCircuit(40)
    for _ in range(4):
        circuit.cx(range(39), range(1, 40))
        for site in [*range(0, 39, 2), *range(1, 39, 2)]:
            circuit.append(XXPlusYYGate(1 + site / 40), [site, site + 1])
    verdict = check(circuit, Conserves(number(40)))
    assert (verdict.outcome, verdict.method, verdict.proved) == ("bug", "few amplitudes", True)


def test_a_gate_too_wide_to_carry_terms_through_is_refused_in_a_wide_circuit():
    circuit = QuantumCircuit(13)
    circuit.cz(range(12), range(1, 13))
    circuit.unitary(np.diag(np.exp(1j * np.arange(64) ** 2)), range(6))
    with pytest.raises(UsageError, match="as a matrix on over 5 qubits"):
        check(circuit, Conserves(number(13)))


def test_unbound_parameters_are_sampled():
    theta, circuit = Parameter("theta"), QuantumCircuit(2)
    circuit.rxx(theta, 0, 1)
    circuit.ryy(theta, 0, 1)
    verdict = check(circuit, Conserves(number(2)))
    assert (verdict.outcome, verdict.proved) == ("pass", False)
    assert check(circuit, Conserves(number(2)), parameters=[0.3]).proved
    circuit.rx(1e-7 * theta, 0)  # It shows only at the parameter's own scale.
    verdict = check(circuit, Conserves(number(2)))
    assert verdict.outcome == "bug"
    assert verdict.reason.startswith("with theta = ")
    assert verdict.suspects[0].path == (2,)


def test_a_conserved_mean_is_not_enough():
    circuit = QuantumCircuit(2)
    circuit.x([0, 1])
    assert check(circuit, Conserves("ZZ")).passed
    assert check(circuit, Conserves(number(2))).outcome == "bug"


@pytest.mark.parametrize("scale", [1e-12, 1, 1e12])
def test_a_small_coefficient_is_not_lost_in_any_units(scale):
    observable = SparsePauliOp(["II", "IZ", "ZI"], [1e7 * scale, scale, 1e-8 * scale])
    circuit = QuantumCircuit(2)
    circuit.rzz(0.4, 0, 1)
    assert check(circuit, Conserves(observable)).passed
    circuit.rx(0.01, 1)
    assert check(circuit, Conserves(observable)).outcome == "bug"


def test_a_coefficient_that_rounding_could_hide_gives_no_pass():
    with pytest.raises(UsageError, match="observable of their own"):
        check(QuantumCircuit(2), Conserves({"IZ": 1, "ZI": 1e-13}))


def test_min_fidelity_sets_how_much_may_leak():
    circuit = with_first(lambda c: c.rx(0.01, 5))
    assert check(circuit, Conserves(number(WIDTH))).outcome == "bug"
    assert check(circuit, Conserves(number(WIDTH)), min_fidelity=0.9999).passed


@pytest.mark.parametrize(
    "prepare",
    [
        lambda c: c.x(range(3)),
        lambda c: c.h(c.qubits),
        lambda c: c.prepare_state([0, 0.6, 0.8, 0], [0, 1]),
        lambda c: (c.h(0), c.cx(0, 1), c.barrier()),
    ],
)
def test_a_preparation_is_told_apart_from_a_fault(prepare):
    circuit = with_first(prepare)
    assert "preparation of the initial state, leave it out" in str(
        check(circuit, Conserves(number(WIDTH))).diagnosis
    )
    circuit = with_first(prepare, random_hopping(Random(0), 5, 20))
    circuit.rxx(0.3, 0, 1)
    assert "leave it out" not in str(check(circuit, Conserves(number(5))).diagnosis)


def test_qubits_that_the_observable_leaves_out_take_any_input():
    circuit = QuantumCircuit(3)
    circuit.cx(2, 0)
    assert check(circuit, Conserves(number(2)), qubits=[0, 1]).outcome == "bug"
    assert check(circuit, Conserves(number(2), clean_ancillas=[2])).passed
    circuit.cx(1, 2)
    assert "do not return to 0" in check(circuit, Conserves(number(2), clean_ancillas=[2])).reason


def test_each_spin_is_followed_through_routing_over_spare_qubits():
    def routed(circuit):
        return transpile(
            circuit,
            basis_gates=["cz", "rz", "sx", "x"],
            coupling_map=CouplingMap.from_grid(5, 5),
            initial_layout=Random(0).sample(range(25), 14),
            optimization_level=2,
            seed_transpiler=0,
        )

    half = random_hopping(Random(2), 7, 20)
    circuit, spins = half.tensor(half), (number(14, range(7)), number(14, range(7, 14)))
    compiled = routed(circuit)
    assert check(compiled, Conserves(*spins)).passed
    assert check(compiled, Conserves(*(spin.apply_layout(compiled.layout) for spin in spins))).passed
    circuit.append(XXPlusYYGate(0.5), [6, 7])
    compiled = routed(circuit.compose(half.tensor(half)))
    assert check(compiled, Conserves(number(14))).passed
    verdict = check(compiled, Conserves(*spins))
    assert verdict.outcome == "bug"
    assert "before it is transpiled" in verdict.diagnosis[0]


def test_observables_need_not_be_diagonal():
    width = 12
    isotropic = SparsePauliOp.from_sparse_list(
        [(letters, [site, site + 1], 1) for site in range(width - 1) for letters in ("XX", "YY", "ZZ")], width
    )
    spins = [SparsePauliOp.from_sparse_list([(axis, [q], 1) for q in range(width)], width) for axis in "XYZ"]
    total = sum(spin @ spin for spin in spins)
    assert check(formula(isotropic, 0.7, reps=2), Conserves(*spins, total)).passed
    assert check(formula(heisenberg(width), 0.7), Conserves(spins[0])).outcome == "bug"


def test_the_device_error_is_the_share_of_shots_that_leave_the_value():
    noise = NoiseModel()
    noise.add_all_qubit_readout_error(ReadoutError([[0.9, 0.1], [0.1, 0.9]]))
    circuit = random_hopping(Random(3), 3, 6)
    verdict = check(circuit, Conserves("ZZZ"), backend=AerSimulator(noise_model=noise), shots=4000)
    assert verdict.passed
    assert verdict.device_error == pytest.approx((1 - 0.8**3) / 2, abs=0.025)
    assert check(circuit, Conserves("ZZZ"), backend=noise, max_device_error=0.1).outcome == "noise"


def test_a_device_measures_each_observable_along_its_own_axes():
    circuit = formula(SparsePauliOp(["XX", "YY", "ZZ"]), 0.4)
    spins = [{f"I{axis}": 1, f"{axis}I": 1} for axis in "XYZ"]
    verdict = check(circuit, Conserves(*spins, {"XX": 1, "YY": 1}), backend=AerSimulator())
    assert (verdict.outcome, verdict.device_error) == ("pass", 0)
    assert "did not run 1 observable" in str(verdict)
    with pytest.raises(UsageError, match=r"No one basis.*the logic is right"):
        check(circuit, Conserves({"XX": 1, "YY": 1}), backend=AerSimulator())


def test_counts_alone_can_prove_a_bug_but_no_pass():
    circuit, settings = random_hopping(Random(3), 3, 3), {"backend": "fake_manila", "exact": False}
    assert check(circuit, Conserves(number(3)), **settings).outcome == "undecided"
    circuit.x(1)
    assert check(circuit, Conserves(number(3)), **settings).outcome == "bug"


@pytest.mark.parametrize(
    ("add", "observables", "message"),
    [
        (lambda c: None, [], "no observable"),
        (lambda c: None, ["ZZ", "Z"], "on 1 and on 2 qubits"),
        (lambda c: None, ["II"], "a multiple of the identity"),
        (lambda c: None, ["ZZZ"], "acts on 3 qubits"),
        (lambda c: None, [["ZI", "IZ"]], "one sum or several observables"),
        (lambda c: None, [3.5], "Conserves got the observable 3.5"),
        (lambda c: c.initialize("01"), ["ZZ"], "If that prepares the initial state, leave it out"),
        (lambda c: c.measure(0, 0), ["ZZ"], "instruction 0: measure"),
    ],
)
def test_bad_input_is_refused(add, observables, message):
    circuit = QuantumCircuit(2, 1)
    add(circuit)
    circuit.cz(0, 1)
    with pytest.raises(UsageError, match=message):
        check(circuit, Conserves(*observables))

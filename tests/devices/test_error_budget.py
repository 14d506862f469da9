"""Where a device's errors come from, on devices whose errors are easy to add up by hand."""

import math

import pytest
import qiskit
from qiskit import QuantumCircuit
from qiskit.circuit import Delay, Measure, Parameter
from qiskit.circuit.library import CXGate, UGate
from qiskit.providers import QubitProperties
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import InstructionProperties, Target
from qiskit_aer.noise import NoiseModel, ReadoutError, depolarizing_error

from pytest_qomino import Distribution, Expectation, check
from pytest_qomino._oracles import advice

ALWAYS = {"error_budget": "always"}


class Line(GenericBackendV2):
    """Qubits in a row, with errors only on their links and in waiting."""

    def __init__(self, *errors):
        width = len(errors) + 1
        super().__init__(width, noise_info=False)
        self._target = Target(num_qubits=width, qubit_properties=[QubitProperties(1e-4, 1e-4)] * width)
        for gate in (UGate(*map(Parameter, "abc")), Measure(), Delay(Parameter("t"))):
            self._target.add_instruction(gate, {(qubit,): None for qubit in range(width)})
        links = {(q, q + 1)[::way]: error for q, error in enumerate(errors) for way in (1, -1)}
        self._target.add_instruction(CXGate(), {k: InstructionProperties(error=e) for k, e in links.items()})


def model(gate, readout):
    noise = NoiseModel()
    noise.add_all_qubit_quantum_error(depolarizing_error(gate, 2), "cx")
    noise.add_all_qubit_readout_error(ReadoutError([[1 - readout, readout], [readout, 1 - readout]]))
    return noise


def ghz(width, name=None):
    circuit = QuantumCircuit(width, name=name)
    circuit.h(0)
    circuit.cx(range(width - 1), range(1, width))
    return circuit


@pytest.mark.parametrize(("gate", "readout", "largest"), [(0.1, 0.01, "inverse"), (0.01, 0.1, "readout")])
def test_gates_readout_our_input_and_our_inverse_bear_their_own_errors(gate, readout, largest):
    circuit, initial = QuantumCircuit(3), QuantumCircuit(3).compose(ghz(2))
    circuit.cx(1, 2)
    budget = check(circuit, ghz(3), initial=initial, backend=model(gate, readout), **ALWAYS).error_budget
    one, read = -math.log(1 - gate * 15 / 16), -3 * math.log(1 - readout)
    total = 4 * one + read
    assert budget.error_free == pytest.approx(math.exp(-total))
    assert budget.kinds["readout"] == pytest.approx(read / total)
    costs = {"input": one, "circuit": one, "routing": 0, "inverse": 2 * one, "final_readout": read}
    assert budget.origins == pytest.approx({name: cost / total for name, cost in costs.items()})
    assert budget.largest == largest


def test_routing_and_the_worst_link_are_named():
    circuit = QuantumCircuit(3)
    for _ in range(2):
        circuit.cx([0, 1, 2], [1, 2, 0])
        circuit.barrier()
    budget = check(circuit, Distribution({"000": 1}), backend=Line(0.001, 0.02), **ALWAYS).error_budget
    assert budget.origins["routing"] >= 3 / 9 - 1e-9
    assert budget.origins["inverse"] == 0
    assert next(iter(budget.links)) == (1, 2)
    assert check(ghz(3), ghz(3), backend=Line(0.001, 0.02), **ALWAYS).error_budget.origins["routing"] == 0


def test_the_dearest_sub_circuit_is_named_inside_a_wrapper_and_the_advice_follows():
    inner = QuantumCircuit(4, name="wrapper")
    inner.append(ghz(2, "short").to_gate(), [0, 1])
    inner.append(ghz(4, "long").to_gate(), range(4))
    circuit = QuantumCircuit(4)
    circuit.append(inner.to_gate(), range(4))
    expected = Expectation("ZZZZ", 0.0)
    verdict = check(circuit, expected, backend=model(0.02, 0), max_device_error=1e-4, retry_budget=0)
    assert verdict.outcome == "noise"
    assert verdict.error_budget.sub_circuits == pytest.approx({"long": 0.75, "short": 0.25})
    assert "Two-qubit gates cost most, above all those of your circuit. Use fewer, in long first." in str(
        verdict
    )
    assert "shorter circuit" not in str(verdict)


def test_a_delay_is_idling_and_only_errors_in_the_light_cone_count():
    circuit = QuantumCircuit(3)
    circuit.x(0)
    circuit.delay(10, 0, unit="us")
    circuit.cx(1, 2)
    budget = check(circuit, "1", qubits=[0], backend=Line(0.1, 0.1), **ALWAYS).error_budget
    assert (budget.largest, budget.kinds["idling"], budget.links) == ("idling", pytest.approx(1), {})


def test_a_part_that_cannot_reach_what_is_measured_is_not_blamed():
    circuit = QuantumCircuit(7)
    circuit.append(ghz(4, "aside").to_gate(), range(1, 5))
    circuit.append(ghz(2, "seen").to_gate(), [5, 6])
    verdict = check(circuit, ghz(2), qubits=[5, 6], backend=model(0.02, 0), **ALWAYS)
    assert verdict.error_budget.sub_circuits == pytest.approx({"cx": 0.5})


def test_each_round_of_a_loop_costs():
    circuit = QuantumCircuit(2, 1)
    circuit.h(0)
    circuit.measure(0, 0)
    with circuit.for_loop(range(20)):
        with circuit.if_test((0, 1)):
            circuit.x(1)
        circuit.cx(0, 1)
    budget = check(circuit, "0", qubits=[1], backend=model(0.01, 0.03), **ALWAYS).error_budget
    assert budget.error_free == pytest.approx((1 - 0.01 * 15 / 16) ** 20 * 0.97**2)
    assert (budget.largest, budget.origins["routing"]) == ("two_qubit_gates", 0)


@pytest.mark.parametrize("error", [0.01, 0.05])
@pytest.mark.parametrize("has_break", [False, True])
def test_a_loop_that_ends_on_a_condition_costs_what_its_rounds_do(error, has_break):
    if has_break and qiskit.__version__.startswith("2.3."):
        pytest.skip("The transpiler of Qiskit 2.3 fails on this break.")
    circuit = QuantumCircuit(2, 1)
    circuit.cx(0, 1)
    circuit.x(0)
    circuit.measure(0, 0)
    with circuit.for_loop(range(500)) if has_break else circuit.while_loop((0, 1)):
        circuit.cx(0, 1)
        circuit.barrier()
        circuit.cx(0, 1)
        circuit.reset(0)
        circuit.ry(2.4, 0)
        circuit.measure(0, 0)
        if has_break:
            with circuit.if_test((0, 0)):
                circuit.break_loop()
    budget = check(circuit, "00", backend=model(error, 0), **ALWAYS).error_budget
    again, gate = math.sin(1.2) ** 2, 1 - error * 15 / 16
    assert budget.error_free == pytest.approx(gate * (1 - again) * gate**2 / (1 - again * gate**2), rel=1e-4)
    assert budget.part_to_cut == ("for_loop" if has_break else "while_loop")


def test_gates_that_would_cancel_without_their_neighbours_are_still_the_dearest():
    circuit = QuantumCircuit(2)
    for _ in range(6):
        circuit.cx(0, 1)
        circuit.rz(0.7, 1)
        circuit.cx(0, 1)
        circuit.rx(0.4, [0, 1])
    budget = check(circuit, circuit, backend="fake_manila", **ALWAYS).error_budget
    assert (budget.largest, budget.part_to_cut) == ("two_qubit_gates", "cx")


@pytest.mark.parametrize("readout", [0.005, 0.02, 0.03, 0.05, 0.1])
def test_the_advice_starts_from_the_first_figure(readout):
    budget = check(ghz(4), ghz(4), backend=model(0.03, readout), **ALWAYS).error_budget
    _, by_kind, *_, advice = str(budget).splitlines()
    assert by_kind.split()[2] == advice.split()[0].lower()


@pytest.mark.parametrize("device", ["fake_manila", "fake_fez"])
def test_the_shares_add_up_to_the_forecast(device, monkeypatch):
    from pytest_qomino._devices import budget as module

    costs, original = [], module._with_routing
    monkeypatch.setattr(
        module,
        "_with_routing",
        lambda items, *rest: costs.extend(i.cost for i in items) or original(items, *rest),
    )
    circuit = QuantumCircuit(4, 1)
    circuit.compose(ghz(3), inplace=True)
    circuit.cx(2, 0)
    circuit.measure(3, 0)
    with circuit.if_test((0, 1)):
        circuit.x(3)
    budget = check(circuit, ghz(2), qubits=[1, 2], initial="0000", backend=device, min_fidelity=0.2, **ALWAYS)
    budget = budget.error_budget
    assert sum(costs) == pytest.approx(-math.log(budget.error_free))
    assert (sum(budget.kinds.values()), sum(budget.origins.values())) == pytest.approx((1, 1))


def test_a_pass_has_none_unless_asked_and_a_failing_budget_costs_no_verdict(monkeypatch):
    assert check(ghz(2), ghz(2), backend="fake_manila").error_budget is None
    monkeypatch.setattr(advice, "budget_of", lambda *_: 1 / 0)
    verdict = check(ghz(2), ghz(2), backend="fake_manila", **ALWAYS)
    assert verdict.passed
    assert "No error budget could be made" in verdict.notes[0]

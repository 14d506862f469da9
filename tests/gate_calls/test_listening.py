import inspect

import pytest
from qiskit import QuantumCircuit
from qiskit.circuit import CircuitInstruction, Parameter
from qiskit.circuit.library import SGate, get_standard_gate_name_mapping

from pytest_qomino._gate_calls.listening import ADDING, listening


def heard(build, **options):
    calls = []

    def on_call(call):
        call.run()
        calls.append((call.method, [each.name for each in call.added], call.site, call.depth))

    with listening(on_call, lambda file: file == __file__, **options):
        build()
    return calls


def test_qiskit_is_patched_only_while_someone_listens():
    before = dict(vars(QuantumCircuit))
    with listening(print, bool):
        with listening(print, bool, {"h", "inverse"}):
            assert QuantumCircuit.inverse is not before["inverse"]
        assert QuantumCircuit.inverse is before["inverse"]
        assert QuantumCircuit.h is not before["h"]
    assert dict(vars(QuantumCircuit)) == before


def test_every_method_that_returns_instructions_is_known():
    public = {name: each for name, each in vars(QuantumCircuit).items() if name[0] != "_"}
    adding = {
        name
        for name, each in public.items()
        if inspect.isfunction(each) and "InstructionSet" in str(each.__annotations__.get("return"))
    }
    assert adding | (public.keys() & get_standard_gate_name_mapping().keys()) <= ADDING | {"global_phase"}


def test_the_calls_that_qiskit_makes_belong_to_the_outermost():
    circuit = QuantumCircuit(2)
    calls = heard(lambda: (circuit.h([0, 1]), circuit.measure_all()))
    assert [call[:2] for call in calls] == [
        ("h", ["h", "h"]),
        ("measure_all", ["barrier", "measure", "measure"]),
    ]


def test_two_calls_in_a_line_have_two_sites_and_a_loop_has_one():
    circuit = QuantumCircuit(1)
    line = inspect.currentframe().f_lineno + 1
    sites = [call[2] for call in heard(lambda: [circuit.compose(circuit).compose(circuit) for _ in "ab"])]
    assert sites[:2] == sites[2:]
    assert sites[0] != sites[1]
    assert {(site.file, site.line) for site in sites} == {(__file__, line)}


@pytest.mark.parametrize("front", [False, True])
@pytest.mark.parametrize("inplace", [False, True])
def test_a_listener_replaces_what_compose_added(front, inplace):
    circuit, other = QuantumCircuit(1), QuantumCircuit(1)
    circuit.rx(Parameter("a"), 0)
    other.x(0)
    other.ry(Parameter("b"), 0)

    def on_call(call):
        call.run()
        assert [each.name for each in call.added] == ["x", "ry"]
        call.replace([CircuitInstruction(SGate(), circuit.qubits)])

    with listening(on_call, lambda file: file == __file__):
        result = circuit.compose(other, None, None, front, inplace=inplace) or circuit
    assert [each.name for each in result.data] == (["s", "rx"] if front else ["rx", "s"])
    assert [each.name for each in result.parameters] == ["a"]


def test_a_listener_changes_a_gate_and_a_condition_of_a_block():
    circuit, expected = QuantumCircuit(2, 1), QuantumCircuit(2, 1)

    def on_call(call):
        if call.method == "if_test":
            call.set_argument("condition", (0, 0))
        call.run()
        if call.depth:
            call.replace([*call.added, CircuitInstruction(SGate(), [circuit.qubits[1]])])

    with listening(on_call, lambda file: file == __file__), circuit.if_test((0, 1)):
        circuit.x(0)
    with expected.if_test((0, 0)):
        expected.x(0)
        expected.s(1)
    assert circuit == expected


def test_all_of_a_new_circuit_counts_as_added():
    circuit = QuantumCircuit(1)
    circuit.s(0)
    assert heard(lambda: circuit.inverse(), methods={"inverse"})[0][:2] == ("inverse", ["sdg"])

"""`Transpiles`: what passes, what fails, and whom a failure names."""

import itertools
import random
import threading

import pytest
from hypothesis import Phase, given, settings
from qiskit import QuantumCircuit, QuantumRegister, transpile
from qiskit.circuit import Gate, Parameter, Qubit
from qiskit.circuit.library import QFTGate, RZGate, XGate, quantum_volume
from qiskit.converters import circuit_to_dag, dag_to_circuit
from qiskit.passmanager import ConditionalController, DoWhileController
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.transpiler import (
    AnalysisPass,
    CouplingMap,
    Layout,
    PassManager,
    TransformationPass,
    generate_preset_pass_manager,
    passes,
)

from pytest_qomino import Equivalent, PostSelected, Transpiles, UsageError, check, qomino_assert
from pytest_qomino._circuits.gates import STANDARD_GATES
from pytest_qomino._core.scope import Scope, entered
from pytest_qomino._gate_calls.recording import recording
from pytest_qomino._passes.printing import code_of
from pytest_qomino._passes.shrinking import Small, is_call
from pytest_qomino.strategies import circuits

LINE = CouplingMap.from_line(5)


class MergeRz(TransformationPass):
    def __init__(self, sign=1):
        super().__init__()
        self.sign = sign

    def run(self, dag):
        for first, *others in dag.collect_runs(["rz"]):
            if others:
                angle = first.op.params[0] + self.sign * sum(node.op.params[0] for node in others)
                dag.substitute_node(first, RZGate(angle))  # the merge
            for node in others:
                dag.remove_op_node(node)
        return dag


class Drop(TransformationPass):
    def __init__(self, name):
        super().__init__()
        self.dropped = name

    def run(self, dag):
        for node in dag.named_nodes(self.dropped):
            dag.remove_op_node(node)  # the removal
        return dag


class Edit(TransformationPass):
    """`change` edits the circuit in place, or returns another."""

    def __init__(self, change):
        super().__init__()
        self.change = change

    def run(self, dag):  # the method
        circuit = dag_to_circuit(dag)
        result = self.change(circuit)
        return circuit_to_dag(result if isinstance(result, QuantumCircuit) else circuit)


class Flip(TransformationPass):
    def run(self, dag):
        dag.apply_operation_back(XGate(), dag.qubits[:1])
        return dag


class Unflip(Flip):
    pass


class ForgetfulSwap(passes.BasicSwap):
    def run(self, dag):
        routed = super().run(dag)
        del self.property_set["final_layout"]
        return routed


def sample(width=4, register="q"):
    circuit = QuantumCircuit(QuantumRegister(width, register))
    for qubit in range(width):
        circuit.ry(0.3 + qubit, qubit)
    circuit.cx(0, width - 1)
    circuit.rz(0.3, 1)
    circuit.rz(0.4, 1)
    circuit.swap(0, 1)
    circuit.cx(1, 2)
    circuit.t(2)
    circuit.cx(2, 0)
    circuit.h(0)
    circuit.h(0)
    return circuit


def placing(*layout, coupling=LINE):
    return [
        passes.SetLayout(list(layout)),
        passes.FullAncillaAllocation(coupling),
        passes.EnlargeWithAncilla(),
        passes.ApplyLayout(),
    ]


def pasted(verdict, circuit):
    names = {"QuantumCircuit": QuantumCircuit, "circuit": circuit}
    exec("\n".join(line.strip() for line in verdict.diagnosis if line.startswith("    ")), names)
    return names["small"]


def line_of(comment):
    with open(__file__, encoding="utf-8") as file:
        return next(f"here:{n}" for n, text in enumerate(file, 1) if text.rstrip().endswith(f"# {comment}"))


@pytest.mark.parametrize(
    "wrap",
    [
        lambda one: one,
        lambda one: [passes.Depth(), [one]],
        lambda one: (PassManager([one]), passes.InverseCancellation()),
        lambda one: PassManager([ConditionalController([one], lambda _: True)]),
        lambda one: DoWhileController(
            [one, passes.Size(), passes.FixedPoint("size")], lambda p: not p["size_fixed_point"]
        ),
    ],
)
def test_passes_in_any_form(wrap):
    assert check(wrap(MergeRz()), Transpiles(sample())).proved
    verdict = check(wrap(MergeRz(-1)), Transpiles(sample()))
    assert verdict.outcome == "bug"
    assert verdict.reason.startswith("MergeRz ")


def test_a_required_pass_is_named_itself():
    outer = passes.InverseCancellation()
    outer.requires = [Drop("t")]
    assert check(outer, Transpiles(sample())).reason == "Drop (pass 1 of 2) changes what the circuit does."


@pytest.mark.parametrize(
    ("level", "width", "register"), [(0, 4, "q"), (1, 5, "data"), (2, 5, "q"), (3, 4, "data")]
)
def test_a_fault_at_any_stage_of_a_preset_manager(level, width, register):
    """Every stage before the fault must be read as right, whatever layout is pending there."""
    backend = GenericBackendV2(5, coupling_map=LINE, seed=1)
    manager = generate_preset_pass_manager(level, backend, seed_transpiler=2, qubits_initially_zero=False)
    circuit = sample(width, register)
    assert check(manager, Transpiles(circuit)).proved
    quick = Scope()
    quick.finds_suspects = False
    for stage in ("post_init", "post_layout", "post_routing", "post_optimization"):
        setattr(manager, stage, PassManager([Edit(lambda c: c.x(c.qubits))]))
        with entered(quick):
            assert check(manager, Transpiles(circuit)).reason.startswith("Edit (pass"), stage
        setattr(manager, stage, None)


@pytest.mark.parametrize("register", ["q", "data"])
@pytest.mark.parametrize("width", [4, 5])
def test_a_layout_counts_only_once_it_is_applied(width, register):
    steps = [passes.ElidePermutations(), *placing(*[3, 0, 4, 1, 2][:width]), passes.BasicSwap(LINE)]
    for count in range(1, len(steps) + 1):
        assert check(steps[1 : count + 1], Transpiles(sample(width, register))), count
        verdict = check([*steps[:count], Drop("t"), *steps[count:]], Transpiles(sample(width, register)))
        assert verdict.reason.startswith(f"Drop (pass {count + 1} of")


def test_a_layout_that_is_said_to_be_applied_must_be():
    class Idle(passes.ApplyLayout):
        def run(self, dag):
            return dag

    assert check([*placing(3, 0, 4, 1, 2)[:3], Idle()], Transpiles(sample(5))).reason.startswith("Idle")
    assert check([passes.SetLayout([3, 0, 4, 1]), MergeRz()], Transpiles(sample(4)))  # It is too narrow yet.


@pytest.mark.parametrize("named", [{}, {"clbits": [0]}])
def test_a_pass_that_may_have_applied_the_layout_gets_no_benefit_of_the_doubt(named):
    class Apply(TransformationPass):
        def __init__(self, wires):
            super().__init__()
            self.wires = wires

        def run(self, dag):
            return circuit_to_dag(QuantumCircuit(5, 1).compose(dag_to_circuit(dag), self.wires))

    circuit, wires = QuantumCircuit(5, 1).compose(sample(5)), [3, 0, 4, 1, 2]
    circuit.measure(0, 0)
    assert check([passes.SetLayout(wires), Apply(wires)], Transpiles(circuit), **named)
    with pytest.raises(UsageError, match=r"after Apply.*is still to be applied"):
        check([passes.SetLayout(wires), Apply(range(5))], Transpiles(circuit), **named)
    assert check([passes.SetLayout(wires), passes.InverseCancellation()], Transpiles(circuit), **named)
    assert check(passes.SabreLayout(LINE, skip_routing=True, seed=1), Transpiles(circuit), **named)


def test_a_change_that_qiskits_equality_overlooks_has_its_culprit():
    class Turn(Gate):
        def __init__(self, angle):
            super().__init__("turn", 1, [])
            self.angle = angle

        def __array__(self, dtype=None, copy=None):
            return RZGate(self.angle).to_matrix()

    class Retune(TransformationPass):
        def run(self, dag):
            for node in dag.named_nodes("turn"):
                dag.substitute_node(node, Turn(1.0))
            return dag

    circuit = sample()
    circuit.append(Turn(0.1), [0])
    verdict = check([passes.InverseCancellation(), Retune()], Transpiles(circuit))
    assert verdict.reason == "Retune (pass 2 of 2) changes what the circuit does."


def test_an_input_with_a_gate_that_has_no_definition():
    circuit = sample()
    circuit.append(Gate("pulse", 1, [0.1]), [1])
    assert check(MergeRz(), Transpiles(circuit)).proved
    assert check(MergeRz(-1), Transpiles(circuit)).reason == "MergeRz changes what the circuit does."
    assert check(Drop("pulse"), Transpiles(circuit)).outcome == "undecided"


def test_a_middle_stage_that_a_later_pass_mends_is_not_blamed():
    assert check([Flip(), Unflip()], Transpiles(sample()))
    assert check([Flip(), Unflip(), Drop("t")], Transpiles(sample())).reason.startswith("Drop (pass 3 of 3)")
    assert check([Drop("t"), Flip(), MergeRz(-1)], Transpiles(sample())).reason.startswith("Drop (pass 1 of")


def test_among_many_stages():
    steps = [Edit(lambda circuit: circuit.id(0)) for _ in range(40)]
    steps.insert(7, Drop("t"))
    quick = Scope()
    quick.finds_suspects = False
    with entered(quick):
        assert check(steps, Transpiles(sample())).reason.startswith("Drop (pass 8 of 41)")


def test_a_stage_that_cannot_be_judged_is_not_passed_over():
    hide = Edit(lambda circuit: circuit.append(Gate("marker", 1, []), [0]))
    assert check([hide, Drop("marker")], Transpiles(sample()))
    verdict = check([hide, MergeRz(-1), Drop("marker")], Transpiles(sample()))
    assert verdict.reason.startswith(
        "one of Edit (pass 1 of 3), MergeRz (pass 2 of 3) and Drop (pass 3 of 3)"
    )
    assert check(hide, Transpiles(sample())).outcome == "undecided"


def test_the_small_circuit_can_be_pasted():
    steps = [passes.InverseCancellation(), MergeRz(-1)]
    verdict = check(steps, Transpiles(sample()))
    small = pasted(verdict, None)
    assert (small.num_qubits, dict(small.count_ops())) == (1, {"rz": 2})
    assert check(steps, Transpiles(small)).reason == verdict.reason
    assert "MergeRz gives: rz(-0.1) on qubit 0." in verdict.diagnosis


def test_every_standard_gate_can_be_pasted():
    circuit = QuantumCircuit(4, 1)
    for gate in STANDARD_GATES.values():
        circuit.append(gate.base_class(*[0.1, 0.2, 0.3, 0.4][: len(gate.params)]), range(gate.num_qubits))
    circuit.barrier(1, 2)
    circuit.measure(2, 0)
    circuit.reset(1)
    assert all(map(is_call, circuit.data))
    names = {"QuantumCircuit": QuantumCircuit}
    exec("\n".join(code_of(Small(circuit, None))), names)
    assert names["small"] == circuit


def test_what_has_no_plain_call_is_taken_from_the_circuit():
    circuit = sample()
    circuit.rz(Parameter("a"), 0)
    circuit.rz(Parameter("b"), 0)
    circuit.rx(Parameter("c"), 3)
    assert not check(MergeRz(), Transpiles(circuit)).proved
    assert check(MergeRz(), Transpiles(circuit), parameters=[1, 2, 3]).proved
    del circuit.data[5]
    small = pasted(check(MergeRz(-1), Transpiles(circuit), parameters=[1, 2, 3]), circuit)
    assert [parameter.name for parameter in small.parameters] == ["a", "b"]
    assert check(MergeRz(-1), Transpiles(circuit), parameters={"b": 0}).passed


def test_a_library_gate_is_opened_to_shrink_it():
    verdict = check([passes.Decompose(["qft"]), Drop("cp")], Transpiles(QFTGate(4)))
    assert len(pasted(verdict, None).data) == 1


def test_a_pass_that_takes_zeros():
    circuit = QuantumCircuit(6)
    circuit.h(range(4))
    circuit.mcx([0, 1, 2], 3)
    synthesis = passes.HighLevelSynthesis(basis_gates=["u", "cx", "h", "t", "tdg", "ccx", "rccx"])
    verdict = check(synthesis, Transpiles(circuit))
    assert verdict.reason == "HighLevelSynthesis takes qubits to start in 0, and is wrong on other inputs."
    assert check(synthesis, Transpiles(circuit), initial=0)
    verdict = check([synthesis, Drop("h")], Transpiles(circuit))
    assert verdict.reason.startswith("Drop (pass 2 of 2)")
    assert "HighLevelSynthesis (pass 1 of 2) takes qubits to start in 0" in verdict.notes[0]


def test_a_bug_that_zeros_merely_hide_is_not_excused():
    circuit = QuantumCircuit(2)
    circuit.cz(0, 1)
    assert check(Drop("cz"), Transpiles(circuit), initial="00")
    assert check(Drop("cz"), Transpiles(circuit)).reason == "Drop changes what the circuit does."
    assert not check(Drop("cz"), Transpiles(circuit), initial="++")


def test_passes_that_rely_on_final_measurements():
    circuit = QuantumCircuit(3, 2)
    circuit.compose(sample(3), inplace=True)
    circuit.t(0)
    circuit.swap(1, 2)
    circuit.measure([0, 1], [0, 1])
    assert check(passes.RemoveDiagonalGatesBeforeMeasure(), Transpiles(circuit))
    moving = passes.OptimizeSwapBeforeMeasure()
    assert "check with clbits=range(2)" in str(check(moving, Transpiles(circuit)))
    for initial in (None, 0, "+r1"):
        assert check(moving, Transpiles(circuit), clbits=range(2), initial=initial)
        assert check([*placing(3, 0, 4), moving], Transpiles(circuit), clbits=range(2), initial=initial)
        assert not check(Drop("swap"), Transpiles(circuit), clbits=range(2), initial=initial)
    assert not check(Drop("measure"), Transpiles(circuit), clbits=range(2))
    assert not check(passes.RemoveFinalMeasurements(), Transpiles(circuit))


def test_only_the_named_qubits_count():
    assert check(Flip(), Transpiles(sample()), qubits=[3, 1, 2])
    assert not check(Flip(), Transpiles(sample()), qubits=[0])
    assert check(MergeRz(), Transpiles(sample()), qubits=[3, 2, 1, 0])


@pytest.mark.parametrize("is_measured", [False, True])
def test_a_router_that_forgets_its_permutation(is_measured):
    line = CouplingMap.from_line(30)
    circuit = sample(30)
    if is_measured:
        circuit.add_bits(QuantumCircuit(0, 1).clbits)
        circuit.measure(2, 0)
    assert check(passes.BasicSwap(line), Transpiles(circuit))
    verdict = check(ForgetfulSwap(line), Transpiles(circuit))
    assert verdict.reason == "ForgetfulSwap leaves the qubits in another order than the layout says."


def test_a_gate_on_the_wrong_qubits_is_no_fault_of_the_layout():
    mirror, circuit = Edit(QuantumCircuit.reverse_bits), QuantumCircuit(2)
    circuit.cx(0, 1)
    assert check(mirror, Transpiles(circuit)).reason == "Edit changes what the circuit does."
    circuit.x(0)
    assert check(mirror, Transpiles(circuit), initial=0).reason == "Edit changes what the circuit does."


def test_qubits_that_a_pass_adds_or_drops():
    circuit = sample()
    circuit.add_register(QuantumRegister(1, "idle"))
    assert check(Edit(lambda c: c.add_bits([Qubit()])), Transpiles(circuit))
    assert check(Edit(lambda c: sample()), Transpiles(circuit))
    assert not check([Edit(lambda c: sample()), Flip()], Transpiles(circuit))
    with pytest.raises(UsageError, match="4 new qubits in place of the 5"):
        check(Edit(lambda c: sample(register="other")), Transpiles(circuit))


def test_a_layout_that_fits_nothing():
    class Spoil(AnalysisPass):
        def run(self, dag):
            self.property_set["final_layout"] = Layout({Qubit(): 0})

    with pytest.raises(UsageError, match=r"after Spoil.*layout does not fit"):
        check([*placing(0, 1, 2, 3), Spoil()], Transpiles(sample()))


def test_scheduling_and_a_circuit_that_is_transpiled_already():
    backend = GenericBackendV2(5, coupling_map=LINE, seed=1)
    circuit = transpile(sample(), backend, seed_transpiler=1)
    steps = [passes.ALAPScheduleAnalysis(target=backend.target)]
    assert check(
        [*steps, passes.PadDynamicalDecoupling(target=backend.target, dd_sequence=[XGate()] * 2)],
        Transpiles(circuit),
    )
    assert not check([*steps, Drop("sx")], Transpiles(circuit))
    assert circuit.layout is not None


def test_tiny_rotations_and_the_global_phase_are_as_in_equivalent():
    circuit = QuantumCircuit(2)
    for _ in range(60):
        circuit.rzz(5e-5, 0, 1)
        circuit.barrier()
        circuit.rz(1e-4, 0)
    for named in ({}, {"min_fidelity": 1 - 1e-6}):
        expected = check(Drop("rz")(circuit), Equivalent(circuit), **named)
        assert check(Drop("rz"), Transpiles(circuit), **named).passed == expected.passed == (not named)
    turn = Edit(lambda c: setattr(c, "global_phase", 0.5))
    assert check(turn, Transpiles(sample()))
    assert "global phase" in str(check(turn, Transpiles(sample()), global_phase="check"))


def test_the_users_circuit_stays_as_it_is():
    class Meddle(AnalysisPass):
        def run(self, dag):
            dag.metadata["seen"] = True
            for node in dag.op_nodes():
                if node.name == "own":
                    node.op.definition.x(0)
                elif node.is_control_flow():
                    node.op.blocks[0].x(0)

    def build():
        circuit = QuantumCircuit(1, 1)
        circuit.append(QuantumCircuit(1, name="own").compose(RZGate(0.5)).to_gate(), [0])
        circuit.measure(0, 0)
        with circuit.if_test((0, 1)):
            circuit.h(0)
        return circuit

    circuit = build()
    assert check(Meddle(), Transpiles(circuit)).reason.startswith("Meddle changes")
    assert (circuit, circuit.metadata) == (build(), {})


def test_a_pass_that_keeps_state_is_judged_on_its_one_run():
    class FirstTime(TransformationPass):
        def __init__(self):
            super().__init__()
            self.runs = 0

        def run(self, dag):
            self.runs += 1
            return Flip().run(dag) if self.runs == 1 else dag

    stateful = FirstTime()
    verdict = check([passes.InverseCancellation(), stateful], Transpiles(sample()))
    assert verdict.reason.startswith("FirstTime (pass 2 of 2)")
    assert "random, or keep state" in verdict.notes[0]
    assert stateful.runs == 1


def test_a_random_pass_is_still_shrunk():
    draws = itertools.chain([0], iter(random.Random(1).random, None))

    class Sometimes(Drop):
        def run(self, dag):
            return super().run(dag) if next(draws) < 0.5 else dag

    flaky = Sometimes("t")
    flaky.lock = threading.Lock()  # It cannot be copied.
    assert dict(pasted(check(flaky, Transpiles(sample())), None).count_ops()) == {"t": 1}


def test_what_a_pass_raises_goes_on_with_its_name():
    with pytest.raises(ZeroDivisionError) as raised:
        check([Flip(), Edit(lambda _: 1 / 0)], Transpiles(sample()))
    assert raised.value.__notes__ == ["Raised by Edit, pass 2 of this run."]


def test_one_input_of_a_wide_circuit():
    circuit = quantum_volume(30, 3, seed=1).decompose()
    assert check(passes.Optimize1qGatesDecomposition(["rz", "sx"]), Transpiles(circuit), initial=0)


def test_no_device_takes_part():
    verdict = check(MergeRz(), Transpiles(sample()), backend="fake_armonk", oracle="paper", exact=False)
    assert (verdict.proved, verdict.shots, verdict.backend) == (True, 0, "ideal")
    assert "backend has no effect on Transpiles." in verdict.notes


@pytest.mark.parametrize(
    ("subject", "expected", "words"),
    [
        (MergeRz, Transpiles(sample()), r"as in MergeRz\(\)"),
        (sample(), Transpiles(sample()), "The passes come first"),
        (transpile, Transpiles(sample()), "Give a pass, a list"),
        ([], Transpiles(sample()), "no pass to run"),
        (MergeRz(), Transpiles(3), "The circuit in Transpiles is 3"),
        (MergeRz(), Equivalent(sample()), r"Transpiles\(circuit\)"),
    ],
)
def test_bad_input(subject, expected, words):
    with pytest.raises(UsageError, match=words):
        check(subject, expected)


def test_it_stands_inside_no_other_expectation():
    with pytest.raises(UsageError, match="cannot hold Transpiles"):
        PostSelected(Transpiles(sample()), given={0: 0})


@pytest.mark.parametrize(
    ("wrong", "comment"),
    [(MergeRz(-1), "the merge"), (Drop("t"), "the removal"), (Edit(QuantumCircuit.clear), "the method")],
)
def test_the_line_in_the_pass(wrong, comment):
    scope = Scope()
    scope.records_lines = True
    with entered(scope), recording(lambda file: "here" if file == __file__ else None):
        circuit = sample()
        first = check([Flip(), Unflip(), wrong], Transpiles(circuit)).suspects[0]
    assert first.place.rpartition(":")[2] == line_of(comment).rpartition(":")[2]


def test_a_property_in_one_line():
    @settings(max_examples=40, derandomize=True, database=None, deadline=None, phases=[Phase.generate])
    @given(circuits(gates=["rz", "cx"]))
    def keeps(merge, circuit):
        qomino_assert(merge, Transpiles(circuit))

    keeps(MergeRz())
    with pytest.raises(AssertionError, match=r"(?s)BUG: MergeRz changes.*small\.rz"):
        keeps(MergeRz(-1))


def test_under_pytest_with_devices_lines_and_a_report(pytester):
    pytester.makepyfile(
        """
        from qiskit import QuantumCircuit
        from qiskit.transpiler import TransformationPass, passes
        from pytest_qomino import Transpiles

        class DropT(TransformationPass):
            def run(self, dag):
                dag.remove_all_ops_named("t")
                return dag

        circuit = QuantumCircuit(8)
        circuit.h(range(8))
        circuit.t(7)

        def test_right(qomino_assert):
            qomino_assert(passes.InverseCancellation(), Transpiles(circuit))

        def test_wrong(qomino_assert):
            qomino_assert(DropT(), Transpiles(circuit))
        """
    )
    result = pytester.runpytest_inprocess(
        "--qomino-locate", "--qomino-backend=fake_manila,fake_lima", "--qomino-report=report.html"
    )
    result.assert_outcomes(passed=2, failed=2)
    result.stdout.fnmatch_lines(
        ["*Suspect: test_*.py:7: remove_all_ops_named. It removes t.", "*suspect lines*"]
    )
    assert "It removes t." in (pytester.path / "report.html").read_text(encoding="utf-8")


def test_a_list_of_several_managers_has_two_readings():
    managers = [generate_preset_pass_manager(level) for level in (0, 1)]
    with pytest.raises(UsageError, match="in turn, or as one"):
        check(managers, Transpiles(QuantumCircuit(1)))

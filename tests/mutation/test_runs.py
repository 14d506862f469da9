"""Whole runs. Each starts pytest a second time, so each shows as much as it can."""

import ast
import os
import socket
import sys
import textwrap

import pytest

from pytest_qomino._mutation.campaign import Campaign
from pytest_qomino._plugin.mutation import processes

STRAY_Z = "followed by a stray z on last qubit"
FLIP = """
    def flip():
        circuit = QuantumCircuit(1)
        circuit.x(0)
        return circuit
"""
TEST_FLIP = """
    def test_flip():
        assert Operator(lib.flip()) == Operator.from_label("X")
"""

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="too slow without fork")


def statuses(mutants):
    return {change: mutant["status"] for change, mutant in mutants.items()}


@pytest.mark.usefixtures("quick_start")
def test_each_mutant_gets_its_status_and_a_survivor_a_check_that_catches_it(project):
    project.make(
        """
        def copy():
            circuit = QuantumCircuit(2)
            circuit.cx(0, 1)
            circuit.id(0); circuit.barrier()
            circuit.z(0)  # pragma: no mutate
            return circuit

        def phase(angle):
            circuit = QuantumCircuit(1)
            circuit.p(angle, 0)
            return circuit

        def controlled(angle):
            circuit = QuantumCircuit(1)
            circuit.rz(angle, 0)
            return circuit.control(1, annotated=False)

        @functools.cache
        def cached():
            circuit = QuantumCircuit(1)
            circuit.y(0)
            return circuit

        def shared():
            circuit = QuantumCircuit(1)
            circuit.sx(0)
            return circuit

        def measured():
            circuit = QuantumCircuit(1, 1)
            circuit.measure(0, 0)
            return circuit

        def broken():
            QuantumCircuit(1).t(0)
        """,
        """
        import unittest
        from qiskit.circuit.library import PhaseGate, SXGate

        @pytest.mark.parametrize(("given", "result"), [("00", "00"), ("01", "11")])
        def test_copy(given, result):
            assert Statevector.from_label(given).evolve(lib.copy()).equiv(Statevector.from_label(result))

        class TestPhase(unittest.TestCase):
            def test_phase(self):
                self.assertTrue(Operator(lib.phase(0.3)).equiv(PhaseGate(0.3)))

        def test_controlled():
            assert lib.controlled(0.3).num_qubits == 2

        @pytest.fixture(scope="module")
        def shared():
            return lib.shared()

        def test_builds_both(shared):
            lib.cached()

        def test_cached():
            assert Operator(lib.cached()).equiv(Operator.from_label("Y"))

        def test_shared(shared):
            assert Operator(shared).equiv(SXGate())

        def test_measured():
            circuit = lib.measured()
            if not circuit.data:
                circuit.x(7)

        def test_broken():
            lib.broken()
            assert lib.copy() is None
        """,
    )
    source = (project.path / "lib.py").read_bytes()
    run = project.mutate()
    assert (project.path / "lib.py").read_bytes() == source
    copy = project.on_line(run, ".cx(")
    assert statuses(copy) == {
        "dropped": "killed",
        "replaced by cz": "killed",
        "state of control 1 flipped": "killed",
        "last qubit exchanged with the one before": "killed",
        STRAY_Z: "survived",
    }
    assert copy["dropped"]["killed_by"] == ["test_lib.py::test_copy[01-11]"]
    for line in ("barrier", "no mutate", ".t(0)"):
        assert project.on_line(run, line) == {}
    phase = statuses(project.on_line(run, ".p("))
    assert (phase.pop("replaced by rz"), set(phase.values())) == ("equivalent", {"killed"})
    assert project.on_line(run, ".rz(")["replaced by p"]["status"] == "survived"
    assert project.on_line(run, ".y(")["dropped"]["killed_by"] == ["test_lib.py::test_cached"]
    assert project.on_line(run, ".sx(")["dropped"]["killed_by"] == ["test_lib.py::test_shared"]
    assert statuses(project.on_line(run, ".measure(")) == {"dropped": "invalid"}

    counts = run.mutation["num_mutants"]
    assert run.mutation["score"] == 100 * counts["killed"] / (counts["killed"] + counts["survived"])
    assert "Left out 1 test that failed without any mutant: test_lib.py::test_broken." in run.output
    survivor = copy[STRAY_Z]
    assert f"SURVIVED lib.py:6 cx: {STRAY_Z} [{survivor['id']}]" in run.output
    assert (survivor["circuit"], survivor["input"]) == ("copy()", "++")

    with (project.path / "test_lib.py").open("a") as file:
        file.write("\ndef test_pasted():\n    " + survivor["check"].replace("\n", "\n    "))
    one = project.mutate(f"--qomino-mutant={survivor['id']}")
    assert one.failed == {"test_broken"}
    assert [m["killed_by"] for m in one.mutation["mutants"]] == [["test_lib.py::test_pasted"]]
    assert "caught by test_lib.py::test_pasted" in one.output
    assert f"It is only of the mutant {survivor['id']}." in one.output
    assert run.mutation["narrowed_to"] == []


@pytest.mark.usefixtures("quick_start")
def test_what_a_later_step_hides_still_counts_and_no_check_rests_on_chance_or_a_patch(project):
    project.make(
        """
        import numpy as np
        from qiskit.circuit import Gate
        from qiskit.quantum_info import Operator, Statevector
        ANGLE = 0.3

        class Experiment:
            def __init__(self):
                self.circuit = QuantumCircuit(1)
                self.circuit.z(0)  # kept
                self.measured = self.circuit.measure_all(inplace=False)

        def state():
            circuit = QuantumCircuit(1)
            circuit.z(0)  # simulated
            state = Statevector.from_label("+").evolve(circuit)
            circuit.measure_all()
            return state

        def extend(circuit):
            circuit.z(0)  # given

        def matrix():
            circuit = QuantumCircuit(1)
            circuit.p(0.7, 0)
            return Operator.from_circuit(circuit).data

        def drawn():
            circuit = QuantumCircuit(1)
            circuit.ry(np.random.uniform(1, 2), 0)  # pragma: no mutate
            circuit.x(0)  # drawn
            return circuit

        def patched():
            unreadable, circuit = QuantumCircuit(1), QuantumCircuit(1)
            unreadable.append(Gate("opaque", 1, []), [0])  # pragma: no mutate
            circuit.ry(ANGLE, 0)  # pragma: no mutate
            circuit.x(0)  # patched
            return circuit
        """,
        """
        @pytest.mark.parametrize("name", ["Experiment", "state", "matrix", "drawn"])
        def test_it_runs(name):
            getattr(lib, name)()

        def test_extend():
            lib.extend(circuit := QuantumCircuit(1))
            circuit.measure_all()

        def test_patched(monkeypatch):
            monkeypatch.setattr(lib, "ANGLE", 1.1)
            lib.patched()
        """,
    )
    run = project.mutate()
    assert {mutant["status"] for mutant in run.mutation["mutants"]} == {"survived"}
    for line in ("# kept", "# simulated", "# given"):
        assert project.on_line(run, line)["dropped"]["input"] == "+"
    for line in ("# kept", "# simulated", "# given", "# drawn", "# patched"):
        assert project.on_line(run, line)["dropped"]["check"] is None
    assert "would notice" not in run.output


def paste(path, checks):
    """Put each check where it says, or else at the end of the test that it came from."""
    lines = path.read_text().splitlines()
    ends = {node.name: node.end_lineno for node in ast.parse(path.read_text()).body if hasattr(node, "name")}
    for test, check in sorted(checks, key=lambda each: -ends[each[0]]):
        lines.insert(ends[test], textwrap.indent(check, "    "))
    path.write_text("\n".join(lines))


@pytest.mark.usefixtures("quick_start")
def test_passes_and_bindings_get_mutants_and_each_suggested_check_runs_as_pasted(project):
    project.make(
        """
        from qiskit.circuit.library import HGate, real_amplitudes
        from qiskit.quantum_info import Statevector
        from qiskit.transpiler import TransformationPass

        class Turn(TransformationPass):
            def run(self, dag):
                dag.apply_operation_back(HGate(), dag.qubits)
                return dag

        class Tidy(TransformationPass):
            def run(self, dag):
                dag.remove_all_ops_named("id")
                return dag

        def bind(angle):
            return real_amplitudes(1, reps=0).assign_parameters([angle])

        def energy(estimator):
            return estimator.run([(real_amplitudes(1, reps=0), "Z", [0.4])]).result()

        def private():
            circuit = QuantumCircuit(1)
            circuit.x(0)
            return Statevector(circuit)

        def wide():
            circuit = QuantumCircuit(20)
            circuit.h(range(20))
            return circuit
        """,
        """
        from lib import bind
        from pytest_qomino import qomino_assert

        @pytest.mark.parametrize("name", ["z", "x"])
        def test_cases(name):
            getattr(given := QuantumCircuit(1), name)(0)
            turned = lib.Turn()(given)

        def test_turn():
            turned = lib.Turn()(QuantumCircuit(1))
            qomino_assert(QuantumCircuit(1), "0")

        def test_tidy():
            (given := QuantumCircuit(1)).id(0)
            lib.Tidy()(given)

        def test_bind():
            assert bind(0.7).num_qubits == 1

        def test_energy(qomino_estimator):
            lib.energy(qomino_estimator)

        def test_private():
            lib.private()

        def test_wide():
            lib.wide()
        """,
    )
    project.write({"unused.py": "def f(c):\n    c.cx(0, 1)", "plain.py": "def f(c):\n    c.append(c.x)"})
    run = project.mutate()
    assert run.mutation["files_without_mutants"] == ["unused.py"]
    assert "handles circuits, but has no mutant: unused.py" in run.output
    assert run.mutation["num_mutants"]["survived"] == len(run.mutation["mutants"]) == 14
    assert "no test asks whether" in project.on_line(run, "remove_all")["dropped"]["note"]
    assert project.on_line(run, ".run(")["values halved"]["circuit"].startswith("qomino_estimator.calls[0]")
    assert "Snapshot()" in project.on_line(run, "range(20)")["dropped"]["check"]
    checked = {m["id"]: m for m in run.mutation["mutants"] if m["check"]}
    assert {m["test"].partition("::test_")[2] for m in checked.values()} == {"turn", "bind", "energy", "wide"}

    paste(
        project.path / "test_lib.py", {(m["test"].partition("::")[2], m["check"]) for m in checked.values()}
    )
    assert project.run("--qomino-update-snapshots").exit_code == 0
    run = project.mutate()
    assert not run.failed
    assert {m["status"] for m in run.mutation["mutants"] if m["id"] in checked} == {"killed"}


@pytest.mark.usefixtures("quick_start")
def test_a_run_resumes_and_later_ones_retry_only_what_an_edit_can_affect(project, monkeypatch):
    project.make(
        FLIP + FLIP.replace("flip", "other").replace(".x(", ".y("),
        TEST_FLIP + "\n    def test_other():\n        assert len(lib.other()) > 0",
    )
    note = Campaign._note

    def note_until_interrupted(campaign, *answer):
        if len(campaign.results) == 2:
            campaign._store(campaign._unconfirmed)
            raise KeyboardInterrupt
        note(campaign, *answer)

    with monkeypatch.context() as patch:
        patch.setattr(Campaign, "_note", note_until_interrupted)
        run = project.mutate("--qomino-min-score=100", no_reraise_ctrlc=True)
    assert (run.exit_code, run.mutation["is_complete"]) == (pytest.ExitCode.INTERRUPTED, False)
    assert "4 mutants did not run. The same command goes on from here." in run.output

    run = project.mutate("--qomino-min-score=67")
    assert (run.exit_code, run.mutation["num_from_history"], len(run.mutation["mutants"])) == (1, 2, 6)
    assert "--qomino-min-score asks for 67%, but the score is 66.6%." in run.output
    assert "qomino mutants: 6 of 6 done, 2 survived" in run.output

    with monkeypatch.context() as patch:
        patch.setattr(processes, "_Process", None)
        project.edit("lib.py", "import functools\n", "import functools\n# A line more.\n")
        again = project.mutate("--qomino-min-score=66%")
        assert (again.exit_code, again.mutation["num_from_history"]) == (0, 6)
        assert "qomino: recorded" not in again.output
        assert [m | {"line": 0, "end": 0} for m in again.mutation["mutants"]] == [
            m | {"line": 0, "end": 0} for m in run.mutation["mutants"]
        ]

    project.edit("test_lib.py", "len(lib.other()) > 0", "Operator(lib.other()) == Operator.from_label('Y')")
    run = project.mutate()
    assert (run.mutation["num_from_history"], run.mutation["score"]) == (3, 100)


@pytest.mark.usefixtures("quick_start")
def test_xdist_spreads_the_mutants_and_shards_merge(project, monkeypatch, tmp_path):
    project.make(
        FLIP + FLIP.replace("flip", "other"),
        """
        import more

        @pytest.mark.parametrize("build", [lib.flip, lib.other, more.flip])
        def test_flip(build, worker_id):
            if not len(build()):
                open(f"{os.environ['SEEN']}/{worker_id}", "w").close()
            assert Operator(build()) == Operator.from_label("X")
        """,
    )
    project.write({"more.py": (project.path / "lib.py").read_text()})
    monkeypatch.setenv("SEEN", str(tmp_path))
    for name, flags in {"lib": ["-n2"], "more": []}.items():
        shard = f"--qomino-mutate-only={name}.py", f"--qomino-history=.qomino/{name}.sqlite"
        run = project.mutate("-pxdist.plugin", *shard, *flags)
        assert [file["path"] for file in run.mutation["files"]] == [f"{name}.py"]
        assert run.mutation["narrowed_to"] == [f"the code in {name}.py"]
    assert {file.name for file in tmp_path.iterdir()} == {"gw0", "gw1", "master"}
    assert project.run("--qomino-merge", ".qomino/lib.sqlite", ".qomino/more.sqlite").exit_code == 0
    monkeypatch.setattr(processes, "_Process", None)
    run = project.mutate("-pxdist.plugin")
    assert (run.mutation["num_from_history"], run.mutation["score"]) == (9, 100)


@pytest.mark.usefixtures("quick_start")
def test_a_hang_and_a_crash_stop_nothing_and_a_call_on_import_is_mutated(project):
    project.make(
        FLIP + "\n    FLIP = flip()",
        """
        def test_flip():
            while not lib.FLIP.data:
                time.sleep(1)
            if lib.FLIP.data[0].name == "h":
                os._exit(9)
            assert len(lib.FLIP) == 1
        """,
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "MIN_SECONDS", 2)
        patch.setattr(processes, "_PATIENCE", 2)
        patch.setattr(processes, "_SLOWDOWN", 0)
        run = project.mutate()
    expected = {"dropped": "timeout", "replaced by h": "invalid", STRAY_Z: "killed"}
    assert statuses(project.on_line(run, ".x(")) == expected
    assert "TIMEOUT lib.py:6 x: dropped" in run.output


@pytest.mark.usefixtures("quick_start")
def test_a_test_that_is_slower_with_a_mutant_but_passes_catches_nothing(project, monkeypatch):
    project.make(FLIP, "def test_flip():\n    time.sleep(0 if lib.flip().data else 1)")
    monkeypatch.setattr(processes, "MIN_SECONDS", 0.5)
    monkeypatch.setattr(processes, "_PATIENCE", 20)
    assert set(statuses(project.on_line(project.mutate(), ".x(")).values()) == {"survived"}


@pytest.mark.usefixtures("quick_start")
def test_what_only_the_tests_inputs_or_a_thread_hide_is_not_equivalent(project):
    project.make(
        """
        from qiskit.circuit import Parameter
        from qiskit.quantum_info import Statevector

        def wrap(gate):
            circuit = QuantumCircuit(2)
            circuit.append(gate, [0, 1])
            return circuit

        def turn(angle):
            circuit = QuantumCircuit(1)
            circuit.rx(angle, 0)
            return circuit

        def experiment():
            circuit = QuantumCircuit(1)
            circuit.h(0)
            state = Statevector(circuit)
            circuit.measure_all()
            return state, circuit

        def ansatz():
            circuit = QuantumCircuit(1)
            circuit.ry(Parameter("t"), 0)
            return circuit
        """,
        """
        from concurrent.futures import ThreadPoolExecutor
        from qiskit.circuit.library import CZGate, RZZGate

        def test_them():
            lib.wrap(RZZGate(0.3)), lib.wrap(CZGate()), lib.turn(0), lib.ansatz()

        def test_in_a_thread():
            with ThreadPoolExecutor(1) as pool:
                pool.submit(lib.experiment).result()
        """,
    )
    run = project.mutate()
    assert {mutant["status"] for mutant in run.mutation["mutants"]} == {"survived"}
    exchanged = project.on_line(run, ".append(")["last qubit exchanged with the one before"]
    assert exchanged["note"].startswith("The gate may come from the caller")
    assert project.on_line(run, ".h(")[STRAY_Z]["input"] == "0"

    dropped = project.on_line(run, ".ry(")["dropped"]
    with (project.path / "test_lib.py").open("a") as file:
        file.write("\ndef test_pasted():\n    " + dropped["check"].replace("\n", "\n    "))
    assert project.mutate(f"--qomino-mutant={dropped['id']}").mutation["num_mutants"]["killed"] == 1


def test_it_works_without_fork_and_without_psutil(project, monkeypatch):
    project.make(
        "def measured():\n    circuit = QuantumCircuit(1, 1)\n    circuit.measure(0, 0)\n    return circuit",
        "def test_measured():\n    assert len(lib.measured()) == 1",
    )
    project.write(
        {
            "windows.py": """
                import os, sys
                if os.getpid() != LEADER:
                    del os.fork
                    sys.modules["psutil"] = None
            """.replace("LEADER", str(os.getpid()))
        }
    )
    project.pytester.syspathinsert()
    monkeypatch.delattr(os, "fork")
    run = project.mutate("-pwindows")
    assert run.mutation["num_mutants"]["killed"] == 1
    assert "Each mutant needed a new process" in run.output


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux can stop native code")
def test_no_mutant_reaches_hardware_by_any_way(project, tmp_path):
    sent = tmp_path / "sent.txt"
    with socket.create_server(("127.0.0.1", 0), backlog=64) as device:
        project.make(
            FLIP,
            f"""
            import contextlib, ctypes, socket, struct, subprocess
            from qiskit.primitives import BaseSamplerV2, StatevectorSampler
            from pytest_qomino import check

            ADDRESS = {device.getsockname()!r}

            def test_python_client():
                lib.flip()
                socket.create_connection(ADDRESS).close()

            def test_native_client():
                lib.flip()
                libc = ctypes.CDLL(None)
                address = struct.pack("HH4s8x", 2, socket.htons(ADDRESS[1]), socket.inet_aton(ADDRESS[0]))
                number = libc.socket(2, 1, 0)
                assert libc.connect(number, address, 16) == 0
                os.close(number)

            def test_program():
                lib.flip()
                subprocess.run(["sh", "-c", "echo program >> {sent}"], check=True)

            class Device(BaseSamplerV2):
                def run(self, pubs, *, shots=None):
                    with open("{sent}", "a") as log:
                        print("sampler", file=log)
                    return StatevectorSampler(seed=1).run(pubs, shots=shots)

            def test_check():
                assert check(lib.flip(), "1", backend=Device(), oracle="paper", shots=100).passed
            """,
        )
        run = project.mutate("--qomino-allow-hardware")
        assert run.exit_code == 0, run.output
        device.setblocking(False)
        for _ in range(2):  # Those of the run without mutants.
            device.accept()[0].close()
        with pytest.raises(BlockingIOError):
            device.accept()
    assert sent.read_text().split() == ["program", "sampler"]
    assert (len(run.mutation["left_out"]), run.mutation["mutants"]) == (4, [])
    assert "Left out 3 mutants that only such tests run." in run.output


@pytest.mark.parametrize(
    ("flag", "message"),
    [
        ("--qomino-min-score=101", "'101' is not allowed. Give a percentage from 0 to 100."),
        ("--qomino-min-score=nan", "'nan' is not allowed"),
        ("--qomino-min-score=", "'' is not allowed"),
        ("--qomino-mutate-only=gone.py", "'gone.py' does not exist"),
        ("--qomino-mutant=abc", "no mutant with the id 'abc'"),
    ],
)
def test_a_bad_flag_is_refused(project, flag, message):
    project.make(FLIP, TEST_FLIP)
    run = project.run(flag)
    assert run.exit_code == pytest.ExitCode.USAGE_ERROR
    assert message in run.output


def test_a_run_without_mutants_reaches_no_score(project):
    project.make("", "def test_own_circuit():\n    QuantumCircuit(1).x(0)")
    run = project.mutate("--qomino-min-score=50")
    assert run.exit_code == 1
    assert "No passing test runs a call that adds to a circuit" in run.output

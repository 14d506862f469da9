"""A device from the user's own calibration."""

import copy
import json
import math

import pytest
from qiskit import QuantumCircuit, transpile
from qiskit.circuit import Measure
from qiskit.circuit.library import XGate
from qiskit.transpiler import InstructionProperties, Target

from pytest_qomino import UsageError, check
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.providers.fakes import calibration_of, fake_folders
from pytest_qomino.primitives import Backend, Sampler
from tests.twins.circuits import build, ghz
from tests.twins.fakes import fake_backend


def file_of(name):
    return min(fake_folders()[name].glob("props_*.json"))


@pytest.fixture
def manila():
    return json.loads(file_of("fake_manila").read_bytes())


def entry(entries, name):
    return next(one for one in entries if one["name"] == name)


def gates(properties, name, *qubits):
    return [g for g in properties["gates"] if g["gate"] == name and sorted(g["qubits"]) == sorted(qubits)]


def counts(backend, **settings):
    return check(ghz(4), ghz(4), backend=backend, shots=2000, **settings).counts


@pytest.mark.parametrize("settings", [{}, {"noise": "realistic", "readout": "calibrated"}])
@pytest.mark.parametrize("name", ["fake_almaden", "fake_cairo", "fake_boston"])
def test_the_file_of_a_fake_device_gives_its_shots(name, settings):
    assert counts(file_of(name), **settings) == counts(name, **settings)


def test_every_form_gives_the_same_shots(manila, tmp_path):
    fake, saved = fake_backend("fake_manila"), tmp_path / "Monday, 9 AM.JSON"
    saved.write_text(json.dumps(fake.properties().to_dict(), default=str), encoding="utf-16")
    for form in (fake.target, fake.properties(), fake.properties().to_dict(), manila, saved):
        assert counts(form) == counts("fake_manila")
    assert check(ghz(2), ghz(2), backend=saved).backend == saved.name


def test_a_change_to_a_file_or_a_target_shows(manila, tmp_path):
    path, target = tmp_path / "Device.json", copy.deepcopy(calibration_of("fake_manila").target)
    original = copy.deepcopy(target)
    path.write_text(json.dumps(manila))
    before = counts(str(path))
    assert counts(target) == before
    for qubit, own in enumerate(manila["qubits"]):
        entry(own, "readout_error")["value"] = 0.2
        target["measure"][(qubit,)].error = 0.2
    path.write_text(json.dumps(manila))
    assert counts(str(path)) == counts(target) != before
    assert counts(original) == before


def test_other_units_mean_the_same(manila):
    for own in manila["qubits"]:
        entry(own, "T1").update(value=entry(own, "T1")["value"] / 1000, unit="ms")
        entry(own, "T2").update(unit="\N{GREEK SMALL LETTER MU}s")
    ours, theirs = (find_device(one, "symmetric").errors for one in (manila, "fake_manila"))
    assert ours.lifetimes(2) == pytest.approx(theirs.lifetimes(2))


def not_operational(properties):
    properties["qubits"][4].append({"name": "operational", "value": 0, "unit": ""})


def no_readout_error(properties):
    entry(properties["qubits"][4], "readout_error")["value"] = None


def no_lifetime(properties):
    entry(properties["qubits"][4], "T1")["value"] = 0


def no_gate_error(properties):
    gates(properties, "sx", 4)[0]["parameters"] = []


def no_link_error(properties):
    for gate in gates(properties, "cx", 3, 4):
        gate["parameters"].remove(entry(gate["parameters"], "gate_error"))


def dead_link(properties):
    for gate in gates(properties, "cx", 3, 4):
        entry(gate["parameters"], "gate_error")["value"] = 1


@pytest.mark.parametrize(
    "spoil", [not_operational, no_readout_error, no_lifetime, no_gate_error, no_link_error, dead_link]
)
def test_what_is_dead_or_has_no_error_stated_is_avoided(manila, spoil):
    spoil(manila)
    verdict = check(ghz(4), ghz(4), backend=manila, noise="realistic", error_budget="always")
    assert verdict.passed
    assert set(verdict.error_budget.qubits) == {0, 1, 2, 3}
    with pytest.raises(UsageError, match=r"has 4 in service|join at most 4"):
        check(ghz(5), ghz(5), backend=manila)


@pytest.mark.parametrize(
    ("name", "change", "words"),
    [
        ("T1", {"unit": ""}, "T1 of qubit 1 has the unit ''"),
        ("T1", {"unit": "GHz"}, "T1 of qubit 1 has the unit 'GHz'"),
        ("T2", {"value": -1}, "T2 of qubit 1 is -1"),
        ("T2", {"value": "80"}, "T2 of qubit 1 is '80'"),
        ("readout_error", {"value": 2.5}, "readout_error of qubit 1 is 2.5.*percentage"),
        ("readout_error", {"unit": "%"}, "has the unit '%'"),
        ("readout_error", {"value": math.nan}, "readout_error of qubit 1 is nan"),
        ("readout_length", {"unit": "s"}, r"'measure' on \[1\] lasts 5351"),
    ],
)
def test_an_impossible_figure_is_refused_by_name(manila, name, change, words):
    entry(manila["qubits"][1], name).update(change)
    with pytest.raises(UsageError, match=words):
        counts(manila)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "is not JSON"),
        ("Qubit,T1 (us)\n0,100", "is not JSON"),
        ("[" * 100_000, "is not JSON"),
        ("[]", "has no list 'qubits'"),
        ('{"n_qubits": 5, "gates": []}', "configuration"),
        ('{"qubits": [], "gates": []}', "has 0 qubits"),
        ('{"qubits": [3], "gates": [{}]}', "figures of qubit 0"),
        ('{"qubits": [[]], "gates": [7]}', "gate 7 has no list 'qubits'"),
        ('{"qubits": [[]], "gates": [{"gate": "gpi", "qubits": [0]}]}', "'gpi' on .0. is none of Qiskit's"),
        ('{"qubits": [[]], "gates": [{"gate": "cx", "qubits": [0, 1]}]}', "needs 2 of the qubits 0 to 0"),
        ('{"qubits": [[]], "gates": [{"gate": "x", "qubits": [0], "parameters": []}]}', "no qubit can be"),
    ],
    ids=lambda text: text[:20],
)
def test_another_kind_of_file_is_refused(tmp_path, text, words):
    (path := tmp_path / "device.json").write_text(text)
    with pytest.raises(UsageError, match=f"device.json .*{words}|device.json {words}"):
        counts(path)


def test_a_missing_file_is_named():
    with pytest.raises(UsageError, match=r"'Missing.json' is taken for a calibration's file.*No such file"):
        counts("Missing.json")


def test_a_target_must_say_where_its_errors_are():
    target = Target(num_qubits=1)
    target.add_instruction(XGate(), {None: InstructionProperties(error=0.3)})
    with pytest.raises(UsageError, match="no qubit can be measured"):
        check(build(1, ("x", 0)), "1", backend=target)
    target.add_instruction(Measure())
    with pytest.raises(UsageError, match="'x' on no particular qubits"):
        check(build(1, ("x", 0)), "1", backend=target)


def test_missing_durations_are_named_where_waiting_counts(manila):
    for gate in manila["gates"]:
        if gate["gate"] == "cx":
            gate["parameters"].remove(entry(gate["parameters"], "gate_length"))
    assert not check(ghz(3), ghz(3), backend=manila).notes
    assert "no duration for 'cx'" in " ".join(check(ghz(3), ghz(3), backend=manila, noise="realistic").notes)


def test_a_delay_in_dt_needs_a_dt(manila):
    circuit = build(1, ("x", 0), ("delay", 4_000_000, 0))
    with pytest.raises(UsageError, match="how long a dt is"):
        check(circuit, "1", backend=manila)
    assert check(circuit, "1", backend=fake_backend("fake_manila").target).outcome == "noise"


def test_the_primitives_take_a_calibration():
    path, circuit = file_of("fake_manila"), QuantumCircuit(2)
    circuit.x(0)
    circuit.measure_all()
    ours, theirs = (
        Sampler(one, seed=1).run([circuit]).result()[0].data.meas for one in (path, "fake_manila")
    )
    assert ours == theirs
    backend = Backend(path, seed=1)
    assert backend.run(transpile(circuit, backend)).result().get_counts()["01"] > 900

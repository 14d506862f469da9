"""A QPY file and a DAG serve wherever a circuit does."""

import gzip
import io
import pickle

import numpy as np
import pytest
from qiskit import QuantumCircuit, qpy, transpile
from qiskit.circuit import Gate, Parameter
from qiskit.converters import circuit_to_dag

from pytest_qomino import Unitary, UsageError, check
from pytest_qomino._circuits import qpy as reader


def flip():
    circuit = QuantumCircuit(3)
    circuit.x(0)
    circuit.cx(0, 2)
    circuit.h(1)
    circuit.x(2)
    return circuit


def dumped(circuits, **options):
    qpy.dump(circuits, file := io.BytesIO(), **options)
    return file.getvalue()


def saved(path, data):
    path.write_bytes(data)
    return path


FORMS = {
    "DAG": lambda circuit, _: circuit_to_dag(circuit),
    "bytes": lambda circuit, _: dumped(circuit),
    "name": lambda circuit, folder: str(saved(folder / "A.QPY", dumped(circuit, version=13))),
    "any path": lambda circuit, folder: saved(folder / "a.bin", dumped(circuit)),
    "gzip": lambda circuit, folder: str(saved(folder / "a.qpy.gz", gzip.compress(dumped(circuit)))),
}


@pytest.mark.parametrize("form", FORMS)
def test_it_serves_as_circuit_state_and_unitary(form, tmp_path):
    given = FORMS[form](flip(), tmp_path)
    assert check(given, "0+1").passed
    assert check(given, "1+0").outcome == "bug"
    assert check(QuantumCircuit(3), "0+1", initial=given).passed
    assert check(flip(), given).passed
    assert check(flip(), Unitary(given)).passed
    assert check(QuantumCircuit(3), Unitary(given)).outcome == "bug"


def test_qpy_keeps_the_layout_and_the_parameters():
    circuit = flip()
    circuit.ry(Parameter("a"), 2)
    routed = transpile(
        circuit, coupling_map=[[0, 1], [1, 2], [2, 3]], initial_layout=[3, 1, 0], seed_transpiler=0
    )
    assert check(dumped(routed), "1+1", parameters={"a": np.pi}).passed


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (lambda: dumped([flip(), flip()]), "holds 2 circuits"),
        (lambda: dumped(flip())[:-40], "cannot be read as QPY"),
        (lambda: b"QISKIT", "cannot be read as QPY"),
        (lambda: b"QISKIT\xf0" + dumped(flip())[7:], "upgrade"),
        (lambda: gzip.compress(dumped(flip()))[:-20], "Cannot read the QPY file"),
        (lambda: pickle.dumps(flip()), "is not QPY"),
        (lambda: b"", "is not QPY"),
    ],
)
def test_what_is_no_single_circuit_is_refused(data, message, tmp_path):
    with pytest.raises(UsageError, match=message) as caught:
        check(saved(tmp_path / "a.qpy", data()), "000")
    assert "a.qpy" in str(caught.value)


def test_an_array_of_objects_is_not_unpickled(monkeypatch):
    circuit = QuantumCircuit(1)
    circuit.append(gate := Gate("own", 1, []), [0], copy=False)
    gate.params.append(np.array([{"a": 1}], dtype=object))
    data, calls = dumped(circuit, version=13), []
    for name in ("load", "loads"):
        monkeypatch.setattr(pickle, name, lambda *arguments, **_: calls.append(arguments))
    with pytest.raises(UsageError, match="cannot be read as QPY"):
        check(data, "0")
    assert not calls


def test_the_limit_counts_what_is_unpacked(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "MAX_QPY_BYTES", 1000)
    with pytest.raises(UsageError, match="limit of 1,000"):
        check(saved(tmp_path / "a.qpy.gz", gzip.compress(b"QISKIT" + bytes(2000))), "0")

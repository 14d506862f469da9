"""The backends of other providers: their local simulators, and their real classes on a mocked client.

Each mock runs the payload that would have gone over the network, so the provider's own checks and
conversions all take part.
"""

import functools
import json
import uuid
from types import SimpleNamespace
from unittest import mock

import numpy as np
import pytest
from qiskit import QuantumCircuit
from qiskit.circuit.library import get_standard_gate_name_mapping
from qiskit.quantum_info import Statevector

_random = np.random.default_rng(0)


def _shots(circuit, count):
    """Return outcomes of all qubits, as numbers."""
    chances = Statevector(circuit).probabilities()
    return _random.choice(len(chances), count, p=chances / chances.sum())


def braket(name):
    return pytest.importorskip("qiskit_braket_provider").BraketLocalBackend(name)


def braket_sampler():
    return pytest.importorskip("qiskit_braket_provider").BraketSampler(braket("braket_sv"))


def braket_cloud():
    provider = pytest.importorskip("qiskit_braket_provider")
    from braket.aws import AwsDeviceType
    from braket.devices import LocalSimulator

    engine = LocalSimulator()
    device = mock.Mock(properties=engine.properties, type=AwsDeviceType.SIMULATOR, topology_graph=None)
    device.name, device.run = "SV1", lambda task, **_: engine.run(task, shots=task.total_shots)
    device.run_batch = lambda tasks, shots: SimpleNamespace(tasks=[engine.run(t, shots=shots) for t in tasks])
    return provider.BraketAwsBackend(device=device)


def aqt(kind):
    return getattr(pytest.importorskip("qiskit_aqt_provider").AQTProvider().offline, kind)()


def aqt_cloud():
    pytest.importorskip("qiskit_aqt_provider")
    import httpx
    from qiskit_aqt_provider._cloud.resource import CloudResource

    results = {}

    def run(job):
        circuit = QuantumCircuit(job["number_of_qubits"])
        for gate in job["quantum_circuit"][:-1]:
            angles = [np.pi * gate[name] for name in ("theta", "phi") if name in gate]
            getattr(circuit, gate["operation"].lower())(*angles, *gate.get("qubits", [gate.get("qubit")]))
        return (_shots(circuit, job["repetitions"])[:, None] >> np.arange(circuit.num_qubits) & 1).tolist()

    def submit(request):
        job_id = uuid.uuid4()
        results[job_id] = dict(enumerate(map(run, json.loads(request.content)["payload"]["circuits"])))
        job = {"job_id": str(job_id), "resource_id": "ibex", "workspace_id": "mine"}
        return httpx.Response(200, json={"job": job, "response": {"status": "queued"}})

    class Finished(CloudResource):
        def run(self, circuits, **options):
            from aqt_connector.models.arnica.response_bodies.jobs import RRFinished

            job = super().run(circuits, **options)
            job._latest_state = RRFinished(result=results[uuid.UUID(job.job_id())])
            return job

    client = httpx.Client(base_url="http://mock.invalid", transport=httpx.MockTransport(submit))
    return Finished(mock.Mock(), client, "mine", SimpleNamespace(id="ibex", available_qubits=12))


def iqm(name):
    pytest.importorskip("iqm.qiskit_iqm")
    from iqm.qiskit_iqm import fake_backends

    return getattr(fake_backends, f"IQMFake{name}")()


def iqm_cloud(name):
    fake = iqm(name)
    from iqm.iqm_client import IQMClient
    from iqm.qiskit_iqm import IQMBackend
    from iqm.qiskit_iqm.iqm_job import IQMJobStatus
    from iqm.qiskit_iqm.move_gate import MOVE_GATE_UNITARY

    def run(job, shots):
        circuit, keys = QuantumCircuit(len(fake.physical_qubits)), {}
        for each in job.instructions:
            qubits = [fake.qubit_name_to_index(qubit) for qubit in each.locus]
            if each.name == "prx":
                circuit.r(each.args["angle"], each.args["phase"], qubits)
            elif each.name == "measure":
                keys[each.args["key"]] = qubits[0]
            elif each.name != "barrier":
                circuit.unitary({"cz": np.diag([1, 1, 1, -1]), "move": MOVE_GATE_UNITARY}[each.name], qubits)
        outcomes = _shots(circuit, shots)
        return {key: (outcomes[:, None] >> qubit & 1).tolist() for key, qubit in keys.items()}

    def submit(job, **_):
        results = [run(circuit, job.shots) for circuit in job.circuits]
        return mock.Mock(
            job_id=uuid.uuid4(), status=IQMJobStatus.COMPLETED, payload=lambda: job, result=lambda: results
        )

    client = mock.Mock(quantum_computer_name=name, submit_circuit_job=submit)
    client.get_dynamic_quantum_architecture.return_value = fake.architecture
    client.create_circuit_job_definition = functools.partial(IQMClient.create_circuit_job_definition, client)
    return IQMBackend(client)


_IONQ_NAMES = {"not": "x", "v": "sx", "vi": "sxdg", "si": "sdg", "ti": "tdg", "xx": "rxx", "yy": "ryy"}


def _ionq_gate(gate, gateset):
    from qiskit_ionq import GPI2Gate, GPIGate, MSGate, ZZGate

    angles = [
        *gate.get("phases", []),
        *(gate[name] for name in ("rotation", "phase", "angle") if name in gate),
    ]
    if gateset == "native":
        return {"gpi": GPIGate, "gpi2": GPI2Gate, "ms": MSGate, "zz": ZZGate}[gate["gate"]](
            *angles
        ).to_matrix()
    name = (_IONQ_NAMES | {"zz": "rzz"}).get(gate["gate"], gate["gate"])
    plain = get_standard_gate_name_mapping()[name].base_class(*angles)
    return (
        plain.control(len(gate["controls"]), annotated=False) if "controls" in gate else plain
    ).to_matrix()


def ionq(name, gateset="qis"):
    provider = pytest.importorskip("qiskit_ionq")
    from qiskit_ionq.helpers import qiskit_to_ionq

    jobs = {}

    def submit_job(job):
        jobs[job_id := f"ionq-{len(jobs)}"] = json.loads(
            qiskit_to_ionq(job.circuit, job.backend(), job._passed_args)
        )
        return {"id": job_id}

    def retrieve_job(job_id):
        given = jobs[job_id]["input"]
        return {
            "status": "completed",
            "metadata": jobs[job_id]["metadata"],
            "stats": {"circuits": len(given["circuits"]), "qubits": given["qubits"]},
            "results": {"probabilities": {"url": job_id}},
        }

    def get_results(results_url, **_):
        given, shots, results = jobs[results_url]["input"], jobs[results_url]["shots"], []
        for each in given["circuits"]:
            circuit = QuantumCircuit(given["qubits"])
            for gate in each["circuit"]:
                qubits = [*gate.get("controls", []), *gate.get("targets", [gate.get("target")])]
                circuit.unitary(_ionq_gate(gate, gateset), qubits)
            outcomes, counts = np.unique(_shots(circuit, shots), return_counts=True)
            results.append(dict(zip(map(str, outcomes), (counts / shots).tolist(), strict=True)))
        return results

    with mock.patch("qiskit_ionq.ionq_backend.get_n_qubits", return_value=25):
        backend = provider.IonQProvider("token", "http://mock.invalid").get_backend(name, gateset=gateset)
    backend._client = mock.Mock(submit_job=submit_job, retrieve_job=retrieve_job, get_results=get_results)
    return backend


LOCAL = {
    "braket-sv": lambda: braket("braket_sv"),
    "braket-dm": lambda: braket("braket_dm"),
    "braket-sampler": braket_sampler,
    "aqt-ideal": lambda: aqt("ideal"),
    "aqt-noisy": lambda: aqt("noisy"),
    "iqm-adonis": lambda: iqm("Adonis"),
    "iqm-deneb": lambda: iqm("Deneb"),
}
REMOTE = {
    "braket-cloud": braket_cloud,
    "aqt-cloud": aqt_cloud,
    "iqm-cloud": lambda: iqm_cloud("Adonis"),
    "iqm-cloud-star": lambda: iqm_cloud("Deneb"),
    "ionq-simulator": lambda: ionq("simulator"),
    "ionq-qpu": lambda: ionq("qpu.forte-1"),
    "ionq-native": lambda: ionq("qpu.aria-1", "native"),
}

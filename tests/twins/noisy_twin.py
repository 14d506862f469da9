"""A harsh device, and the chances of its outcomes by a slow, obvious method on Aer's own channels."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Delay, ForLoopOp, IfElseOp, Measure, Parameter, Reset, SwitchCaseOp, WhileLoopOp
from qiskit.circuit.library import CXGate, RZGate, SXGate, XGate
from qiskit.transpiler import InstructionProperties, QubitProperties, Target
from qiskit_aer import AerSimulator
from scipy.stats import chi2

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._devices.experiment import Experiment
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.sampling.fake_device import FakeDevice


def harsh_device(width=4, *, decays=True):
    """A line with strong decay: T2 is below T1, between T1 and 2 T1, and at 2 T1."""
    times = ([(8e-6, 3e-6), (6e-6, 9e-6), (5e-6, 20e-6), (9e-6, 9e-6)] * width)[:width]
    qubits = [QubitProperties(t1, t2, 5e9) if decays else QubitProperties(1e6, 1e6, 5e9) for t1, t2 in times]
    target = Target(num_qubits=width, dt=1e-9, qubit_properties=qubits)
    for operation, duration, error in [
        (SXGate(), 1e-7, 0.01),
        (XGate(), 1e-7, 0.01),
        (RZGate(Parameter("a")), 0, 0),
        (Measure(), 0, 0.02),
        (Reset(), 1e-6, None),
    ]:
        target.add_instruction(
            operation, {(q,): InstructionProperties(duration, error) for q in range(width)}
        )
    target.add_instruction(Delay(Parameter("t")), {(q,): None for q in range(width)})
    links = [(q, q + 1)[:: -1 if q % 3 == 1 else 1] for q in range(width - 1)]
    target.add_instruction(CXGate(), {link: InstructionProperties(3e-7, 0.07) for link in links})
    for name, kind in {
        "if_else": IfElseOp,
        "for_loop": ForLoopOp,
        "while_loop": WhileLoopOp,
        "switch_case": SwitchCaseOp,
    }.items():
        target.add_instruction(kind, name=name)
    return FakeDevice("harsh", TargetErrors(target, {0: (0.02, 0.2)}))


def compiled_for(device, circuit, measured, *, level=1, keeps_clbits=False):
    experiment = Experiment(circuit=lower(circuit), measured=tuple(measured), keeps_clbits=keeps_clbits)
    return device.compiler.compile(experiment, level)


def aers_probabilities(device, request):
    """The chances of a circuit of gates, from Aer's density matrix."""
    circuit = device.compiler.measuring(request._replace(compiled=device.as_run(request.compiled)))
    model = device.model.for_circuit(circuit)
    circuit = device.model.with_own_noise(circuit.remove_final_measurements(inplace=False))
    circuit.save_probabilities(list(request.compiled.measured))
    result = AerSimulator(method="density_matrix", noise_model=model).run(circuit).result()
    confusion = np.ones((1, 1))
    for qubit in request.compiled.measured:
        up, down = device.true_errors.readout(qubit)
        confusion = np.kron([[1 - up, down], [up, 1 - down]], confusion)
    return confusion @ result.data()["probabilities"]


def fit(counts, chances):
    """The p-value of counts under these chances, with the rare outcomes taken as one."""
    observed = np.array([counts[outcome] for outcome in range(len(chances))])
    expected, rare = chances * counts.total(), chances * counts.total() < 10
    observed, expected = (np.append(each[~rare], each[rare].sum() + 1) for each in (observed, expected))
    return chi2.sf(((observed - expected) ** 2 / expected).sum(), len(observed) - 1)


def agreement(first, second):
    """The p-value that two sets of counts have one source, with the rare outcomes taken as one."""
    both = first + second
    common = [outcome for outcome, count in both.items() if count >= 10 * both.total() / second.total()]
    table = np.array([[counts[o] for o in common] for counts in (first, second)], float)
    totals = np.array([first.total(), second.total()])
    table = np.column_stack([table, totals - table.sum(axis=1) + totals / totals.min()])
    expected = np.outer(table.sum(axis=1), table.sum(axis=0)) / table.sum()
    return chi2.sf(((table - expected) ** 2 / expected).sum(), len(common))


def random_dynamic(draw, width, length, gates):
    """A circuit of measurements, resets and nested conditions. `gates` adds the gates."""
    circuit = QuantumCircuit(width, 2)
    for _ in range(length):
        kind, qubit, clbit = draw.random(), draw.randrange(width), draw.randrange(2)
        if kind < 0.15:
            circuit.measure(qubit, clbit)
        elif kind < 0.22:
            circuit.reset(qubit)
        elif kind < 0.37:
            with circuit.if_test((clbit, draw.randrange(2))) as otherwise:
                gates(circuit, True)
                with circuit.if_test((circuit.cregs[0], draw.randrange(4))):
                    gates(circuit, True)
            if kind < 0.3:
                with otherwise:
                    gates(circuit, True)
        else:
            gates(circuit, False)
    return circuit

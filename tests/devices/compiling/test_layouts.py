"""Where circuits are put on a device."""

import itertools
import random

import numpy as np
import pytest
from qiskit import transpile
from qiskit.circuit.random import random_circuit
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit.quantum_info import Operator
from qiskit.transpiler import CouplingMap, StagedPassManager

from pytest_qomino._circuits.lowering import lower
from pytest_qomino._circuits.wiring import busy_wires
from pytest_qomino._devices.compiling.costs import Costs
from pytest_qomino._devices.compiling.placement import Needs, place_exactly
from pytest_qomino._devices.compiling.stages import Toolchain
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.noise.stated_errors import TargetErrors
from pytest_qomino._devices.providers.rules import PLAIN
from pytest_qomino._devices.sampling.fake_device import FakeDevice
from pytest_qomino._devices.targets import open_target
from tests.twins.circuits import build, chain, ghz
from tests.twins.noisy_twin import compiled_for


def grid(rows, columns, seed):
    links = CouplingMap.from_grid(rows, columns).get_edges()
    return GenericBackendV2(rows * columns, coupling_map=list(links), seed=seed).target


def everything(device, circuit):
    return compiled_for(device, circuit, range(circuit.num_qubits))


@pytest.mark.parametrize(
    "links", [[(0, 1), (1, 2), (2, 3)], [(0, 1), (0, 2), (0, 3)], [(0, 1), (1, 2), (2, 3), (3, 0)], [(1, 3)]]
)
def test_a_small_circuit_gets_the_best_of_all_places(links):
    costs, partners = Costs(TargetErrors(grid(3, 3, seed=len(links)))), [{} for _ in range(4)]
    for count, (a, b) in enumerate(links, 1):
        partners[a][b] = partners[b][a] = count

    def total(at):
        own = sum(
            (1 + sum(p.values())) * costs.gate[q] + costs.readout[q]
            for p, q in zip(partners, at, strict=True)
        )
        return own + sum(count * costs.link[at[a], at[b]] for count, (a, b) in enumerate(links, 1))

    found = place_exactly(costs, Needs(partners, [1] * 4))
    assert len(set(found)) == 4
    assert total(found) == pytest.approx(min(map(total, itertools.permutations(range(9), 4))), rel=0.02)


def tangled(width):
    draw = random.Random(width)
    return build(
        width, ("h", range(width)), *[("cx", *draw.sample(range(width), 2)) for _ in range(2 * width)]
    )


@pytest.mark.parametrize("gate", ["sx", "measure"])
@pytest.mark.parametrize("width", [1, 2, 5, 13, 22])
def test_no_dead_qubit_is_used_while_others_would_do(gate, width):
    target, dead = grid(5, 5, seed=1), {6, 12, 23}
    for qubit in dead:
        target[gate][qubit,].error = 1.0 if gate == "sx" else 0.5
    device = FakeDevice("grid", TargetErrors(target))
    circuits = [build(width, ("h", range(width))), chain(width, 1), *([tangled(width)] if width > 1 else [])]
    for circuit in circuits:
        compiled = everything(device, circuit)
        assert dead.isdisjoint(busy_wires(compiled.circuit) if gate == "sx" else compiled.measured)


def test_a_dead_qubit_is_used_if_nothing_else_fits():
    target = grid(1, 3, seed=1)
    target["sx"][1,].error = 1.0
    assert sorted(everything(FakeDevice("line", TargetErrors(target)), ghz(3)).measured) == [0, 1, 2]


def test_a_long_chain_snakes_round_a_dead_qubit_without_swaps():
    compiled = everything(find_device("fake_nighthawk", "symmetric"), chain(100, 1))
    assert 85 not in compiled.measured
    assert compiled.num_two_qubit_gates == 2 * 99
    assert compiled.forecast.error_free > 0.2


def test_a_chain_too_long_for_any_path_needs_only_a_few_swaps():
    assert everything(find_device("fake_torino", "symmetric"), chain(100, 1)).num_two_qubit_gates < 2 * 2 * 99


def test_the_usual_level_compiles_as_well_as_qiskits_own():
    target = open_target(["rz", "sx", "x", "cz"])
    for seed in range(10):
        circuit = lower(random_circuit(3, 6, max_operands=3, seed=seed))
        circuit.compose(build(3, ("cx", 0, 1), ("h", 1), ("h", 1), ("cx", 0, 1)), inplace=True)
        ours = StagedPassManager(**Toolchain("open", target, PLAIN).stages(1)).run(circuit)
        assert ours.count_ops() == transpile(circuit, target=target, optimization_level=1).count_ops()
        assert np.allclose(Operator(ours).data, Operator(circuit).data)

"""What every kind of expectation gets from the rest: suspects, dry runs, and a refusal by an Estimator."""

import numpy as np
import pytest
from qiskit.circuit import Parameter
from qiskit.primitives import StatevectorEstimator
from qiskit.quantum_info import DensityMatrix, Kraus, Operator, Statevector, partial_trace

from pytest_qomino import (
    BlockEncoding,
    Distribution,
    Equivalent,
    Expectation,
    PostSelected,
    Unitary,
    UsageError,
    check,
)
from pytest_qomino._core.scope import Scope, entered
from tests.twins.circuits import build, teleportation

THETA = Parameter("theta")


def circuit(angle=0.7, first=1.1):
    return build(2, ("ry", first, 0), ("cry", angle, 0, 1), ("h", 0), ("ry", 0.4, 1))


STATE, MATRIX = Statevector(circuit()), Operator(circuit()).data
KINDS = {
    "atol": (STATE, {"atol": 1e-10}),
    "atol of a unitary": (Unitary(MATRIX), {"atol": 1e-10}),
    "density matrix": (partial_trace(DensityMatrix(STATE), [0]), {"qubits": [1]}),
    "distribution": (Distribution(circuit()), {}),
    "post-selected": (PostSelected(STATE.data[:2] / np.linalg.norm(STATE.data[:2]), {1: 0}), {}),
    "block": (BlockEncoding(MATRIX[:2, :2], [1]), {}),
    "unitary": (Equivalent(circuit()), {}),
    "isometry": (Equivalent(MATRIX[:, :2]), {}),
    "channel": (Equivalent(Kraus([MATRIX[::2, ::2], MATRIX[1::2, ::2]])), {"qubits": [1]}),
}


@pytest.mark.parametrize("kind", KINDS)
def test_a_wrong_sign_is_repaired(kind):
    expected, arguments = KINDS[kind]
    suspects = check(circuit(-0.7), expected, **arguments).suspects
    assert (1,) in [suspect.path for suspect in suspects if suspect.is_repair]


def test_suspects_of_unbound_and_dynamic_circuits():
    best = check(circuit(-THETA), Equivalent(circuit(THETA))).suspects[0]
    assert best.path == (1,)
    assert "right at these values" in best.change
    wrong = teleportation()
    wrong.data[3] = wrong.data[3].replace(qubits=[wrong.qubits[1]])
    best = check(wrong, Equivalent(teleportation())).suspects[0]
    assert (best.path, best.is_repair) == ((3,), True)


@pytest.mark.parametrize("kind", ["density matrix", "post-selected", "block", "channel"])
def test_a_dry_run_bounds_the_shots(kind):
    (expected, arguments), scope, foreseen = KINDS[kind], Scope(), []
    scope.foresee = lambda name, least, most: foreseen.append(most)
    with entered(scope):
        assert check(circuit(), expected, backend="fake_manila", **arguments).shots == 0
    assert 0 < check(circuit(), expected, backend="fake_manila", **arguments).shots <= foreseen[0].shots


def test_an_estimator_cannot_post_select():
    selected = PostSelected(Expectation("Z", 1), {1: 0})
    with pytest.raises(UsageError, match="Estimator"):
        check(build(2, ("h", 1)), selected, backend=StatevectorEstimator())

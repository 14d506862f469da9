"""Checks on IonQ, Braket, AQT and IQM. A provider that is not installed is skipped.

docs/how-to/other-providers.md has the commands.
"""

import contextlib
import socket

import pytest

from pytest_qomino import Distribution, Expectation, UsageError, allow_hardware, check
from pytest_qomino._core import scope as _scope
from tests.devices.providers.backends import LOCAL, REMOTE, aqt, braket, ionq
from tests.twins.circuits import BELL, build, ghz

pytestmark = pytest.mark.filterwarnings(
    "ignore::DeprecationWarning", "ignore:Transpiler default optim", "ignore:You are running a noise-free"
)


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    def refuse(*_, **__):
        pytest.fail("A test tried to use the network.")

    monkeypatch.setattr(socket.socket, "connect", refuse)
    monkeypatch.setattr(socket, "getaddrinfo", refuse)
    monkeypatch.setattr(_scope, "_scopes", [_scope.Scope()])


@pytest.fixture(params=[*LOCAL, *REMOTE])
def backend(request, offline):
    is_remote = request.param in REMOTE
    with allow_hardware(max_shots=10**5) if is_remote else contextlib.nullcontext():
        yield (LOCAL | REMOTE)[request.param]()


def test_bell_ghz_and_a_mean_pass(backend):
    energy = Expectation({"ZZI": 1, "XXX": 0.5, "YYX": 0.25}, 1.25)
    for circuit, expected in [(ghz(2), BELL), (ghz(5), ghz(5)), (ghz(3), energy)]:
        verdict = check(circuit, expected, backend=backend)
        assert verdict.passed, str(verdict)
        assert verdict.shots > 0
        assert bool(verdict.job_ids) == (_scope.current_scope().hardware is not None)


def test_a_planted_bug_fails_with_the_exact_check_and_from_counts_alone(backend):
    assert check(ghz(2, ("z", 0)), BELL, backend=backend).outcome == "bug"
    verdict = check(ghz(2, ("z", 0)), BELL, backend=backend, exact=False)
    assert verdict.outcome in ("bug", "undecided")
    assert max(verdict.counts, key=verdict.counts.get) != verdict.expected_bits


def test_bits_keep_their_order_beside_a_register_that_is_not_used(backend):
    circuit = build(3, ("x", 0), ("cx", 0, 1), ("rxx", 4.0, 1, 2), ("barrier",), ("rxx", -4.0, 1, 2))
    circuit.measure_all()
    verdict = check(circuit, Distribution({"011": 1}), backend=backend)
    assert verdict.passed, str(verdict)
    assert max(verdict.counts, key=verdict.counts.get) == "011"


@pytest.mark.parametrize("name", REMOTE)
def test_a_cloud_needs_the_opt_in(name):
    with pytest.raises(UsageError, match="allow_hardware"):
        check(ghz(2), BELL, backend=REMOTE[name]())


def test_a_local_class_around_another_engine_needs_the_opt_in():
    backend = braket("default")
    backend._device = REMOTE["braket-cloud"]()._device
    with pytest.raises(UsageError, match="allow_hardware"):
        check(ghz(2), BELL, backend=backend)


@pytest.mark.parametrize("name", ["aqt-noisy", "aqt-cloud"])
def test_more_shots_than_aqt_takes_at_once(name):
    with allow_hardware(max_shots=10**5):
        assert check(ghz(2), BELL, backend=(LOCAL | REMOTE)[name](), shots=9001).shots == 9001


def test_a_seed_repeats_the_shots_of_aqt():
    first, second = (check(ghz(3), ghz(3), backend=aqt("noisy"), shots=500).counts for _ in range(2))
    assert first == second


def test_ionqs_seed_is_refused_since_it_would_repeat_shots():
    backend = ionq("simulator")
    backend.set_options(sampler_seed=1)
    with allow_hardware(max_shots=10**5), pytest.raises(UsageError, match="sampler_seed"):
        check(ghz(2), BELL, backend=backend)

"""What counts as hardware, what the cap counts, and how a look is sent. Every device here is a mock."""

import math
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from unittest import mock

import pytest
from qiskit.primitives import BackendSamplerV2, BaseSamplerV2, StatevectorSampler
from qiskit.providers import BackendV2, Options
from qiskit.providers.fake_provider import GenericBackendV2
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import SamplerV2 as AerSampler
from qiskit_ibm_runtime import IBMBackend
from qiskit_ibm_runtime import SamplerV2 as RuntimeSampler
from qiskit_ibm_runtime.fake_provider import FakeManilaV2

from pytest_qomino import Distribution, Expectation, TruthTable, UsageError, allow_hardware, check
from pytest_qomino._core import scope as _scope
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.providers import jobs, sampler_options
from pytest_qomino._devices.providers.sampler_options import NO_TWIRLING, Twirling
from tests.twins.circuits import BELL, build, depolarising, drowned, ghz


class RealBackend(BackendV2):
    """Looks like hardware: it has a calibration and reports no single shots. It is Aer underneath."""

    target, max_circuits = FakeManilaV2().target, None

    def __init__(self, simulator=None):
        super().__init__(name="real")
        self.circuits = 0
        self.jobs, self._simulator = [], simulator or AerSimulator.from_backend(FakeManilaV2())

    @classmethod
    def _default_options(cls):
        return Options(shots=1024)

    def run(self, circuits, *, shots, **options):
        self.jobs.append(shots * len(circuits))
        self.circuits += len(circuits)
        return self._simulator.run(circuits, shots=shots, seed_simulator=10**6 * len(self.jobs))


class UnknownSampler(BaseSamplerV2):
    def run(self, pubs, *, shots=None):
        return AerSampler().run(pubs, shots=shots)


@pytest.fixture(autouse=True)
def outside_pytest(monkeypatch):
    monkeypatch.setattr(_scope, "_scopes", [_scope.Scope()])


class TestHardware:
    def test_nothing_is_sent_without_the_opt_in(self):
        backend = RealBackend()
        for given in (backend, BackendSamplerV2(backend=backend), UnknownSampler()):
            with pytest.raises(UsageError, match="allow_hardware"):
                check(ghz(2), BELL, backend=given)
        assert backend.jobs == []

    def test_the_cap_holds_over_all_checks_and_cannot_be_lifted(self):
        backend = RealBackend()
        with allow_hardware(max_shots=2500):
            assert check(ghz(2), BELL, backend=backend)
            with pytest.raises(UsageError, match="cap of 2,500"):
                check(ghz(2), BELL, backend=backend, shots=2000)
            with pytest.raises(UsageError, match="no call may lift"), allow_hardware(max_shots=10**6):
                pass
        assert backend.jobs == [1024]

    def test_a_verdict_takes_few_jobs(self):
        for circuit, expected, exact, outcome, most in [
            (ghz(3), ghz(3), False, "pass", 4),
            (ghz(3, ("z", 0)), ghz(3), False, "bug", 2),  # The second is its control.
            (ghz(3, ("rz", 0.9, 0)), ghz(3), False, "undecided", 5),
            (drowned(400), "1111", True, "noise", 2),
            (build(2, ("cx", 0, 1)), TruthTable({0: 0, 1: 3, 2: 2, 3: 1}), True, "pass", 1),
        ]:
            backend = RealBackend()
            with allow_hardware(max_shots=10**5):
                verdict = check(circuit, expected, backend=backend, exact=exact)
            assert (verdict.outcome, sum(backend.jobs)) == (outcome, verdict.shots)
            assert len(backend.jobs) <= most

    def test_a_device_far_worse_than_it_states_still_passes_a_winner(self):
        with allow_hardware(max_shots=10**5):
            backend = RealBackend(AerSimulator(noise_model=depolarising(error=0.4)))
            assert check(ghz(2), BELL, backend=backend, exact=False)

    def test_counts_from_a_device_that_states_no_errors_are_never_a_bug(self):
        with allow_hardware(max_shots=10**5):
            assert check(ghz(2, ("z", 0)), BELL, backend=UnknownSampler(), exact=False).outcome == "undecided"


def sends(*_, **__):
    raise AssertionError("It was sent.")


def derived(base, **parts):
    return type(base.__name__, (base,), {"__module__": base.__module__, **parts})


def with_attributes(value, **attributes):
    vars(value).update(attributes)
    return value


def with_seed_option():
    backend = RealBackend()
    backend.options.update_options(seed_simulator=None)
    return backend


NOT_LOCAL = {
    "a seed option": with_seed_option,
    "a namesake": lambda: type("FakeBackendV2", (RealBackend,), {"__module__": FakeManilaV2.__module__})(),
    "Aer with its own run": lambda: derived(AerSimulator, run=sends)(),
    "Aer with its own engine": lambda: derived(AerSimulator, _execute_circuits=sends)(),
    "a fake with its own run": lambda: derived(FakeManilaV2, run=sends)(),
    "a fake with a mixin": lambda: type("Mixed", (type("Mixin", (), {"run": sends}), FakeManilaV2), {})(),
    "a fake that is given a run": lambda: with_attributes(FakeManilaV2(), run=sends),
    "a fake that is given an engine": lambda: with_attributes(FakeManilaV2(), sim=RealBackend()),
    "a generic backend with its own run": lambda: derived(GenericBackendV2, run=sends)(2),
    "a statevector sampler with its own run": lambda: derived(StatevectorSampler, run=sends)(),
    "a sampler that only shows a fake": lambda: with_attributes(UnknownSampler(), backend=FakeManilaV2()),
    "a backend sampler with its own run": lambda: derived(BackendSamplerV2, _run=sends)(
        backend=FakeManilaV2()
    ),
    "the runtime on a real backend": lambda: RuntimeSampler(mode=with_seed_option()),
    "Aer's sampler on a real backend": lambda: with_attributes(AerSampler(), _backend=RealBackend()),
}


@pytest.mark.parametrize("kind", NOT_LOCAL)
def test_only_a_known_class_that_runs_as_it_always_does_is_local(kind):
    with pytest.raises(UsageError, match="allow_hardware"):
        check(ghz(2), BELL, backend=NOT_LOCAL[kind]())


@pytest.mark.parametrize("base", [AerSimulator, FakeManilaV2, StatevectorSampler])
def test_a_subclass_that_only_adds_to_a_simulator_is_local(base):
    assert check(ghz(2), BELL, backend=derived(base, describe=sends, __repr__=object.__repr__)())


def test_a_simulator_with_its_own_run_works_with_the_opt_in():
    backend = derived(AerSimulator, run=lambda self, *a, **k: AerSimulator.run(self, *a, **k))()
    with allow_hardware(max_shots=1024):
        assert check(ghz(3), ghz(3), backend=backend)


class Submitted(BaseException):
    pass


def ibm_sampler(options):
    fake = FakeManilaV2()
    backend = IBMBackend(fake.configuration(), mock.Mock(is_local=False), mock.Mock())
    backend._properties = fake.properties()
    backend.properties = lambda *_, **__: backend._properties
    return RuntimeSampler(mode=backend, options=options)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"simulator": {"seed_simulator": 1}},
        {"twirling": {"enable_measure": True}},
        {"twirling": {"enable_gates": True, "num_randomizations": 300}},
        {"twirling": {"enable_gates": True, "shots_per_randomization": 1000}},
        {"twirling": {"enable_gates": True, "num_randomizations": 32, "shots_per_randomization": 100}},
        {"twirling": {"enable_gates": True, "num_randomizations": 10, "shots_per_randomization": 10}},
        {"twirling": {"enable_gates": False, "num_randomizations": 32, "shots_per_randomization": 100}},
    ],
)
def test_the_cap_counts_what_the_runtime_executes(options, monkeypatch):
    if "executor_sampler" not in RuntimeSampler.__module__:
        pytest.skip("this runtime twirls on the server")
    executor = sys.modules[RuntimeSampler.__module__].Executor

    def submit(_, program, **__):
        raise Submitted(sum(program.shots * item.size() for item in program.items))

    monkeypatch.setattr(executor, "run", submit)
    with allow_hardware(max_shots=10**5):
        with pytest.raises(Submitted) as submitted:
            check(ghz(2), BELL, backend=ibm_sampler(options), shots=1101)
        (executed,) = submitted.value.args
        assert 1101 <= executed == _scope.current_scope().hardware.used
    with allow_hardware(max_shots=1100), pytest.raises(UsageError, match="were not sent"):
        check(ghz(2), BELL, backend=ibm_sampler(options), shots=1101)


@pytest.mark.parametrize("execution", [{"meas_type": "kerneled"}, {"init_qubits": False}])
def test_options_that_spoil_the_shots_are_refused_before_any_are_sent(execution):
    with allow_hardware(max_shots=10**5), pytest.raises(UsageError, match=next(iter(execution))):
        check(ghz(2), BELL, backend=ibm_sampler({"execution": execution}))


def test_shots_that_a_sampler_adds_unasked_count_too():
    greedy = derived(UnknownSampler, run=lambda _, pubs, shots: AerSampler().run(pubs, shots=2 * shots))()
    with allow_hardware(max_shots=3500):
        assert check(ghz(2), BELL, backend=greedy).shots == 1024
        with pytest.raises(UsageError, match="ran 1,024 more shots"):
            check(ghz(2), BELL, backend=greedy)
        assert _scope.current_scope().hardware.used == 3500


def test_counts_without_single_shots_are_read_or_refused():
    coin, backend = Distribution({"0": 0.5, "1": 0.5}), RealBackend(AerSimulator())
    with allow_hardware(max_shots=10**5):
        for given in (backend, BackendSamplerV2(backend=backend)):
            assert check(ghz(2), BELL, backend=given)
            assert not check(build(1, ("x", 0)), coin, backend=given, exact=False)
        wrapper = derived(
            UnknownSampler, run=lambda _, *a, **k: BackendSamplerV2(backend=backend).run(*a, **k)
        )
        with pytest.raises(UsageError, match="nothing but zeros"):
            check(build(1, ("x", 0)), coin, backend=wrapper(), exact=False)


def test_a_look_is_few_circuits_and_a_tight_cap_is_met_exactly():
    observable = Expectation({"ZZI": 1, "XXX": 0.37, "YYX": 0.11}, 1.26)
    for expected, settings, cap in [
        (ghz(3), {"shots": 250, "retry_budget": 0}, 252),
        (ghz(3), {"shots": 251, "retry_budget": 0}, 251),
        (observable, {}, 1152),
    ]:
        backend = RealBackend()
        with allow_hardware(max_shots=cap):
            verdict = check(ghz(3), expected, backend=backend, **settings)
            assert verdict.passed
            assert verdict.shots <= sum(backend.jobs) == _scope.current_scope().hardware.used
        assert backend.circuits <= 32


@pytest.mark.parametrize(
    "twirling", [NO_TWIRLING, Twirling(None, None), Twirling(7, None), Twirling(None, 50)]
)
def test_any_look_is_packed_into_few_jobs_with_little_waste(twirling):
    draw = random.Random(0)
    for _ in range(60):
        shots = [int(2 ** draw.uniform(0, 13)) for _ in range(draw.choice([1, 2, 4, 6, 30, 100]))]
        packed = jobs.pack(shots, twirling, math.inf, None)
        assert len(packed) <= 4
        assert sum(len(job.indices) for job in packed) <= max(32, len(shots))
        assert all(sum(job.shots * job.indices.count(i) for job in packed) >= n for i, n in enumerate(shots))
        assert jobs.executions(packed) <= 2 * sum(map(twirling.executed, shots))


def test_the_samplers_keep_their_backend_and_seed_where_we_look():
    backend = AerSimulator()
    for sampler in (
        AerSampler.from_backend(backend, seed=3),
        BackendSamplerV2(backend=backend, options={"seed_simulator": 3}),
        RuntimeSampler(mode=backend, options={"simulator": {"seed_simulator": 3}}),
    ):
        assert sampler_options.backend_of(sampler) is backend, f"{type(sampler)} has moved its backend"
        assert sampler_options.is_seeded(sampler), f"{type(sampler)} has moved its seed"
    assert sampler_options.is_seeded(StatevectorSampler(seed=3))
    assert not sampler_options.is_seeded(AerSampler())


def test_aer_keeps_a_models_errors_where_we_look():
    model = depolarising()
    for name in ("default_quantum_errors", "local_quantum_errors", "default_readout_error",
                 "local_readout_errors", "custom_noise_passes"):  # fmt: skip
        assert hasattr(model, f"_{name}"), f"Aer has moved NoiseModel._{name}: see noise_models.py"
    assert find_device(model, "symmetric").errors.by_name("cx", (0, 1)).fidelity == pytest.approx(
        1 - 0.03 * 15 / 16
    )


@pytest.mark.parametrize(
    "backend", ["fake_cairo", AerSampler(seed=1), AerSimulator(noise_model=depolarising())]
)
def test_threads_get_the_verdicts_that_one_thread_gets(backend):
    def one(seed):
        draw, width = random.Random(seed), 3 + seed % 3
        circuit = build(width, *[("cx", *draw.sample(range(width), 2)) for _ in range(8)])
        verdict = check(circuit, 0, backend=backend)
        return verdict.outcome, verdict.counts

    alone = list(map(one, range(16)))
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(one, range(16))) == alone
    assert getattr(backend, "seed", 1) == 1

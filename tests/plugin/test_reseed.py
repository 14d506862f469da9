"""`--qomino-reseed`."""

import re
import shlex

import pytest
from qiskit.primitives import StatevectorSampler

import pytest_qomino._plugin.primitives.reseed  # noqa: F401
from tests.plugin.test_primitives import write

TOSSES = """
from qiskit.primitives import BackendSamplerV2, StatevectorEstimator, StatevectorSampler
from qiskit.providers.basic_provider import BasicSimulator
from qiskit_aer import AerSimulator
from qiskit_aer.primitives import EstimatorV2, SamplerV2
from pytest_qomino.primitives import Backend, Sampler
import numpy as np

def first(sampler):
    return shots_of(sampler)[0].endswith("1")

def above(estimator):
    return estimator.run([(bell(), "ZI")], precision=0.1).result()[0].data.evs > 0

def once(backend, seed):
    return next(iter(backend.run(coins(), shots=1, seed_simulator=seed).result().get_counts())).endswith("1")

TOSSES = {
    "ours": lambda seed: first(Sampler(seed=seed)),
    "our_backend": lambda seed: once(Backend(), seed),
    "statevector": lambda seed: first(StatevectorSampler(seed=seed)),
    "generator": lambda seed: first(StatevectorSampler(seed=np.random.default_rng(seed))),
    "estimator": lambda seed: above(StatevectorEstimator(seed=seed)),
    "basic": lambda seed: first(BackendSamplerV2(backend=BasicSimulator(), options={"seed_simulator": seed})),
    "aer": lambda seed: first(SamplerV2(seed=seed)),
    "aer_estimator": lambda seed: above(EstimatorV2(options={"run_options": {"seed_simulator": seed}})),
    "aer_backend": lambda seed: once(AerSimulator(), seed),
}
"""


def findings(result):
    return re.findall(
        r"LUCKY test_it.py::(\S+): fails under (\d+) of.*\n.* seed (\d+).*\n  Replay: pytest (.*)",
        result.output,
    )


def test_each_lucky_test_is_listed_and_fails_with_that_seed_written_in(project):
    source = """
        @pytest.mark.parametrize("kind", TOSSES)
        def test_it(kind):
            assert TOSSES[kind](SEEDS.get(kind, 7)) == json.load(open("lucky.json"))[kind]
    """
    write(
        project,
        "def test_it(): json.dump({k: bool(t(7)) for k, t in TOSSES.items()}, open('lucky.json', 'w'))",
        TOSSES,
    )
    project.run("-W", "ignore").assert_outcomes(passed=1)
    write(project, source, TOSSES + "SEEDS = {}\n")
    result = project.run("--qomino-reseed=10", "-W", "ignore")
    result.assert_outcomes(passed=9)
    found = findings(result)
    assert len(found) == 9
    assert all(0 < int(num_failed) < 10 for _, num_failed, _, _ in found)
    project.run(*shlex.split(found[0][3])).assert_outcomes(failed=1)
    seeds = {name[len("test_it[") : -1]: int(seed) for name, _, seed, _ in found}
    write(project, source, f"{TOSSES}SEEDS = {seeds}\n")
    project.run("-W", "ignore").assert_outcomes(failed=9)
    assert not hasattr(StatevectorSampler._run_pub, "__wrapped__")


def test_sound_tests_are_not_listed(project):
    source = """
        RUNS = []

        SEEDED = {
            "number": lambda seed: StatevectorSampler(seed=seed),
            "generator": lambda seed: StatevectorSampler(seed=np.random.default_rng(seed)),
            "sequence": lambda seed: StatevectorSampler(seed=[seed, 0]),
            "option": lambda seed: BackendSamplerV2(backend=AerSimulator(seed_simulator=seed)),
        }

        @pytest.mark.parametrize("kind", SEEDED)
        def test_equal_seeds_repeat_and_others_do_not(kind):
            one, same, other = (shots_of(SEEDED[kind](seed)) for seed in (1, 1, 2))
            assert one == same != other

        @pytest.mark.parametrize("kind", [StatevectorSampler, SamplerV2])
        def test_no_seed_never_repeats(kind):
            sampler = kind()
            first, second = (result.data.meas for result in sampler.run([coins()] * 2).result())
            assert first != second and shots_of(sampler) != shots_of(sampler)

        def test_draws_nothing(qomino_estimator):
            assert not RUNS
            RUNS.append(1)
            right(backend=AerSimulator())
            for estimator in (qomino_estimator, StatevectorEstimator(), EstimatorV2()):
                estimator.run([(bell(), "ZZ")]).result()

        def test_fails_anyway(qomino_sampler):
            assert not shots_of(qomino_sampler)

        def test_runs_only_once(qomino_sampler):
            shots_of(qomino_sampler)
            assert RUNS.pop()
    """
    write(project, source, TOSSES)
    result = project.run("--qomino-reseed", "3")
    result.assert_outcomes(passed=8, failed=1)
    result.stdout.fnmatch_lines(
        [
            "7 tests passed on shots, *: 0 passed by luck.",
            "UNSTEADY *only_once*",
            "*",
            "*seeds are not the cause.",
        ]
    )


def test_a_doctest_keeps_its_modules_names(project):
    write(project, 'def toss():\n    """\n    >>> assert shots_of(StatevectorSampler())\n    """\n', TOSSES)
    result = project.run("--doctest-modules", "--qomino-reseed=2")
    assert "1 test passed on shots" in result.output
    assert "UNSTEADY" not in result.output


SHARED = """
    @pytest.fixture(scope="module")
    def shots(qomino_sampler):
        return shots_of(qomino_sampler)

    @pytest.fixture(scope="session")
    def dear():
        note("set up", None)

    def test_sound(dear, qomino_sampler):
        assert shots_of(qomino_sampler)

    @pytest.mark.parametrize("bit", "01")
    def test_shared(shots, bit):
        assert shots[0].endswith(bit)
"""


def test_only_a_shared_fixture_that_drew_shots_is_set_up_again_for_each_seed(project):
    write(project, SHARED)
    result = project.run("--qomino-reseed=8")
    result.assert_outcomes(passed=2, failed=1)
    ((_, _, _, replay),) = findings(result)
    assert len((project.path / "notes.jsonl").read_text().splitlines()) == 2
    project.run(*shlex.split(replay)).assert_outcomes(failed=1)


def test_under_xdist_the_workers_findings_arrive(project):
    write(project, SHARED + "\n    def test_foreign(): first(StatevectorSampler())\n", TOSSES)
    flags = ["--qomino-reseed=8", "--qomino-backend=fake_manila"]
    alone, spread = project.run(*flags), project.run(*flags, "-p", "xdist.plugin", "-n1")
    assert [found[:3] for found in findings(spread)] == [found[:3] for found in findings(alone)] != []
    spread.stdout.fnmatch_lines_random(["3 tests passed on shots*", "1 test used Qiskit's or Aer's own*"])


def test_a_failing_subtest_counts_but_is_no_result_of_the_run(project):
    source = """
        class TestIt(unittest.TestCase):
            def test_it(self):
                with self.subTest():
                    self.assertEqual(shots_of(StatevectorSampler(seed=7)), LUCKY)

        LUCKY = shots_of(StatevectorSampler(seed=7))
    """
    write(project, source, TOSSES)
    result = project.run("--qomino-reseed=2")
    assert result.ret == 0
    assert [found[1] for found in findings(result)] == ["2"]


@pytest.mark.parametrize(
    "flags",
    ["--qomino-reseed=0", "--qomino-replay-seed=x", "--qomino-reseed=2 --qomino-replay-seed=1"]
    + [f"--qomino-reseed=2 --qomino-{flag}" for flag in ("allow-hardware", "dry-run", "record")],
)
def test_bad_flags_are_refused(project, flags):
    assert project.run(*flags.split()).ret == pytest.ExitCode.USAGE_ERROR

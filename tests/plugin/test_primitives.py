"""The fixtures of the primitives, where they meet the run's devices, seeds, guards and other plugins."""

import json
import re
import shlex

import pytest_qomino._plugin.primitives.foreign
import pytest_qomino._plugin.turns
import pytest_qomino.primitives  # noqa: F401
from tests.plugin.hardware import MOCK_DEVICE, shots_sent

HELPERS = """
import json

def coins():
    circuit = QuantumCircuit(4)
    circuit.h(range(4))
    circuit.measure_all()
    return circuit

def shots_of(sampler, circuit=None, shots=20):
    return sampler.run([circuit or coins()], shots=shots).result()[0].data.meas.get_bitstrings()

def note(name, value):
    with open("notes.jsonl", "a") as file:
        print(json.dumps([name, value]), file=file)
"""


def write(project, source, more=""):
    project.write(source)
    file = project.path / "test_it.py"
    file.write_text(file.read_text().replace("\nBELL =", HELPERS + more + "\nBELL =", 1))


def notes(project, *arguments):
    file = project.path / "notes.jsonl"
    file.unlink(missing_ok=True)
    assert project.run(*arguments).ret == 0
    return dict(json.loads(line) for line in file.read_text().splitlines())


def test_the_fixtures_follow_the_device_of_each_test(project):
    write(
        project,
        """
        @pytest.fixture
        def seen(request, qomino_sampler, qomino_estimator, qomino_backend):
            data = qomino_estimator.run([(bell(), "ZZ")]).result()[0].data
            shots = shots_of(qomino_sampler, bell().measure_all(inplace=False), 500)
            note(request.node.name, [qomino_backend.name, bool(data.stds), "01" in shots])

        def test_plain(seen): pass

        @pytest.mark.noisy("fake_athens")
        def test_noisy(seen): pass

        @pytest.mark.ideal
        def test_ideal(seen): pass
        """,
    )
    ideal, athens, manila = ["ideal", False, False], ["fake_athens", True, True], ["fake_manila", True, True]
    assert notes(project) == {"test_plain": ideal, "test_noisy": athens, "test_ideal": ideal}
    assert notes(project, "--qomino-backend=fake_manila,fake_athens", "-k", "not noisy") == {
        "test_plain[fake_manila]": manila,
        "test_plain[fake_athens]": athens,
        "test_ideal": ideal,
    }


def test_a_test_gets_the_same_shots_and_calls_whatever_runs_with_it(project):
    write(
        project,
        """
        from pytest_qomino.primitives import Sampler

        OWN = Sampler(seed=5)

        @pytest.fixture(scope="module")
        def shared(qomino_sampler, qomino_backend):
            qomino_backend.set_options(shots=3)
            return shots_of(qomino_sampler)

        @pytest.mark.parametrize("trial", range(2))
        def test_it(trial, shared, qomino_sampler, qomino_backend):
            note(f"fixture {trial}", shots_of(qomino_sampler))
            note(f"own {trial}", shots_of(OWN))
            note("shared", shared)
            assert len(qomino_sampler.calls) == 2 and qomino_backend.options.shots == 3
            qomino_backend.set_options(shots=4)

        def test_alone(qomino_sampler, qomino_backend):
            assert not qomino_sampler.calls and qomino_backend.options.shots == 1024
        """,
    )
    whole = notes(project)
    assert len({tuple(shots) for shots in whole.values()}) == 5
    assert notes(project, "test_it.py::test_it[1]").items() < whole.items()
    other = notes(project, "--qomino-seed=1")
    assert [name for name in whole if whole[name] == other[name]] == ["own 0", "own 1"]


def test_selection_sees_no_state_that_tests_share_through_the_fixtures(project):
    source = """
        def test_first(qomino_sampler, qomino_backend):
            assert shots_of(qomino_sampler) and qomino_backend.run(coins()) and qomino_backend.target

        def test_second(qomino_sampler, qomino_backend):
            assert len(qomino_sampler.calls) == {}
    """
    write(project, source.format("0"))
    project.run("--qomino-record").assert_outcomes(passed=2)
    write(project, source.format("1 - 1"))
    project.run("--qomino-select=affected").assert_outcomes(passed=1, deselected=1)


def test_a_failure_names_the_command_that_repeats_its_shots(project):
    write(
        project,
        """
        @pytest.mark.noisy("fake_manila", seed="random")
        def test_it(qomino_sampler):
            note("shots", shots_of(qomino_sampler))
            assert False
        """,
    )
    command = project.run().output.partition("The same shots again: pytest ")[2].splitlines()[0]
    project.run(*shlex.split(command)).assert_outcomes(failed=1)
    first, second = (project.path / "notes.jsonl").read_text().splitlines()
    assert first == second


def test_the_command_leaves_a_shared_fixture_on_its_own_device_and_seed(project):
    write(
        project,
        """
        @pytest.fixture(scope="module")
        def shared(qomino_sampler):
            note("shots", shots_of(qomino_sampler))

        @pytest.mark.noisy("fake_manila", seed=3)
        def test_it(shared):
            assert False

        @pytest.mark.ideal(seed=4)
        def test_check(shared):
            bug()
        """,
    )
    commands = set(re.findall(r": pytest (test_it.py::.*)", project.run().output))
    for command in commands:
        project.run(*shlex.split(command)).assert_outcomes(failed=1)
    first, *again = (project.path / "notes.jsonl").read_text().splitlines()
    assert again == [first, first]


def test_what_is_cached_or_drawn_on_import_does_not_depend_on_other_tests(project):
    write(
        project,
        """
        import functools
        from pytest_qomino.primitives import Sampler

        note(__name__, shots_of(Sampler()))
        cached = functools.cache(lambda: Sampler(seed=1))

        @pytest.mark.parametrize("trial", range(2))
        def test_it(trial):
            note(f"{__name__} {trial}", shots_of(cached()))
        """,
    )
    (project.path / "test_earlier.py").write_text((project.path / "test_it.py").read_text())
    assert notes(project, "test_it.py::test_it[1]").items() < notes(project).items()


def test_a_call_that_would_need_several_results_is_refused(project):
    write(
        project,
        """
        from pytest_qomino.primitives import Sampler

        @pytest.fixture(scope="module")
        def shared(qomino_sampler):
            return shots_of(qomino_sampler)

        def test_shared(shared): pass

        @pytest.mark.noisy(Sampler())
        def test_circle(qomino_sampler):
            shots_of(qomino_sampler)
        """,
    )
    result = project.run("--qomino-backend=fake_manila,fake_athens", "-k", "shared")
    result.assert_outcomes(errors=2)
    assert "is to run on 2 devices" in result.output
    assert "follows the marker in turn" in project.run("-k", "circle").output


def test_hypothesis_gets_the_same_shots_for_an_example_that_it_tries_again(project):
    write(
        project,
        """
        from hypothesis import given, settings, strategies

        @settings(database=None, max_examples=10)
        @given(strategies.integers())
        def test_it(qomino_sampler, number):
            shots = shots_of(qomino_sampler)
            note(str(shots), None)
            assert len(qomino_sampler.calls) == 1 and shots != shots_of(qomino_sampler)
        """,
    )
    assert len(notes(project, "-p", "_hypothesis_pytestplugin")) == 1


ON_HARDWARE = """
    from pytest_qomino.primitives import Backend, Estimator, Sampler

    pytestmark = pytest.mark.noisy(Device())

    def test_sampler(qomino_sampler):
        assert len(shots_of(qomino_sampler, shots=100)) == 100

    def test_estimator(qomino_estimator):
        for _ in range(2):
            mean = qomino_estimator.run([(bell(), {"XX": 1, "ZZ": 1})], precision=0.1).result()[0].data.evs
        assert mean == 2

    def test_backend():
        assert sum(Backend(Sampler(Device())).run(coins(), shots=50).result().get_counts().values()) == 50
"""


def test_a_real_device_needs_the_flag_and_is_capped(project):
    write(project, ON_HARDWARE, MOCK_DEVICE)
    result = project.run()
    result.assert_outcomes(failed=3)
    assert "--qomino-allow-hardware" in result.output
    assert shots_sent(project.path) == 0
    project.run("--qomino-allow-hardware").assert_outcomes(passed=3)
    assert shots_sent(project.path) == 550
    capped = project.run("--qomino-allow-hardware", "--qomino-max-hardware-shots=450")
    capped.assert_outcomes(passed=2, failed=1)
    assert shots_sent(project.path) == 550 + 350


def test_a_dry_run_counts_every_call_and_judges_none(project):
    needs_noise = """
    @pytest.fixture(scope="module")
    def shared(qomino_sampler):
        return shots_of(qomino_sampler, bell().measure_all(inplace=False), 1000)

    def test_first(shared): pass

    def test_second(shared):
        assert "01" in shared

    def test_third(shared):
        pytest.fail("no noise")

    def test_bug(qomino_sampler):
        shots_of(qomino_sampler, shots=1)
        bug()
    """
    write(project, ON_HARDWARE + needs_noise, MOCK_DEVICE)
    result = project.run("--qomino-dry-run", "--qomino-allow-hardware")
    result.assert_outcomes(skipped=6, failed=1)
    result.stdout.fnmatch_lines(["Device * 6 * 6 to 6 * 8 to 8 * 1,551 to 1,551"])
    assert shots_sent(project.path) == 0


def test_a_real_samplers_shots_keep_their_order(project):
    drifting = """
from qiskit.primitives import BaseSamplerV2, StatevectorSampler

class Drifting(BaseSamplerV2):
    def run(self, pubs, *, shots=None):
        job = StatevectorSampler(seed=1).run(pubs, shots=shots)
        for bits in job.result()[0].data.values():
            bits.array.sort(axis=0)
        return job
"""
    test = """
    @pytest.mark.noisy(Drifting())
    def test_it(qomino_sampler):
        shots = shots_of(qomino_sampler)
        assert len(set(shots)) > 1 and shots == sorted(shots)
    """
    write(project, test, drifting)
    project.run("--qomino-allow-hardware").assert_outcomes(passed=1)


FOREIGN = """
    from qiskit.primitives import BackendSamplerV2, StatevectorEstimator, StatevectorSampler
    from qiskit_aer.primitives import SamplerV2

    def test_qiskits():
        shots_of(StatevectorSampler())
        StatevectorEstimator().run([(bell(), "ZZ")]).result()
        assert not hasattr(StatevectorSampler.run, "__wrapped__")
        assert not hasattr(StatevectorSampler._run_pub, "__wrapped__")

    @pytest.fixture(scope="module")
    def shared():
        shots_of(SamplerV2())

    def test_aers(shared): pass

    def test_aers_again(shared): pass

    def test_ours(qomino_backend):
        shots_of(BackendSamplerV2(backend=qomino_backend))
        right(backend=StatevectorSampler())

    @pytest.mark.ideal
    def test_meant_so():
        shots_of(StatevectorSampler())
"""


def test_the_summary_counts_the_tests_that_missed_the_device(project):
    write(project, FOREIGN)
    result = project.run("--qomino-backend=fake_manila")
    result.assert_outcomes(passed=5)
    result.stdout.fnmatch_lines(
        [
            "3 tests used Qiskit's or Aer's own primitives, and so met none of *",
            "  test_it.py::test_aers: SamplerV2",
            "  test_it.py::test_aers_again: SamplerV2",
            "  test_it.py::test_qiskits: StatevectorEstimator, StatevectorSampler",
        ]
    )
    assert "own primitives" not in project.run().output

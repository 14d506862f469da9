"""What a failure prints, and that its replay command repeats it."""

import re
import shlex

import pytest

from pytest_qomino import _check

OUR_FRAMES = re.compile(r"pytest_qomino[/\\]\S*\.py")
FAILURES = """
    def test_bug():
        bug()

    def test_usage():
        right(gamma=2)

    def test_group():
        try:
            bug()
        except AssertionError as error:
            raise ExceptionGroup("several", [error])

    @pytest.fixture(scope="module")
    def shared():
        bug()

    def test_fixture(shared):
        pass

    class TestCase(unittest.TestCase):
        def test_bug(self):
            bug()
"""


@pytest.mark.parametrize("style", ["auto", "long", "short", "line", "native"])
def test_no_frame_of_ours_is_in_a_traceback(project, style):
    project.write(FAILURES)
    result = project.run(f"--tb={style}", "--showlocals")
    result.assert_outcomes(failed=4, errors=1)
    assert "BUG: the circuit does not prepare" in result.output
    assert "gamma=2 in the call is not allowed" in result.output
    assert OUR_FRAMES.findall(result.output) == []


def test_a_crash_of_ours_keeps_its_frames(project, monkeypatch):
    monkeypatch.setattr(_check, "read_program", None)
    project.write("def test_it(): right()")
    assert OUR_FRAMES.search(project.run().output)


def test_the_message_has_all_that_a_developer_acts_on(project):
    project.write("""
        @pytest.mark.noisy("fake_manila", gamma=0.99)
        def test_it():
            right()
    """)
    project.run().stdout.re_match_lines(
        [
            r"E +AssertionError: NOISE: the logic is right",
            r"E +backend +fake_manila",
            r"E +fidelity 1\.000000",
            r"E +shots +[\d,]+ in \d+ looks?, seed 0",
            r"E +margin +\+0\.\d+",
            r"E +counts +00 #+\.* +[\d.]+% +expected",
            r"E +[01]{2} #*\.+ +[\d.]+%",
            r"E +Replay: pytest test_it.py::test_it --qomino-backend fake_manila --qomino-seed 0 -W error$",
        ]
    )


@pytest.mark.parametrize(
    ("call", "arguments"),
    [
        ("right()", ["--qomino-backend=fake_manila", "--qomino-gamma=0.99", "--qomino-seed=random"]),
        ("right()", ["-o", "qomino_backend=fake_manila", "-o", "qomino_gamma=0.99", "-o", "qomino_seed=5"]),
        ("right()", ["-c", "noisy.ini"]),
        ("noise(seed='random')", []),
        ("assert right().backend == 'ideal' and right().seed == 0; noise(seed=5)", []),
    ],
)
def test_the_replay_command_repeats_that_failure_alone(project, monkeypatch, call, arguments):
    project.pytester.makeini("[pytest]")
    project.write(
        f"""
        class TestIt:
            @pytest.mark.parametrize("name", ["it's $HOME::é [1]", "other"])
            def test_it(self, name):
                {call}
        """,
        "a folder/test_it.py",
    )
    monkeypatch.chdir(project.path / "a folder")
    (project.path / "a folder/noisy.ini").write_text(
        "[pytest]\nqomino_backend=fake_manila\nqomino_gamma=0.99"
    )

    def first_message(result):
        return re.search(r"AssertionError: (NOISE.*?Replay: (.*?))\n", result.output, re.DOTALL).groups()

    message, command = first_message(project.run(*arguments))
    again = project.run(*shlex.split(command)[1:])
    again.assert_outcomes(failed=1)
    assert first_message(again)[0].partition("Replay")[0] == message.partition("Replay")[0]

"""What GitHub's runner makes of our output."""

from types import SimpleNamespace

import pytest

from pytest_qomino._plugin import github


def commands_in(lines):
    return [line for line in lines if line.lstrip().startswith("::") or "##[" in line]


def test_a_suspect_line_is_annotated_once_and_users_text_stays_text(pytester, monkeypatch):
    (pytester.path / ".git").mkdir()
    (folder := pytester.mkdir("a,b 100%")).joinpath("pytest.ini").touch()
    folder.joinpath("test_it.py").write_text(
        "from qiskit import QuantumCircuit\n"
        "def test_it(qomino_assert):\n"
        "    inner = QuantumCircuit(1, name='x\\n::error::one ##' + '[error]two')\n"
        "    inner.h([0][\n"
        "        ::1]); inner.x(0)\n"
        "    outer = QuantumCircuit(1)\n"
        "    outer.append(inner.to_gate(), [0])\n"
        "    qomino_assert(outer, '1', initial='1')\n"
    )
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    monkeypatch.setenv("GITHUB_WORKSPACE", str(pytester.path))
    monkeypatch.setenv("CI", "true")
    result = pytester.runpytest_subprocess(folder, "--qomino-locate", "-n1", "--tb=line")
    assert ": :error::one ## [error]two" in result.stdout.str()
    commands = commands_in(result.outlines)
    places = [command.partition(",title=Suspect line::")[0] for command in commands]
    assert sorted(places) == [f"::error file=a%2Cb 100%25/test_it.py,line={line}" for line in (4, 5, 7)]
    assert "x%0A::error::one" in commands[0]


@pytest.mark.parametrize("text", ["::a::", " \t::a::", "x\r::a::", "x\n\u2003:::a::", "x ###[a]"])
def test_no_line_of_defused_text_is_a_command(text):
    assert commands_in(text.splitlines())
    assert not commands_in(github.defused(text).splitlines())
    assert github.defused("test_it.py::test_a") == "test_it.py::test_a"


def test_no_more_are_written_than_github_shows_and_none_outside_the_repository(tmp_path, monkeypatch):
    (workspace := tmp_path / "workspace").mkdir()
    monkeypatch.setenv("GITHUB_WORKSPACE", str(workspace))
    written = []
    config = SimpleNamespace(pluginmanager=SimpleNamespace(has_plugin=bool))
    for file in (files := [tmp_path / "outside.py", *[workspace / "a.py"] * 12]):
        file.touch()
    annotations = [github.Annotation(file, 1, "a: b", "100%\r\n") for file in files]
    github.annotate(SimpleNamespace(config=config, write_line=written.append), "warning", annotations)
    assert written[:-1] == ["::warning file=a.py,line=1,title=a%3A b::100%25%0D%0A"] * 10
    assert written[-1].startswith("::notice ")
    assert "2 more" in written[-1]

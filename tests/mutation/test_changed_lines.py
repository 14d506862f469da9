"""`--qomino-mutate-changed`, against real repositories."""

import shutil
import subprocess

import pytest

from pytest_qomino import UsageError
from pytest_qomino._mutation.changed_lines import ChangedLines

pytestmark = pytest.mark.skipif(not shutil.which("git"), reason="needs git")
TEXT = "".join(f"line({number})\n" for number in range(1, 9))


def git(folder, *arguments):
    who = ["-c", "user.name=a", "-c", "user.email=a@example.org", "-c", "commit.gpgsign=false"]
    subprocess.run(["git", *who, *arguments], cwd=folder, check=True, capture_output=True)


def commit(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-m", "more")


def lines(changed, file):
    return [line for line in range(1, 9) if changed.has_changed(str(file), line, line)]


@pytest.fixture
def repository(tmp_path):
    (folder := tmp_path / "repo" / "sub dir").mkdir(parents=True)
    git(folder.parent, "init", "-b", "main")
    for name in ("a.py", "-é 'x',[1].py", "gap.py"):
        (folder / name).write_text(TEXT.replace("line", "f" + str(len(name)) * 20))
    commit(folder)
    return folder


def edit(file, old, new):
    file.write_bytes(file.read_bytes().replace(old.encode(), new.encode()))


def test_it_finds_the_branchs_own_lines_committed_or_not(repository):
    git(repository, "switch", "-c", "work")
    edit(repository / "a.py", "(2)", "(20)")
    git(repository, "mv", "--", "-é 'x',[1].py", "new ü.py")
    commit(repository)
    git(repository, "switch", "main")
    edit(repository / "a.py", "(7)", "(70)")
    commit(repository)
    git(repository, "switch", "work")
    edit(repository / "a.py", "(4)", "(40)")
    edit(repository / "a.py", "\n", "\r\n")
    edit(repository / "new ü.py", "(5)", "(50)")
    edit(repository / "gap.py", f"f{'6' * 20}(3)\n", "")
    (repository / "untracked.py").write_text(TEXT)
    changed = ChangedLines("main", str(repository))
    assert lines(changed, repository / "a.py") == [2, 4]
    assert lines(changed, repository / "new ü.py") == [5]
    assert lines(changed, repository / "untracked.py") == list(range(1, 9))
    assert lines(changed, gap := repository / "gap.py") == []
    assert [changed.has_changed(str(gap), first, first + 1) for first in (1, 2, 3)] == [False, True, False]


@pytest.mark.parametrize("revision", ["", "--output=x", "-p", "nope", "HEAD:sub dir", "^main", "0" * 40])
def test_what_is_no_commit_is_refused(repository, revision):
    with pytest.raises(UsageError, match=r"is no (git revision|commit that git knows)"):
        ChangedLines(revision, str(repository))


def test_a_shallow_clone_compares_with_what_it_has_and_says_what_it_lacks(repository, tmp_path):
    git(repository, "branch", "old")
    edit(repository / "a.py", "(2)", "(20)")
    commit(repository)
    git(tmp_path, "clone", "--depth=1", "--no-single-branch", repository.parent.as_uri(), "clone")
    clone = tmp_path / "clone"
    assert lines(ChangedLines("origin/old", str(clone)), clone / "sub dir/a.py") == [2]
    git(tmp_path, "clone", "--depth=1", repository.parent.as_uri(), "single")
    with pytest.raises(UsageError, match="fetch-depth: 0"):
        ChangedLines("HEAD~1", str(tmp_path / "single"))


def test_it_says_so_if_there_is_no_repository_or_no_git(tmp_path, monkeypatch):
    monkeypatch.setenv("GIT_CEILING_DIRECTORIES", str(tmp_path.parent))
    with pytest.raises(UsageError, match="needs a git repository"):
        ChangedLines("main", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(UsageError, match="needs git, which did not start"):
        ChangedLines("main", str(tmp_path))


@pytest.mark.usefixtures("quick_start")
def test_a_pull_request_gets_mutants_and_annotations_on_its_own_lines(project, monkeypatch):
    project.make(
        """
        def build():
            circuit = QuantumCircuit(1)
            circuit.h(0)
            circuit.x(
                0,
            )
            return circuit
        """,
        "def test_it():\n    lib.build()",
    )
    project.write({"old.py": "from qiskit import QuantumCircuit"})
    git(project.path, "init")
    commit(project.path)
    run = project.mutate("--qomino-mutate-changed=HEAD", "--qomino-min-score=90")
    assert (run.exit_code, run.mutation["mutants"], run.mutation["files_without_mutants"]) == (0, [], [])

    project.edit("lib.py", "0,\n", "-1,\n")
    project.write({"new.py": "from qiskit import QuantumCircuit"})
    monkeypatch.setenv("GITHUB_ACTIONS", "true")
    run = project.mutate("--qomino-mutate-changed=HEAD", "--qomino-min-score=90")
    assert (run.exit_code, {mutant["line"] for mutant in run.mutation["mutants"]}) == (1, {7})
    assert run.mutation["narrowed_to"] == ["the lines that changed since HEAD"]
    assert run.mutation["files_without_mutants"] == ["new.py"]
    [command] = [line for line in run.output.splitlines() if line.startswith("::")]
    assert command.startswith("::warning file=lib.py,line=7,title=3 mutants survived::No test notices x: ")

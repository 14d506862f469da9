"""A mutant leaves no file and no process behind, and opens no device."""

import os
import signal
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil
import pytest

from pytest_qomino._plugin.mutation import processes
from pytest_qomino._plugin.mutation.folders import folders_to_cover
from tests.mutation.test_runs import FLIP

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux has the sandbox")

AS_A_USER = ["unshare", "--user", "--map-user=1234", "--map-group=1234"]  # Which leaves no capability.
NO_MOUNTS = "from pytest_qomino._plugin.mutation import linux; linux.NEW_MOUNTS = -1"
COMMAND = [sys.executable, "-m", "pytest", "-q", "-pno:cacheprovider", "--qomino-mutate"]
# Root without capabilities may not map itself into a user namespace, just as on Ubuntu 24.04.
WITHOUT_NAMESPACES = ["unshare", "--map-root-user", "setpriv", "--bounding-set=-all"]
HANG = """
    def test_flip():
        if not lib.flip().data:
            open("trace", "w").close()
            if os.fork() == 0:
                os.setsid()
                if os.fork():
                    os._exit(0)
            with open(os.environ["PIDS"], "a") as file:
                print(os.getpid(), file=file)
            time.sleep(600)
"""


def files_below(*folders):
    paths = (path for folder in folders for path in folder.rglob("*"))
    return {
        path: (path.lstat().st_mode, path.lstat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in paths
        if not {".qomino", "__pycache__", "stdout", "stderr"}.intersection(path.parts)
    }


def wait_until(condition):
    for _ in range(1200):
        if condition():
            return
        time.sleep(0.05)
    raise AssertionError("It did not happen in a minute.")


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize("prefix", [[], AS_A_USER], ids=["as is", "as a user"])
def test_no_write_of_a_mutant_stays_or_meets_another(project, monkeypatch, tmp_path, prefix):
    home, linked, temporary = (tmp_path / name for name in ("home", "linked, a:b", "tmp"))
    for folder in (home, linked, temporary):
        folder.mkdir()
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("TMPDIR", str(temporary))
    (project.path / "link").symlink_to(linked)
    project.write(dict.fromkeys(("native", "deleted", "renamed", "mode", "folder/file", "log"), "text"))
    project.make(
        FLIP,
        f"""
        import ctypes, pathlib, shutil, sqlite3, tempfile
        LOG = open("log", "a")
        NEW = ["new", "link/new", os.path.expanduser("~/new"), tempfile.gettempdir() + "/new"]
        done = []

        def test_flip():
            if [each.name for each in lib.flip()] == ["x"] or done:
                return
            done.append(True)
            assert not any(map(os.path.exists, NEW)) and open("log").read() == "text"
            assert ctypes.CDLL(None).truncate(b"{project.path}/native", 1) == 0
            os.remove("deleted")
            os.rename("renamed", "moved")
            os.chmod("mode", 0)
            assert os.access("mode", os.R_OK) == (os.getuid() == 0)
            shutil.rmtree("folder")
            os.symlink("native", "soft")
            os.link("native", "hard")
            print("more", file=LOG, flush=True)
            sqlite3.connect("data.sqlite").executescript("PRAGMA journal_mode=WAL; CREATE TABLE t (a)")
            for name in NEW:
                pathlib.Path(name).touch()
        """,
    )
    before = files_below(project.path, tmp_path)
    run = subprocess.run([*prefix, *COMMAND], capture_output=True, text=True, check=True)
    assert (run.stdout.count("SURVIVED"), run.stdout.count("caught it once")) == (3, 0), run.stdout
    before.pop(temporary)  # The run's own folder came and went.
    assert {
        path: file for path, file in files_below(project.path, tmp_path).items() if path != temporary
    } == before


@pytest.mark.usefixtures("quick_start")
def test_a_database_that_is_opened_on_import_is_not_shared(project):
    project.make(
        FLIP,
        """
        import sqlite3
        DATABASE = sqlite3.connect("data.sqlite", isolation_level=None)
        DATABASE.execute("CREATE TABLE IF NOT EXISTS seen (gates)")

        def teardown_module():
            DATABASE.close()

        def test_flip():
            if (gates := str([each.name for each in lib.flip()])) != "['x']":
                DATABASE.execute("INSERT INTO seen VALUES (?)", [gates])
                assert DATABASE.execute("SELECT DISTINCT gates FROM seen").fetchall() == [(gates,)]
        """,
    )
    assert project.mutate().mutation["num_mutants"]["survived"] == 3


@pytest.mark.parametrize(
    ("ending", "prefix"),
    [(signal.SIGINT, []), (signal.SIGKILL, []), (signal.SIGKILL, WITHOUT_NAMESPACES)],
    ids=["SIGINT", "SIGKILL", "SIGKILL in a copy"],
)
def test_however_a_run_ends_no_process_is_left_and_the_users_edit_stays(
    project, monkeypatch, tmp_path, ending, prefix
):
    project.make(FLIP, HANG)
    (temporary := tmp_path / "tmp").mkdir()
    (pids := tmp_path / "pids").touch()
    monkeypatch.setenv("PIDS", str(pids))
    monkeypatch.setenv("TMPDIR", str(temporary))
    with subprocess.Popen(
        [*prefix, *COMMAND],
        stdout=subprocess.DEVNULL,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as leader:
        wait_until(lambda: len(pids.read_text().split()) >= 2)
        below = [process.pid for process in psutil.Process(leader.pid).children(recursive=True)]
        project.write({"notes": "the user's"})
        leader.send_signal(ending)
    assert set(map(int, pids.read_text().split())) < set(below)
    wait_until(lambda: not any(map(is_running, below)))
    assert (project.path / "notes").read_text() == "the user's"
    assert not (project.path / "trace").exists()
    assert list(temporary.iterdir()) == []


@pytest.mark.usefixtures("quick_start")
def test_no_mutant_meets_a_process_of_another_or_opens_a_device(project, monkeypatch, tmp_path):
    ours, port = os.openpty()
    monkeypatch.setenv("PORT", os.ttyname(port))
    monkeypatch.setenv("PID", str(tmp_path / "pid"))
    project.make(
        FLIP,
        """
        import ctypes, pathlib

        def test_python():
            with open(os.environ["PORT"], "wb", 0) as port:
                port.write(b"%d" % len(lib.flip()))

        def test_native():
            port = ctypes.CDLL(None).open(os.environ["PORT"].encode(), os.O_WRONLY)
            os.write(port, b"%d" % len(lib.flip()))
            os.close(port)

        def test_daemon():
            note = pathlib.Path(os.environ["PID"])
            if [each.name for each in lib.flip()] != ["x"]:
                assert not note.exists() or not os.path.exists(f"/proc/{note.read_text()}")
                if (child := os.fork()) == 0:
                    os.setsid()
                    time.sleep(600)
                note.write_text(str(child))
        """,
    )
    run = project.mutate()
    assert os.read(ours, 100) == b"11"
    os.close(ours)
    os.close(port)
    assert [each["test"].partition("::")[2] for each in run.mutation["left_out"]] == [
        "test_native",
        "test_python",
    ]
    assert run.mutation["num_mutants"]["survived"] == 3


def test_a_folder_with_a_mount_in_it_is_read_only(project):
    project.make(FLIP, "def test_flip():\n    if not lib.flip().data:\n        open('mounted/trace', 'w')")
    (project.path / "mounted").mkdir()
    script = 'mount -t tmpfs none mounted && "$@" && test ! -e mounted/trace'
    command = ["unshare", "--map-root-user", "--mount", "sh", "-c", script, "sh", *COMMAND]
    run = subprocess.run(command, capture_output=True, text=True, check=True)
    assert ["total", "0%", "0", "0", "2", "0", "1"] in map(str.split, run.stdout.splitlines())


def test_without_namespaces_mutants_write_in_a_copy_that_is_put_back(project, monkeypatch, tmp_path):
    for name in ("home", "linked"):
        (tmp_path / name).mkdir()
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    # Before any mutant runs, stevedore stores its list of Qiskit's plugins there, unless Python is in /tmp.
    monkeypatch.setenv("XDG_CACHE_HOME", f"{tmp_path}-cache")
    monkeypatch.setenv("OUT", str(project.path / "named"))
    (project.path / "link").symlink_to(tmp_path / "linked")
    (project.path / "inner").symlink_to(project.path / "folder")
    project.write(dict.fromkeys(("native", "deleted", "renamed", "mode", "folder/file", "named"), "text"))
    project.make(
        FLIP,
        f"""
        import ctypes, pathlib, shutil, sqlite3, tempfile
        HERE = pathlib.Path(lib.__file__).parent
        NEW = ["new", "inner/new", tempfile.gettempdir() + "/new"]
        (HERE / "collected").exists() or (HERE / "collected").write_text("text")
        done = []

        def test_flip():
            assert os.path.exists("../{project.path.name}/native") and os.path.isdir("link")
            if [each.name for each in lib.flip()] == ["x"] or done:
                return
            done.append(True)
            assert not any(map(os.path.exists, [*NEW, "moved", "locked", "data.sqlite"]))
            for name in ("native", "mode", "collected", "named", "folder/file"):
                assert open(name).read() == "text"
            assert ctypes.CDLL(None).truncate(bytes(HERE / "native"), 1) == 0
            assert ctypes.CDLL(None).truncate(os.environ["OUT"].encode(), 1) == 0
            os.remove("deleted")
            os.remove("collected")
            os.rename("renamed", "moved")
            os.chmod("mode", 0)
            os.mkdir("locked", 0)
            sqlite3.connect("data.sqlite").executescript("CREATE TABLE t (a)")
            for name in NEW:
                pathlib.Path(name).touch()
            shutil.rmtree("folder")
            for name in ("link/new", os.path.expanduser("~/new"), "{project.path}/native"):
                pytest.raises(OSError, open, name, "w")
            pytest.raises(OSError, os.rename, "moved", "{project.path}/native")
        """,
    )
    project.write({"collected": "text"})
    before = files_below(project.path, tmp_path)
    command = [*WITHOUT_NAMESPACES, *COMMAND, str(project.path)]
    run = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (run.stdout.count("SURVIVED"), run.stdout.count("caught it once")) == (3, 0), run.stdout
    assert files_below(project.path, tmp_path) == before


@pytest.mark.parametrize(
    "opening",
    ["", "import atexit; atexit.register(open('log', 'a').close)"],
    ids=["late", "with an open file"],
)
def test_without_namespaces_an_editable_install_is_mutated_in_the_copy(project, monkeypatch, opening):
    finder = f"""
        import importlib.util, sys
        class Finder:
            def find_spec(name, path=None, target=None):
                if name == "lib":
                    return importlib.util.spec_from_file_location(name, "{project.path}/source/lib.py")
        sys.meta_path.append(Finder)
    """
    export = """
        def test_export():
            folder = os.path.join(os.path.dirname(lib.__file__), "out")
            os.mkdir(folder)
            assert lib.flip().data
            os.rmdir(folder)
    """
    project.make(FLIP, f"{opening}\n{textwrap.dedent(export)}")
    project.write({"conftest.py": finder})
    (project.path / "source").mkdir()
    (project.path / "lib.py").rename(project.path / "source/lib.py")
    monkeypatch.setattr(processes, "_BOOT", f"{NO_MOUNTS}\n{processes._BOOT}")
    monkeypatch.setattr(sys, "meta_path", list(sys.meta_path))
    run = project.mutate()
    assert sorted(each["status"] for each in run.mutation["mutants"]) == ["killed", "survived", "survived"]
    assert ("Each mutant needed a new process" in run.output) == bool(opening)
    assert not (project.path / "source/out").exists()


def test_the_folders_are_the_project_its_repository_and_where_its_links_lead(tmp_path, monkeypatch):
    for name in ("repo/.git", "repo/project/env", "data", "further", "settings", "python", "home"):
        (tmp_path / name).mkdir(parents=True)
    (tmp_path / "repo/project/env/pyvenv.cfg").touch()
    links = {
        "repo/project/data": "data",
        "data/back": "repo/project",
        "data/more": "further",
        "repo/project/missing": "settings/missing",
        "repo/project/env/python": "python",
        "repo/project/null": os.devnull,
    }
    for link, target in links.items():
        (tmp_path / link).symlink_to(tmp_path / target)
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    found = folders_to_cover([tmp_path / "repo/project"], working_folder=Path("/"))
    names = ["data", "further", "home", "repo", "repo/project", "settings"]
    assert found == [str(tmp_path.resolve() / name) for name in names]

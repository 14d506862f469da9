"""A file in the system's temporary folder is an input, unless the run was seen to make a new place for it."""

import os
import shutil
import sys
import time

import pytest


@pytest.fixture
def outside(tmp_path_factory, monkeypatch):
    """A temporary folder beside the project, which its tests find in a variable."""
    folder = tmp_path_factory.mktemp("outside")
    monkeypatch.setenv("OUTSIDE", str(folder))
    return folder


HEAD = "import os, pathlib, tempfile, uuid, pytest\nFILE = pathlib.Path(os.environ['OUTSIDE'], 'n.txt')\n"


@pytest.mark.parametrize("offset", [-3600, 0, 3600])
def test_a_file_counts_whatever_the_clock_says(breaks, outside, monkeypatch, offset):
    monkeypatch.setattr(time, "time", lambda now=time.time: now() + offset)
    (outside / "n.txt").write_text("1")
    files = {"test_a.py": HEAD + "def test_read(): assert FILE.read_text() == '1'"}
    breaks(files, lambda: (outside / "n.txt").write_text("2"), {"test_read"})


@pytest.mark.parametrize("touch", ["os.utime(FILE)", "FILE.chmod(0o644)", "FILE.open('a').close()"])
def test_a_file_that_the_run_touches_still_counts(breaks, outside, touch):
    (outside / "n.txt").write_text("1")
    files = {"test_a.py": HEAD + f"def test_read(): {touch}; assert FILE.read_text() == '1'"}
    breaks(files, lambda: (outside / "n.txt").write_text("2"), {"test_read"})


def test_a_file_that_is_missing_counts(breaks, outside):
    tests = "def test_look(): assert not FILE.exists()\ndef test_list(): assert not os.listdir(FILE.parent)"
    breaks({"test_a.py": HEAD + tests}, (outside / "n.txt").touch, {"test_look", "test_list"})


def test_a_module_in_a_folder_that_the_run_writes_to_counts(breaks, outside):
    (outside / "sibling.py").write_text("def one(): return 1")
    tests = """
import sys
sys.path.append(str(FILE.parent))
def test_import():
    FILE.write_text(""), os.utime(FILE.with_name("sibling.py"))
    import sibling
    assert sibling.one() == 1
"""
    edit = (outside / "sibling.py").write_text
    breaks({"test_a.py": HEAD + tests}, lambda: edit("def one(): return 22"), {"test_import"})


@pytest.mark.parametrize("arguments", [(), ("--basetemp=scratch",)], ids=["default", "in the project"])
def test_a_link_from_a_new_folder_to_the_project_is_followed(breaks, outside, arguments):
    tests = """
def test_link(tmp_path):
    if not (link := tmp_path / "link").exists():
        link.symlink_to(pathlib.Path(__file__).with_name("n.txt"))
    assert link.read_text() == "1"
"""
    breaks({"n.txt": "1", "test_a.py": HEAD + tests}, ("n.txt", "1", "2"), {"test_link"}, arguments=arguments)


NEW_FILES = {
    "tmp_path_factory": "request.getfixturevalue('tmp_path_factory').mktemp('a') / 'n'",
    "mkdtemp": "pathlib.Path(tempfile.mkdtemp(dir=FILE.parent), 'n')",
    "mkdtemp in the project": "pathlib.Path(tempfile.mkdtemp(dir='.'), 'n')",
    "mktemp": "pathlib.Path(tempfile.mktemp(dir=FILE.parent))",
    "NamedTemporaryFile": "pathlib.Path(stack.enter_context(tempfile.NamedTemporaryFile('r+')).name)",
}


@pytest.mark.parametrize("expression", NEW_FILES.values(), ids=NEW_FILES)
def test_what_a_fixture_puts_in_a_new_place_is_no_input(project, outside, expression):
    tests = f"""
import contextlib
@pytest.fixture(scope="session")
def file(request):
    with contextlib.ExitStack() as stack:
        file = {expression}
        file.write_text(uuid.uuid4().hex)
        yield file
        file.write_text("")
def test_first(file): assert file.resolve().read_text()
def test_second(file): assert file.read_text()
"""
    project.write({"test_a.py": HEAD + tests})
    # pytester's own runs name a --basetemp.
    run = project.pytester.run(sys.executable, "-mpytest", "--qomino-record")
    assert run.ret == 0
    run = project.pytester.run(sys.executable, "-mpytest", "--qomino-select=affected")
    run.stdout.fnmatch_lines(["*kept 0 of 2 tests*"])


def test_a_file_that_another_worker_made_keeps_its_readers_running(project):
    """This is the recipe of pytest-xdist for a fixture that runs once for all workers."""
    tests = """
        import time, lib, pytest
        @pytest.fixture(scope="session")
        def number(tmp_path_factory, worker_id):
            file = tmp_path_factory.getbasetemp().parent / "number"
            try:
                file.with_name("lock").mkdir()
            except FileExistsError:
                while not file.exists():
                    time.sleep(0.01)
            else:
                file.with_name("draft").write_text(lib.make())
                file.with_name("draft").rename(file)
            return file.read_text()
        def test_first(number): assert number == "1"
        def test_second(number): assert number == "1"
    """
    project.write({"lib.py": "def make(): return '1'", "test_a.py": tests})
    arguments = ("-p", "xdist", "-n2")
    project.record(*arguments, fresh_process=True)
    assert ["workers share" in reason for reason in project.reasons(*arguments).values()] == [True, True]
    project.edit("lib.py", "1", "2")
    assert project.affected(*arguments, fresh_process=True).failed == {"test_first", "test_second"}


MAKERS = ("mkstemp", "mkdtemp", "NamedTemporaryFile", "TemporaryFile")


def test_a_temporary_file_needs_its_folder_and_does_not_hide_it(project):
    project.write({"out/old.md": ""})
    tests = """
        import os, pytest, tempfile
        @pytest.mark.parametrize("name", {})
        def test_make(name):
            made = getattr(tempfile, name)(dir="out")
            if name == "mkstemp": os.close(made[0]), os.remove(made[1])
            else: os.rmdir(made) if name == "mkdtemp" else made.close()
        def test_list():
            tempfile.NamedTemporaryFile(dir="out").close()
            assert os.listdir("out") == ["old.md"]
    """
    project.write({"test_a.py": tests.format(MAKERS)})
    project.record()
    project.write({"out/new": ""})
    assert project.affected().ran == {"test_list"}
    shutil.rmtree("out")
    assert project.affected().failed == {"test_list", *(f"test_make[{name}]" for name in MAKERS)}


def test_mocks_of_the_file_system_hear_nothing_of_the_recorder(breaks):
    tests = """
        import os, tempfile
        from unittest import mock
        def test_mocked(tmp_path):
            os.symlink(os.getcwd(), tmp_path / "link")
            with mock.patch("os.lstat", side_effect=FileNotFoundError) as lstat:
                os.rmdir(tempfile.mkdtemp())
                assert (tmp_path / "link/n.txt").read_text() == "1"
            assert not lstat.called
    """
    breaks({"n.txt": "1", "test_a.py": tests}, ("n.txt", "1", "2"), {"test_mocked"})


def test_a_link_that_is_reached_through_another_counts_when_it_is_turned(project, breaks):
    tests = """
        import os
        def test_link(tmp_path):
            os.symlink(os.getcwd(), tmp_path / "link")
            assert (tmp_path / "link/latest").read_text() == "1"
        def test_parent(tmp_path):
            os.symlink(os.path.abspath("other"), tmp_path / "link")
            assert (tmp_path / "link/../latest").read_text() == "1"
    """
    os.symlink("one", "latest")
    files = {"one": "1", "two": "2", "test_a.py": tests}
    breaks(files, lambda: (os.remove("latest"), os.symlink("two", "latest")), {"test_link", "test_parent"})


def test_a_folder_that_is_moved_to_a_temporary_one_counts_whole(breaks):
    tests = """
        import os
        def test_move(tmp_path):
            os.rename("data", tmp_path / "data")
            text = (tmp_path / "data/inner/n.txt").read_text()
            os.rename(tmp_path / "data", "data")
            assert text == "1"
    """
    breaks(
        {"data/inner/n.txt": "1", "test_a.py": tests},
        ("data/inner/n.txt", "1", "2"),
        {"test_move"},
        also={"test_bystander"},
    )


CACHES = {
    "a moved folder": ("os.mkdir(d / 'a'), write(d / 'a/n'), os.rename(d / 'a', d / 'b')", "read(d / 'b/n')"),
    "a symbolic link": ("write(d / 'n'), os.symlink('n', d / 'link')", "read(d / 'link')"),
    "a hard link": ("write(d / 'n'), os.link(d / 'n', d / 'link')", "read(d / 'link')"),
    "a listing": ("(d / lib.make()).touch()", "os.listdir(d)[0]"),
    "a size": ("write(d / 'n')", "str(os.path.getsize(d / 'n'))"),
    "a module": ("(d / 'made.py').write_text(f'N = {lib.make()}')", "str(__import__('made').N)"),
}


@pytest.mark.parametrize(("fill", "use"), CACHES.values(), ids=CACHES)
def test_a_cache_in_a_temporary_folder_passes_on_what_built_it(breaks, fill, use):
    tests = f"""
        import os, pathlib, sys, lib, pytest
        read = pathlib.Path.read_text
        def write(file): file.write_text(lib.make())
        @pytest.fixture(scope="session")
        def d(tmp_path_factory):
            sys.path.append(str(folder := tmp_path_factory.mktemp("cache")))
            return folder
        def test_fill(d): {fill}
        def test_use(d): assert {use} == "1"
    """
    files = {"lib.py": "def make(): return '1'", "test_a.py": tests}
    breaks(files, ("lib.py", "1", "22"), {"test_use"}, also={"test_fill"})


def test_the_search_for_a_temporary_folder_is_no_input_of_the_first_test(project):
    project.write({"test_a.py": "import tempfile\ndef test_a(): tempfile.TemporaryDirectory().cleanup()"})
    # With capture on, pytest has made that search already.
    project.record("-s", fresh_process=True)
    assert "kept 0 of 1 test" in project.affected("-s", fresh_process=True).output

"""An import counts however it is made, and so does the place where it finds its module."""

import sys
import zipfile
import zipimport
from importlib.util import spec_from_file_location

import pytest
import qiskit.utils  # noqa: F401  # pytester unloads what a run imports.

API = {
    "pkg/__init__.py": "",
    "pkg/api.py": "VALUE = 1",
    "test_a.py": "import pkg.api\ndef test_first(): pass",
}
EVALUATED = {
    "exec": "exec('from pkg.' + 'api import VALUE')",
    "eval": 'eval(\'__import__("pk" "g.api").api.VALUE\')',
    "a doctest file": "import doctest; assert not doctest.testfile('page.md').failed",
    "a library": "import pkgutil; pkgutil.resolve_name('pk' + 'g.api:VAL' + 'UE')",
    "runpy": "import runpy; runpy.run_path('script.py')",
}


@pytest.mark.parametrize("statement", EVALUATED.values(), ids=EVALUATED)
def test_an_import_by_evaluated_text_counts_though_the_module_was_loaded(breaks, statement):
    files = {"page.md": ">>> from pkg.api import VALUE", "script.py": "from pkg.api import VALUE"}
    files |= API | {"test_b.py": f"def test_text():\n    {statement}"}
    breaks(files, ("pkg/api.py", "VALUE", "OTHER"), {"test_text"}, also={"test_first"})


COMPUTED = {
    "getattr": "getattr(lib, 'rule_%s' % 'swap', None) is None",
    "hasattr": "not hasattr(lib, ''.join(['rule', '_swap']))",
    "eval": "eval('getattr(lib, \"rule_' + 'swap\", None)') is None",
    "another name for getattr": "lib.find(lib, 'rule_' + 'swap', None) is None",
    "a format": "pytest.raises(AttributeError, '{0.rule_swap}'.format, lib)",
}


@pytest.mark.parametrize("expression", COMPUTED.values(), ids=COMPUTED)
def test_a_new_function_counts_where_its_name_may_be_computed(breaks, expression):
    tests = f"import lib, pytest\ndef test_lookup(): assert {expression}\ndef test_neighbour(): pass"
    edit, is_renamed = ("lib.py", "# End", "def rule_swap(): pass"), "lib.find" in expression
    files = {"lib.py": "find = getattr\n" * is_renamed + "# End", "test_a.py": tests}
    breaks(files, edit, {"test_lookup"}, also=["test_neighbour"] * is_renamed)


NEW_FILES = {
    "a probe": ("import importlib.util as u; assert not u.find_spec('pkg.fast')", "pkg/fast.py"),
    "a finder": ("import importlib.machinery as m; assert not m.PathFinder.find_spec('fast')", "fast.py"),
    "a failed import": ("pytest.raises(ImportError, __import__, 'fa' + 'st')", "fast.py"),
    "a package in place of a module": ("import pkg.api; pkg.api.VALUE", "pkg/api/__init__.py"),
    "an __init__ file": ("import loose.part; assert not loose.__file__", "loose/__init__.py"),
    "a folder that the test adds": ("sys.path.insert(0, 'first'); import one; one.VALUE", "first/one.py"),
}


@pytest.mark.parametrize(("statement", "file"), NEW_FILES.values(), ids=NEW_FILES)
def test_a_new_file_selects_the_tests_whose_import_now_finds_it(project, breaks, statement, file):
    files = API | {"loose/part.py": "", "one.py": "VALUE = 1", "first/readme": ""}
    files["test_a.py"] = (
        f"import pytest, sys\ndef test_import():\n    {statement}\ndef test_neighbour(): pass"
    )
    breaks(files, lambda: project.write({file: ""}), {"test_import"})


def test_a_module_that_a_library_missed_on_import_counts_for_every_test(project, breaks):
    project.pytester.syspathinsert(project.path / "site-packages")
    files = {"site-packages/solver.py": "try:\n    import fast\nexcept ImportError:\n    fast = None"}
    files["test_a.py"] = "import solver\ndef test_slow(): assert not solver.fast"
    breaks(files, lambda: project.write({"fast.py": ""}), {"test_slow"}, also={"test_bystander"})


def test_a_probe_that_a_library_remembers_counts_for_later_tests(project, breaks):
    files = {"lib.py": "from qiskit.utils import LazyImportTester\nHAS_FAST = LazyImportTester('fast')"}
    files["test_a.py"] = "import lib\n" + "".join(f"def test_{n}(): assert not lib.HAS_FAST\n" for n in "ab")
    breaks(files, lambda: project.write({"fast.py": ""}), {"test_a", "test_b"})


def test_an_archive_on_the_path_counts(project, breaks):
    def pack(value):
        with zipfile.ZipFile("lib.zip", "w") as archive:
            archive.writestr("lib.py", f"VALUE = {value}")
        sys.path_importer_cache[str(project.path / "lib.zip")] = importer = zipimport.zipimporter("lib.zip")
        importer.invalidate_caches()

    pack(1)
    project.pytester.syspathinsert(project.path / "lib.zip")
    tests = "import lib\ndef test_value(): assert lib.VALUE == 1"
    breaks({"test_a.py": tests}, lambda: pack(2), {"test_value"}, also={"test_bystander"})


def test_a_clash_with_a_file_that_was_never_recorded_is_not_hidden(project):
    project.write({f"{folder}/test_a.py": "def test_a(): pass" for folder in "ab"})
    project.record("a")
    assert project.affected().exit_code == pytest.ExitCode.INTERRUPTED


def test_a_file_that_hides_a_library_selects_every_test(arithmetic):
    arithmetic.record()
    arithmetic.write({"colorsys.py": ""})
    assert set(arithmetic.reasons().values()) == {"whether a library is hidden by colorsys.py changed"}


@pytest.mark.parametrize("way", ["path", "finder"])
def test_an_import_that_is_pointed_at_another_checkout_selects_its_tests(project, breaks, monkeypatch, way):
    class Finder:
        """As an editable install has."""

        @staticmethod
        def find_spec(name, path, target=None):
            return spec_from_file_location(name, folders[-1] / "lib.py") if name == "lib" else None

    def point_at(name):
        folders.append(project.path / name)
        if way == "path":
            monkeypatch.syspath_prepend(folders[-1])

    folders = []
    point_at("one")
    monkeypatch.setattr(sys, "meta_path", [*sys.meta_path, *[Finder] * (way == "finder")])
    files = {"one/lib.py": "VALUE = 1", "two/lib.py": "VALUE = 2"}
    files["test_a.py"] = "import lib\ndef test_value(): assert lib.VALUE == 1"
    breaks(files, lambda: point_at("two"), {"test_value"})


def test_a_namesake_beside_other_tests_selects_those_that_may_now_get_it(project, breaks):
    files = {"b/helpers.py": "VALUE = 1", "b/test_b.py": "import helpers\ndef test_b(): helpers.VALUE"}
    new = {"a/helpers.py": "", "a/test_a.py": "import helpers\ndef test_a(): pass"}
    breaks(files, lambda: project.write(new), {"test_b"}, also={"test_a"})


COLLECTION_ERRORS = {
    "a second file of one name": {"more/test_two.py": "def test_more(): pass"},
    "a warning of the compiler": {"unused.py": "def f():\n    return 1 is 1"},
    "a marker that is no longer known": {"pytest.ini": "[pytest]\npythonpath = ."},
    "a default that is not defined yet": {"unused.py": "def g(a=f): pass\ndef f():\n    return 1"},
}


@pytest.mark.parametrize("files", COLLECTION_ERRORS.values(), ids=COLLECTION_ERRORS)
def test_an_error_in_collection_is_not_hidden_in_a_file_that_is_left_out(project, files, monkeypatch):
    project.write(
        {"pytest.ini": "[pytest]\npythonpath = .\nmarkers = slow", "unused.py": "def f():\n    return 1"}
    )
    project.write({"some/test_two.py": "import pytest, unused\n@pytest.mark.slow\ndef test_two(): pass"})
    project.record()
    project.write(files)
    monkeypatch.setattr(pytest.mark, "_markers", set())  # As in a new process.
    assert project.affected().exit_code == pytest.ExitCode.INTERRUPTED


def test_a_new_marker_selects_nothing(arithmetic):
    arithmetic.record()
    arithmetic.edit("pytest.ini", "]", "]\nmarkers = slow")
    assert arithmetic.affected().ran == set()


def test_a_new_hook_in_another_folder_selects_every_test(project, breaks):
    hook = "def pytest_collection_modifyitems(items):\n    items[0].obj = lambda: 1 / 0"
    files = {"a/test_a.py": "def test_a(): pass"}
    breaks(files, lambda: project.write({"b/conftest.py": hook}), {"test_a"}, also={"test_bystander"})


def test_a_warning_on_import_still_names_the_importer(project):
    tests = """
        import pytest
        def test_warning():
            with pytest.warns() as caught:
                import old
            assert caught[0].filename == __file__
    """
    project.write({"old.py": "import warnings\nwarnings.warn('old', stacklevel=2)", "test_a.py": tests})
    project.record()


def test_a_package_that_pytest_imports_only_to_set_it_up_counts_for_all_its_tests(project):
    project.write({"__init__.py": "A = 1", "a/test_a.py": "def test_a(): pass\ndef test_b(): pass"})
    project.record()
    project.edit("__init__.py", "1", "1 / 0")
    assert project.affected().failed == {"test_a", "test_b"}

"""What cannot be seen selects more, and what concerns no test selects nothing."""

import base64
import functools
import hashlib
import importlib
import sys

import pytest
import qiskit.qasm2  # noqa: F401  # pytester unloads what a run imports.
import stim  # noqa: F401

NATIVE_READERS = {
    "qasm": ("qiskit.qasm2.loads('include \"n.' + 'inc\";').num_qubits == 1", "n.inc", "qreg q[1];"),
    "stim": ("stim.Circuit.from_file('n.' + 'stim').num_qubits == 2", "n.stim", "H 1"),
}


@pytest.mark.parametrize(("check", "file", "text"), NATIVE_READERS.values(), ids=NATIVE_READERS)
def test_a_file_that_python_never_opened_selects_every_test(project, check, file, text):
    tests = f"import qiskit.qasm2, stim\ndef test_reads(): assert {check}\ndef test_other(): pass"
    project.write({file: text, "test_a.py": tests})
    project.record()
    project.edit(file, "1", "3")
    run = project.affected()
    assert (run.failed, run.ran) == ({"test_reads"}, {"test_reads", "test_other"})
    assert f"qomino: Every test may have changed: {file} changed, which native code may read" in run.output


def test_a_file_that_one_test_opens_counts_for_another_that_names_it(breaks):
    tests = """
        import pathlib, stim
        def test_opens(): pathlib.Path("data/n.stim").read_text()
        def test_native(): assert stim.Circuit.from_file("data/n.stim").num_qubits == 2
    """
    files = {"data/n.stim": "H 1", "test_a.py": tests}
    breaks(files, ("data/n.stim", "1", "2"), {"test_native"}, also={"test_opens"})


@pytest.mark.parametrize("path", ["f'data/{name}.stim'", "glob.glob('data/*.stim')[0]"])
def test_a_file_that_one_test_opens_counts_for_another_that_computes_its_name(breaks, path):
    tests = f"""
        import glob, pathlib, stim
        def test_opens(): pathlib.Path("data/n.stim").read_text()
        def test_opens_another(name="m"): pathlib.Path(f"other/{{name}}.stim").read_text()
        def test_native(name="n"): assert stim.Circuit.from_file({path}).num_qubits == 2
    """
    files = {"data/n.stim": "H 1", "other/m.stim": "H 1", "test_a.py": tests}
    breaks(files, ("data/n.stim", "1", "2"), {"test_native"}, also={"test_opens"})


@pytest.mark.parametrize(
    "path",
    [
        "'../FOLDER/n.stim'",
        "str(pathlib.Path(__file__).parents[1] / 'FOLDER' / f'{name}.stim')",
        "os.path.join(os.environ['CODES'], 'n.stim')",
    ],
    ids=["literal", "computed", "variable"],
)
def test_a_file_outside_the_rootdir_counts_if_the_source_can_spell_it(
    project, tmp_path_factory, monkeypatch, path
):
    folder = tmp_path_factory.mktemp("codes")
    (folder / "n.stim").write_text("H 1")
    monkeypatch.setenv("CODES", str(folder))
    check = f"stim.Circuit.from_file({path.replace('FOLDER', folder.name)}).num_qubits == 2"
    project.write({"test_a.py": f"import os, pathlib, stim\ndef test_reads(name='n'): assert {check}"})
    project.record()
    (folder / "notes.txt").write_text("text")
    assert project.affected().ran == set()
    (folder / "n.stim").write_text("H 2")
    assert project.affected().failed == {"test_reads"}


@pytest.mark.parametrize(
    ("file", "text", "name"),
    [
        ("run.yaml", "code: PATH", "my code.stim"),
        ("pyproject.toml", "code='x'\n#PATH", "surface"),
        ("run.bin", "\0PATH", "n.stim"),
    ],
    ids=["text, with a space", "settings, with no suffix", "binary"],
)
def test_a_file_outside_the_rootdir_counts_if_data_holds_its_path(
    project, tmp_path_factory, file, text, name
):
    code = tmp_path_factory.mktemp("codes") / name
    code.write_text("H 1")
    tests = f"""
        import pathlib, stim
        def test_reads():
            path = pathlib.Path("{file}").read_text()[{text.index("PATH")}:]
            assert stim.Circuit.from_file(path).num_qubits == 2
    """
    project.write({"test_a.py": tests, file: text.replace("PATH", str(code))})
    project.record()
    assert project.affected().ran == set()
    code.write_text("H 2")
    assert project.affected().failed == {"test_reads"}


@pytest.mark.skipif(sys.platform != "linux", reason="It asks the GNU C library.")
@pytest.mark.parametrize(
    ("variable", "check"),
    [
        ("POSIXLY_CORRECT", "not libc.getenv(b'posixly_correct'.upper())"),
        ("ZZ_SOLVER", "not libc.getenv(pathlib.Path('name.txt').read_bytes())"),
    ],
    ids=["in a library's file", "in data"],
)
def test_a_variable_counts_if_native_code_can_know_its_name(project, monkeypatch, variable, check):
    tests = f"import ctypes, pathlib\nlibc = ctypes.CDLL(None)\ndef test_reads(): assert {check}"
    project.write({"test_a.py": tests, "name.txt": "ZZ_SOLVER"})
    project.record()
    monkeypatch.setenv("ZZ_WINDOW_ID", "1")
    assert project.affected().ran == set()
    monkeypatch.setenv(variable, "1")
    run = project.affected()
    assert run.failed == {"test_reads"}
    assert f"environment variable {variable} changed, which native code may read unseen" in run.output


@pytest.mark.skipif(sys.platform != "linux", reason="It asks the GNU C library.")
def test_a_variable_that_python_reads_too_selects_the_tests_that_name_it(breaks, monkeypatch):
    tests = """
        import ctypes, os
        def test_python(): os.getenv("ZZ_MODE")
        def test_native(): assert not ctypes.CDLL(None).getenv(b"ZZ_MODE")
    """
    edit = functools.partial(monkeypatch.setenv, "ZZ_MODE", "1")
    breaks({"test_a.py": tests}, edit, {"test_native"}, also={"test_python"})


STORE = {
    "site-packages/store/__init__.py": "from store.calls import once, last, Named",
    "site-packages/store/state.py": "KNOWN = {}",
    "site-packages/store/calls.py": """
        from store import state
        value = None
        def once(compute):
            return state.KNOWN.get(0) or state.KNOWN.setdefault(0, compute())
        def last(compute):
            global value
            value = value or compute()
            return value
        class Named:
            known = []
            def __init__(self, compute):
                self.known += [] if self.known else [compute()]
    """,
    "lib.py": "def size():\n    return 1",
}


@pytest.mark.parametrize(
    ("header", "call"),
    [
        ("import store", "store.once(lib.size)"),
        ("from store import last as keep", "keep(lib.size)"),
        ("", "__import__('store').Named(lib.size).known[0]"),
    ],
    ids=["another module", "global", "class"],
)
def test_what_a_library_keeps_is_inherited(project, breaks, header, call):
    project.pytester.syspathinsert(project.path / "site-packages")
    tests = f"import lib\n{header}\ndef test_a(): assert {call}\ndef test_b(): assert {call} == 1"
    breaks(STORE | {"test_a.py": tests}, ("lib.py", "1", "2"), {"test_b"}, also={"test_a"})


@pytest.mark.parametrize("given", ["lib.size", "lambda: lib.size()", "functools.partial(lib.size)"])
def test_a_function_that_is_handed_on_and_not_called_counts(project, breaks, given):
    project.pytester.syspathinsert(project.path / "site-packages")
    files = {
        "site-packages/hidden.py": "KNOWN = {}",
        "site-packages/store.py": """
            def once(compute):
                from hidden import KNOWN
                return KNOWN.get(0) or KNOWN.setdefault(0, compute())
        """,
        "lib.py": "def size():\n    return inner()\ndef inner():\n    return 1",
        "test_a.py": f"""
            import functools, lib, store
            def test_a(): assert store.once({given})
            def test_b(): assert store.once({given}) == 1
            def test_local(size=0): str(size)
        """,
    }
    breaks(files, ("lib.py", "1", "2"), {"test_b"}, also={"test_a"})


HIDING_PLACES = {
    "global": "KNOWN = []\ndef add(): KNOWN.append(0); return len(KNOWN)",
    "default": "def add(known=[]): known.append(0); return len(known)",
    "closure": "add = (lambda known: lambda: known.append(0) or len(known))([])",
    "new attribute": "class A: pass\ndef add(): A.n = getattr(A, 'n', 0) + 1; return A.n",
    "cache": "import functools\nf = functools.cache(lambda n: n)\ndef add(): return f(f.cache_info()[1] + 1)",
}


@pytest.mark.parametrize("library", HIDING_PLACES.values(), ids=HIDING_PLACES)
def test_edited_code_that_spoils_what_a_library_keeps_has_victims(project, breaks, library):
    project.pytester.syspathinsert(project.path / "site-packages")
    files = {
        "site-packages/store.py": library,
        "lib.py": "import store\ndef size():\n    return 1",
        "test_a.py": "import lib\ndef test_a(): lib.size()",
        "test_b.py": "def test_b():\n    from store import add\n    assert add() == 1",
    }
    breaks(files, ("lib.py", "return 1", "return store.add()"), {"test_b"}, also={"test_a"})


@pytest.mark.parametrize("is_listed", [True, False], ids=["installed", "dropped in"])
def test_an_edit_in_site_packages_counts_and_a_new_time_does_not(project, is_listed):
    text = "def size(): return 1"
    project.write({"site-packages/extra/__init__.py": text, "site-packages/unused.py": text})
    if is_listed:
        stated = base64.urlsafe_b64encode(hashlib.sha256(text.encode()).digest()).decode().rstrip("=")
        project.write({"site-packages/extra-1.dist-info/RECORD": f"extra/__init__.py,sha256={stated},20\n"})
    project.write({"test_a.py": "import extra\ndef test_size(): assert extra.size() == 1"})
    project.pytester.syspathinsert(project.path / "site-packages")
    project.record()
    (project.path / "site-packages/extra/__init__.py").touch()
    project.edit("site-packages/unused.py", "1", "2")
    assert project.affected().ran == set()
    project.edit("site-packages/extra/__init__.py", "1", "2")
    run = project.affected()
    assert run.failed == {"test_size"}
    assert "the installed files of extra changed" in run.output


def test_prose_packaging_and_a_stray_new_file_select_nothing(arithmetic):
    names = ("README.md", "docs/a.rst", "setup.cfg", "run.log", ".github/ci.yml")
    arithmetic.write(dict.fromkeys((*names, "parts/0.bin"), "# Old"))
    arithmetic.record()
    arithmetic.write(dict.fromkeys((*names, "notes.txt"), "# New"))
    assert arithmetic.affected().ran == set()
    arithmetic.write({"parts/1.bin": "1"})
    assert len(arithmetic.affected().ran) == 3


OPAQUE = {
    "too large": ("bytearray(9 << 20)", "STORE[0] = STORE[0] or build()", "STORE[0]"),
    "native": (
        "iter(lambda known=[]: known, 0)",
        "(k := next(STORE)).append(k[0] if k else build())",
        "k[0]",
    ),
}


@pytest.mark.parametrize(("store", "fill", "read"), OPAQUE.values(), ids=OPAQUE)
def test_state_that_cannot_be_looked_into_may_have_changed(breaks, store, fill, read):
    lib = f"STORE = {store}\ndef build():\n    return 1\ndef get():\n    {fill}\n    return {read}"
    tests = "import lib\ndef test_a(): lib.get()\ndef test_b(): assert lib.get() == 1\ndef test_c(): pass"
    breaks(
        {"lib.py": lib, "test_a.py": tests}, ("lib.py", "return 1", "return 2"), {"test_b"}, also={"test_a"}
    )


@pytest.mark.parametrize(
    "source", ["importlib.metadata.version('mine')", "'1.dev1'"], ids=["metadata", "literal"]
)
def test_the_projects_own_version_counts_only_for_those_who_use_it(project, source):
    tests = """
        import importlib.metadata, mine
        def test_metadata(): assert importlib.metadata.version("Mine") == "1.dev1"
        def test_attribute(): assert mine.__version__ == "1.dev1"
        def test_neither(): pass
    """
    files = {"mine.egg-info/PKG-INFO": "Name: mine\nVersion: 1.dev1\n", "test_a.py": tests}
    files["mine/__init__.py"] = "from .about import __version__\n__all__ = ['__version__']"
    files["mine/about.py"] = f"import importlib.metadata\n__version__ = {source}"
    project.write(files)
    project.record()
    project.write({name: text.replace("dev1", "dev2") for name, text in files.items() if "test" not in name})
    run = project.affected()
    assert run.ran == run.failed == {"test_metadata", "test_attribute"}


def test_a_new_package_counts_only_where_something_looks_for_it(project):
    tests = """
        import importlib.metadata, importlib.util, pytest
        def test_module(): assert not importlib.util.find_spec("extra")
        def test_metadata(): pytest.raises(ImportError, importlib.metadata.version, "extra")
        def test_neither(): pass
    """
    project.write({"test_a.py": tests, "site-packages/other.py": ""})
    project.pytester.syspathinsert(project.path / "site-packages")
    project.record()
    metadata = "site-packages/extra-1.dist-info"
    project.write({"site-packages/extra.py": "", f"{metadata}/RECORD": "extra.py,,"})
    project.write({f"{metadata}/METADATA": "Name: extra\nVersion: 1"})
    project.write({f"{metadata}/entry_points.txt": "[console_scripts]\nextra = extra:main"})
    importlib.invalidate_caches()
    run = project.affected()
    assert run.ran == run.failed == {"test_module", "test_metadata"}
    project.write({f"{metadata}/entry_points.txt": "[qiskit.synthesis]\nextra = extra:Plugin"})
    assert "test_neither" in project.affected().ran


@pytest.mark.parametrize("library", ["KEPT = (each for each in ())", "import re\nKEPT = re.compile('a')"])
def test_a_library_that_stays_as_it_is_ties_no_tests_together(project, breaks, library):
    project.pytester.syspathinsert(project.path / "site-packages")
    tests = "import lib, store\ndef test_a(): assert store.KEPT and lib.f()\ndef test_b(): assert store.KEPT"
    files = {"site-packages/store.py": library, "lib.py": "def f():\n    return 1", "test_a.py": tests}
    breaks(files, ("lib.py", "1", "0"), {"test_a"})

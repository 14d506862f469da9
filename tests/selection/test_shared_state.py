"""Work that is done once and shared counts for every test that uses it, not only for the first."""

import pytest

BUILD = "def build():\n    return 1\n"
CACHES = {
    "functools.cache": "import functools\n@functools.cache\ndef get():\n    return build()",
    "a cache under another name": """
        import functools
        def slow():
            return build()
        get = functools.lru_cache(slow)
    """,
    "a cache that is found by a computed name": """
        import functools
        @functools.cache
        def hidden():
            return build()
        def get():
            return globals()["hid" + "den"]()
    """,
    "a dictionary": """
        MEMO = {}
        def get():
            if "key" not in MEMO:
                MEMO["key"] = build()
            return MEMO["key"]
    """,
    "a global that a helper fills": """
        VALUE = None
        def fill():
            global VALUE
            VALUE = build()
        def get():
            if VALUE is None:
                fill()
            return VALUE
    """,
    "a mutable default": """
        def get(memo={}):
            if not memo:
                memo[0] = build()
            return memo[0]
    """,
    "the project's own decorator": """
        def remember(function):
            known = []
            def wrapper():
                if not known:
                    known.append(function())
                return known[0]
            return wrapper
        @remember
        def get():
            return build()
    """,
    "a factory that is passed in": """
        MEMO = {}
        def fetch(key, factory):
            if key not in MEMO:
                MEMO[key] = factory()
            return MEMO[key]
        def get():
            return fetch(0, lambda: build())
    """,
    "a singleton": """
        class Device:
            instance = None
            def __init__(self):
                self.size = build()
            @classmethod
            def default(cls):
                if cls.instance is None:
                    cls.instance = cls()
                return cls.instance
        def get():
            return Device.default().size
    """,
    "a lazy attribute of a singleton that a test also builds": """
        import functools
        class Device:
            def __init__(self):
                self.known = None
            def size(self):
                if self.known is None:
                    self.known = build()
                return self.known
        @functools.cache
        def default():
            return Device()
        def get():
            return Device() and default().size()
    """,
    "a dictionary that a cache hands out": """
        import functools
        @functools.cache
        def memo():
            return {}
        def get():
            if not memo():
                memo()[0] = build()
            return memo()[0]
    """,
    "cached_property": """
        import functools
        class Device:
            @functools.cached_property
            def size(self):
                return build()
        DEVICE = Device()
        def get():
            return DEVICE.size
    """,
    "a lazy attribute": """
        class Device:
            known = None
            def size(self):
                if self.known is None:
                    self.known = build()
                return self.known
        DEVICE = Device()
        def get():
            return DEVICE.size()
    """,
    "a lazy attribute that a method fills": """
        class Device:
            known = None
            def fill(self):
                self.known = build()
            def size(self):
                if self.known is None:
                    self.fill()
                return self.known
        DEVICE = Device()
        def get():
            return DEVICE.size()
    """,
    "a value that is handed to a helper": """
        MEMO = []
        def keep(value):
            MEMO.append(value)
        def get():
            if not MEMO:
                keep(build())
            return MEMO[0]
    """,
    "a dictionary behind a getter": """
        MEMO = {}
        def memo():
            return MEMO
        def get():
            if not memo():
                memo()[0] = build()
            return memo()[0]
    """,
    "slots, filled by setattr, in a table": """
        class Device:
            __slots__ = ("known",)
            def size(self):
                hasattr(self, "known") or object.__setattr__(self, "kno" + "wn", build())
                return self.known
        DEVICES = {"a": [Device()]}
        def get():
            return DEVICES["a"][0].size()
    """,
    "an attribute of a function": """
        def get():
            if not vars(get):
                get.value = build()
            return get.value
    """,
    "an array": """
        import numpy
        TABLE = numpy.zeros(3)
        def get():
            TABLE[1] = TABLE[1] or build()
            return TABLE[1]
    """,
    "an object of a library's": """
        import threading
        LOCAL = threading.local()
        def get():
            if not hasattr(LOCAL, "value"):
                LOCAL.value = build()
            return LOCAL.value
    """,
    "an object that only a library holds": """
        class Device:
            known = None
            def size(self):
                self.known = self.known or build()
                return self.known
        CURRENT = (device for device in [Device()] * 9)
        def get():
            return next(CURRENT).size()
    """,
}
USERS = """
    import lib

    def test_first():
        lib.unrelated()
        assert lib.get() > 0

    def test_second():
        assert lib.get() == 1

    def test_neither():
        pass
"""
UNRELATED = "\ndef unrelated():\n    return 'a'\n"


def with_cache(project, source, build=BUILD):
    project.write({"lib.py": source})
    return {"lib.py": build + (project.path / "lib.py").read_text() + UNRELATED, "test_a.py": USERS}


@pytest.mark.parametrize("source", CACHES.values(), ids=CACHES)
def test_what_a_cache_calls_counts_for_the_tests_that_only_hit_it(project, breaks, source):
    breaks(
        with_cache(project, source), ("lib.py", "return 1", "return 2"), {"test_second"}, also={"test_first"}
    )


def test_the_body_of_a_cached_function_counts_for_the_tests_that_only_hit_it(project, breaks):
    files = with_cache(project, CACHES["functools.cache"])
    breaks(files, ("lib.py", "return build()", "return 2"), {"test_second"}, also={"test_first"})


def test_a_file_that_a_cache_read_counts_for_the_tests_that_only_hit_it(project, breaks):
    build = "import pathlib\ndef build():\n    return int(pathlib.Path('n.txt').read_text())\n"
    files = with_cache(project, CACHES["a dictionary"], build) | {"n.txt": "1"}
    breaks(files, ("n.txt", "1", "2"), {"test_second"}, also={"test_first"})


def test_what_else_the_first_user_of_a_cache_ran_is_not_passed_on(project, breaks):
    breaks(with_cache(project, CACHES["functools.cache"]), ("lib.py", "'a'", "'b'"), (), also={"test_first"})


def test_what_went_into_an_object_follows_it_to_a_new_holder(project, breaks):
    files = with_cache(project, CACHES["a lazy attribute"] + "    ALL = []")
    files["test_a.py"] = """
        import lib
        def test_fills(): lib.get()
        def test_moves(): lib.ALL.append(lib.DEVICE)
        def test_finds(): assert lib.ALL[0].known == 1
    """
    breaks(files, ("lib.py", "return 1", "return 2"), {"test_finds"}, also={"test_fills", "test_moves"})


def test_an_object_that_each_test_builds_for_itself_passes_nothing_on(breaks):
    lib = """
        def wide():
            return 2
        class Device:
            def __init__(self):
                self.known = None
            def size(self, is_wide):
                if self.known is None:
                    self.known = wide() if is_wide else 1
                return self.known
    """
    tests = (
        "import lib\ndef test_wide(): assert lib.Device().size(1) == 2\ndef test_b(): lib.Device().size(0)"
    )
    breaks({"lib.py": lib, "test_a.py": tests}, ("lib.py", "2", "3"), {"test_wide"})


FIXTURE_USERS = {
    "session fixture": """
        @pytest.fixture(scope="session")
        def value():
            return lib.build()
        def test_first(value): pass
        def test_second(value): assert value == 1
    """,
    "fixture under a wide fixture": """
        @pytest.fixture(scope="session")
        def inner():
            return lib.build()
        @pytest.fixture(scope="module")
        def value(inner):
            return inner
        def test_first(value): pass
        def test_second(value): assert value == 1
    """,
    "fixture asked for by name": """
        @pytest.fixture(scope="module")
        def value():
            return lib.build()
        def test_first(value): pass
        def test_second(request): assert request.getfixturevalue("value") == 1
    """,
    "fixture that a wide fixture asks for by name": """
        @pytest.fixture(scope="module")
        def inner():
            return lib.build()
        @pytest.fixture(scope="module")
        def value(request):
            return request.getfixturevalue("inner")
        def test_first(value): pass
        def test_second(value): assert value == 1
    """,
    "setup_class": """
        class TestA:
            @classmethod
            def setup_class(cls):
                cls.value = lib.build()
            def test_first(self): pass
            def test_second(self): assert self.value == 1
    """,
    "setUpClass": """
        import unittest
        class TestA(unittest.TestCase):
            @classmethod
            def setUpClass(cls):
                cls.value = lib.build()
            def test_first(self): pass
            def test_second(self): assert self.value == 1
    """,
}


@pytest.mark.parametrize("tests", FIXTURE_USERS.values(), ids=FIXTURE_USERS)
def test_a_wide_fixture_counts_for_all_its_users(breaks, tests):
    source = f"\n        import lib, pytest\n        def test_before(): pass{tests}"
    breaks({"lib.py": BUILD, "test_a.py": source}, ("lib.py", "1", "2"), {"test_second"}, also={"test_first"})


def test_a_class_attribute_counts_for_all_tests_of_the_class(breaks):
    tests = """
        import lib
        class TestA:
            value = lib.build()
            def test_first(self): pass
            def test_second(self): assert self.value == 1
    """
    breaks({"lib.py": BUILD, "test_a.py": tests}, ("lib.py", "1", "2"), {"test_second"}, also={"test_first"})


def test_a_tear_down_after_an_unrelated_test_counts_for_a_user_of_the_fixture(breaks):
    tests = """
        import lib, pytest
        @pytest.fixture(scope="session")
        def resource():
            yield
            assert lib.build() == 1
        def test_user(resource): pass
        def test_last(): pass
    """
    breaks({"lib.py": BUILD, "test_a.py": tests}, ("lib.py", "1", "2"), {"test_user"})


CONFTEST = """
    import pytest
    LIMIT = 1
    @pytest.fixture
    def value():
        return 0 + LIMIT
"""
CONFTEST_USERS = "def test_user(value):\n    assert value == 1\ndef test_neighbour():\n    pass"


def test_an_edited_fixture_in_a_conftest_file_selects_its_users(breaks):
    files = {"a/conftest.py": CONFTEST, "a/test_a.py": CONFTEST_USERS}
    breaks(files, ("a/conftest.py", "0 +", "1 +"), {"test_user"})


def test_an_edit_to_the_rest_of_a_conftest_file_selects_the_tests_below_it(breaks):
    files = {"a/conftest.py": CONFTEST, "a/test_a.py": CONFTEST_USERS}
    breaks(files, ("a/conftest.py", "= 1", "= 2"), {"test_user"}, also={"test_neighbour"})


def test_a_new_conftest_file_selects_the_tests_below_it(project, breaks):
    conftest = "import pytest\n@pytest.fixture(autouse=True)\ndef broken():\n    raise ValueError"
    breaks(
        {"a/test_a.py": "def test_a(): pass"}, lambda: project.write({"a/conftest.py": conftest}), {"test_a"}
    )


def test_an_edited_hook_selects_every_test(breaks):
    files = {
        "conftest.py": "def pytest_configure(config):\n    config.limit = 1",
        "test_a.py": "def test_limit(pytestconfig):\n    assert pytestconfig.limit == 1",
    }
    breaks(files, ("conftest.py", "= 1", "= 2"), {"test_limit"}, also={"test_bystander"})


def test_a_module_that_registers_itself_counts_for_the_users_of_the_registry(breaks):
    files = {
        "lib.py": "ALL = {}\ndef register(name):\n    ALL[name] = 1\ndef names():\n    return list(ALL)",
        "extra.py": "import lib\nlib.register('x')",
        "test_a.py": "import extra\ndef test_import(): pass",
        "test_b.py": "import lib\ndef test_names():\n    assert lib.names() == ['x']",
    }
    breaks(files, ("extra.py", "'x'", "'y'"), {"test_names"}, also={"test_import"})


SHARED_GATES = {
    "a wide fixture": ("@pytest.fixture(scope='module')\ndef gate(): return lib.Flip()", "", "gate", "gate"),
    "a global": ("", "", "", "lib.GATE"),
    "a parameter": ("GATES = [lib.Flip()]", "@pytest.mark.parametrize('gate', GATES)\n", "gate", "gate"),
    "a cached factory": ("", "", "", "lib.cached()"),
}


@pytest.mark.parametrize(
    "edit", [("[letter()]", "['y']"), ("return 'x'", "return 'y'")], ids=["own", "helper"]
)
@pytest.mark.parametrize("constructor", ["", "def __init__(self): pass"], ids=["inherited", "own"])
@pytest.mark.parametrize("sharing", SHARED_GATES)
def test_a_definition_that_a_library_builds_once_counts_for_every_user(project, sharing, constructor, edit):
    set_up, mark, argument, gate = SHARED_GATES[sharing]
    lib = [
        "import functools",
        "def letter():\n    return 'x'",
        f"class Flip:\n    {constructor}\n    def _define(self):\n        self.definition = [letter()]",
        "GATE = Flip()" if sharing == "a global" else "@functools.cache\ndef cached():\n    return Flip()",
        # Stands in for Qiskit: its lines are in no file of the project.
        "read = eval(\"lambda gate: (hasattr(gate, 'definition') or gate._define(), gate.definition)[1]\")",
    ]
    tests = [f"{mark}def test_{name}({argument}):\n    assert lib.read({gate}) == ['x']" for name in "ab"]
    project.write({"lib.py": "\n".join(lib), "test_it.py": "\n".join(["import lib, pytest", set_up, *tests])})
    project.record()
    project.edit("lib.py", *edit)
    assert len(project.affected().failed) == 2

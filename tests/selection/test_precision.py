"""An edit selects the tests that can notice it, and few others."""

import pytest
import qiskit.quantum_info  # noqa: F401  # pytester unloads what a run imports.

GATES = """
    from qiskit import QuantumCircuit
    from qiskit.circuit import Gate

    def angle():
        return 0.5

    class Turn(Gate):
        def __init__(self, is_plain=False):
            super().__init__("turn", 1, [])
            self.is_plain = is_plain
        def _define(self):
            self.definition = QuantumCircuit(1)
            self.definition.rx(0.5 if self.is_plain else angle(), 0)

    SHARED = QuantumCircuit(1)
    SHARED.append(Turn(), [0])
"""


def test_a_definition_counts_for_those_who_share_its_gate_and_not_for_those_who_build_their_own(
    project, breaks
):
    tests = """
        import copy, gates
        def turn(gate): return gate.definition.data[0].params
        def test_first(): assert turn(gates.SHARED.data[0].operation)
        def test_second(): assert turn(gates.SHARED.data[0].operation) == [0.5]
        def test_copy(): assert turn(gates.SHARED.copy().data[0].operation) == [0.5]
        def test_own():
            turn(gate := gates.Turn(is_plain=True))
            assert turn(copy.deepcopy(gate)) == [0.5]
        def test_width(): assert gates.SHARED.num_qubits == 1
    """
    edit = ("gates.py", "return 0.5", "return 0.7")
    breaks(
        {"gates.py": GATES, "test_a.py": tests},
        edit,
        {"test_second", "test_copy"},
        also={"test_first", "test_width"},
    )


def test_a_lazy_attribute_of_a_gate_in_a_shared_circuit_is_passed_on(breaks):
    gates = GATES.replace(
        "        def _define",
        "        def cost(self):\n            self.known = getattr(self, 'known', 0) or angle()\n"
        "            return self.known\n        def _define",
    )
    tests = "import gates\n" + "".join(
        f"def test_{name}(): assert gates.SHARED.data[0].operation.cost() == 0.5\n" for name in "ab"
    )
    breaks(
        {"gates.py": gates, "test_a.py": tests}, ("gates.py", "return 0.5", "return 1"), {"test_a", "test_b"}
    )


LAZY = """
    def wide():
        return 2
    class Device:
        known = None
        def size(self, is_wide):
            self.known = self.known or (wide() if is_wide else 1)
            return self.known
    ONE, OTHER = Device(), Device()
"""


def test_a_lazy_result_goes_only_to_tests_that_reach_its_object_and_they_are_told_how(project):
    tests = """
        import lib
        def test_first(): lib.ONE.size(True)
        def test_same(): lib.ONE.size(False)
        def test_other(): lib.OTHER.size(False)
    """
    project.write({"lib.py": LAZY, "test_a.py": tests})
    project.record()
    project.edit("lib.py", "2", "3")
    assert project.reasons() == {
        "test_first": "wide in lib.py changed",
        "test_same": "wide in lib.py changed, and reaches it through what an earlier test or import left in "
        "ONE in lib.py",
        "test_other": "nothing that it depends on changed",
    }


def test_pythons_record_of_warnings_is_no_shared_state(breaks):
    lib = "import warnings\ndef old(text):\n    warnings.warn(text)\ndef size():\n    return 1"
    tests = """
        import lib
        def test_first(): lib.old("a")
        def test_second(): assert lib.old("b") or lib.size() == 1
        def test_later(name="old"): getattr(lib, name)
    """
    breaks(
        {"lib.py": lib, "test_a.py": tests}, ("lib.py", "1", "2"), {"test_second"}, arguments=["-Wdefault"]
    )


def test_an_explanation_names_the_fixture_the_import_or_the_cache(project):
    tests = """
        import functools, lib, pytest
        @functools.cache
        def cached():
            return lib.wide()
        @pytest.fixture(scope="module")
        def size():
            return lib.wide()
        def test_fixture(size): pass
        def test_fills(): cached()
        def test_cache(): cached()
    """
    project.write({"lib.py": LAZY, "test_a.py": tests})
    project.write({"test_b.py": "import lib\nSIZE = lib.wide()\ndef test_import(): pass"})
    project.record()
    project.edit("lib.py", "2", "3")
    assert {test: reason.partition(" through ")[2] for test, reason in project.reasons().items()} == {
        "test_fixture": "the fixture size",
        "test_fills": "",
        "test_cache": "what an earlier test or import left in cached in test_a.py",
        "test_import": "the import of test_b.py",
    }


def test_watching_keeps_no_object_alive_past_its_fixture_or_its_test(project):
    tests = """
        import gc, lib, pytest, weakref
        REFERENCES = []
        @pytest.fixture(scope="class")
        def device():
            device = lib.Device()
            device.itself = [device]
            REFERENCES.append(weakref.ref(device))
            return device
        class TestA:
            def test_use(self, device): device.size(True)
        def test_drop():
            REFERENCES.append(weakref.ref(lib.ONE))
            del lib.ONE
        def test_freed():
            gc.collect()
            assert [reference() for reference in REFERENCES] == [None, None]
    """
    project.write({"lib.py": LAZY, "test_a.py": tests})
    project.record()


SHAPES = """
    import ast
    class Ring(ast.NodeVisitor):
        "A ring."
        def size(self):
            return 3
        # More
    class Sub(Ring):
        pass
    class Line:
        def size(self):
            return 2
"""
SHAPE_TESTS = """
    import shapes
    def test_size(): shapes.Ring().size()
    def test_subclass(): hasattr(shapes.Sub(), "girth")
    def test_line(): hasattr(shapes.Line(), "girth"), shapes.Line().size()
    def test_computed(name="x"): getattr(shapes.Ring, f"on_{name}", None)
"""
USERS = {"test_size", "test_subclass", "test_computed"}
CLASS_EDITS = {
    "a method that nothing calls": ("# More", "def diameter(self): pass", set()),
    "a property that nothing reads": ("# More", "@property\n    def diameter(self): pass", set()),
    "a method that a test looks for": ("# More", "def girth(self): pass", {"test_subclass"}),
    "a method with a computed name": ("# More", "def on_x(self): pass", {"test_computed"}),
    "a method that overrides a library's": ("# More", "def generic_visit(self): pass", USERS),
    "a method whose name a library computes": ("# More", "def visit_Ring(self): pass", USERS),
    "an operator": ("# More", "def __len__(self): pass", USERS),
    "a docstring": ("A ring.", "A loop.", USERS),
    "a signature": ("size(self):\n        return 3", "size(self, a=1):\n        return 3", {"test_size"}),
    "a default that may fail": ("# More", "def diameter(self, a=ast.nothing): pass", {*USERS, "test_line"}),
    "an attribute": ("# More", "colour = 1", {*USERS, "test_line"}),
}


def test_an_edit_inside_a_class_selects_by_what_it_can_change(project):
    project.write({"shapes.py": SHAPES, "test_a.py": SHAPE_TESTS})
    project.record()
    for name, (old, new, expected) in CLASS_EDITS.items():
        project.write({"shapes.py": SHAPES})
        project.edit("shapes.py", old, new)
        if "fail" in name:
            assert project.affected().exit_code == pytest.ExitCode.INTERRUPTED
        else:
            assert {t for t, reason in project.reasons().items() if "nothing" not in reason} == expected, name


def test_a_new_method_counts_on_import_where_a_metaclass_sees_it(breaks):
    lib = """
        NAMES = []
        class Meta(type):
            def __init__(cls, name, bases, members):
                NAMES.extend(members)
        class Ring(metaclass=Meta):
            pass
    """
    tests = "import lib\ndef test_names(): assert len([n for n in lib.NAMES if n[0] != '_']) == 0"
    breaks({"lib.py": lib, "test_a.py": tests}, ("lib.py", "pass", "def size(self): pass"), {"test_names"})


def test_an_import_that_never_happens_is_no_dependency(breaks):
    files = {
        "lib.py": "import typing\nif typing.TYPE_CHECKING:\n    import heavy",
        "heavy.py": "VALUE = 1",
        "test_a.py": "import heavy\ndef test_heavy(): assert heavy.VALUE == 1",
        "test_b.py": "import lib\ndef test_light(): pass",
    }
    breaks(files, ("heavy.py", "1", "2"), {"test_heavy"})


def test_our_own_output_is_no_input(project):
    project.write({"test_a.py": "import os\ndef test_listing(): os.listdir('.')"})
    reports = ("--qomino-report=out/report.json", "--junitxml=junit.xml", "--qomino-history=h.db")
    project.record(*reports)
    assert project.affected(*reports).ran == set()
    assert project.affected(reports[-1]).ran == set()
    project.write({"out/data.txt": ""})
    assert project.affected(reports[-1]).ran == {"test_listing"}


def test_pythons_global_generator_ties_no_tests_together(breaks):
    lib = "import random\ndef pick(choice=random.choice):\n    return choice([1])\ndef size():\n    return 1"
    tests = "import lib\ndef test_a(): assert lib.pick() == lib.size()\ndef test_b(): lib.pick()"
    breaks({"lib.py": lib, "test_a.py": tests}, ("lib.py", "return 1", "return 2"), {"test_a"})

"""Lazy results that lie where a comparison of dictionaries does not find them."""

import qiskit  # noqa: F401  # pytester unloads what a run imports.
import stim  # noqa: F401

# What holds the result, whether it is there yet, how it is stored, and how it is read.
HOLDERS = {
    "attribute": ("Box()", "{0}.value", "{0}.value = work()", "{0}.value"),
    "future": ("futures.Future()", "{0}.done()", "{0}.set_result(work())", "{0}.result()"),
    "context": ("contextvars.ContextVar('c')", "{0}.get(0)", "{0}.set(work())", "{0}.get()"),
    "generator": ("repeat()", "True", "pass", "next({0})"),
    "stream": ("io.BytesIO()", "{0}.tell()", "{0}.write(bytes(work()))", "{0}.tell()"),
    "stim": ("stim.Circuit()", "len({0})", "{0}.append('H', [work()])", "{0}.num_qubits - 1"),
    "dag": ("DAGCircuit()", "{0}.width()", "{0}.add_qreg(QuantumRegister(work()))", "{0}.width()"),
    "bound": (
        "rotation()",
        "not {0}.parameters",
        "{0}.assign_parameters([work()], True)",
        "{0}[0].params[0]",
    ),
    "file": (
        "None",
        "(folder / 'c').exists()",
        "(folder / 'c').write_text('x' * work())",
        "size(folder / 'c')",
    ),
}
LIBRARY = """
import contextvars, io, stim
from concurrent import futures
from qiskit.circuit import Parameter, QuantumCircuit, QuantumRegister
from qiskit.dagcircuit import DAGCircuit
def work():
    return 1
class Box:
    def __init__(self):
        self.value = None
def repeat():
    value = work()
    while True:
        yield value
def rotation():
    circuit = QuantumCircuit(1)
    circuit.rx(Parameter("a"), 0)
    return circuit
def size(file):
    return len(file.read_text())
"""


def test_a_later_reader_inherits_what_went_into_each_kind_of_holder(breaks):
    library = LIBRARY
    tests = "import lib, pytest\n@pytest.fixture(scope='module')\n"
    tests += "def folder(tmp_path_factory): return tmp_path_factory.mktemp('cache')\n"
    for kind, (holder, *steps) in HOLDERS.items():
        is_there, store, read = (step.format(kind.upper()) for step in steps)
        library += f"{kind.upper()} = {holder}\ndef get_{kind}(folder):\n"
        library += f"    if not ({is_there}):\n        {store}\n    return {read}\n"
        tests += f"def test_first_{kind}(folder): lib.get_{kind}(folder)\n"
        tests += f"def test_later_{kind}(folder): assert lib.get_{kind}(folder) == 1\n"
    later, first = ({f"test_{which}_{kind}" for kind in HOLDERS} for which in ("later", "first"))
    breaks({"lib.py": library, "test_a.py": tests}, ("lib.py", "return 1", "return 2"), later, also=first)


def test_a_definition_that_is_read_without_its_property_is_inherited(breaks):
    library = """
        from qiskit.circuit import Gate, QuantumCircuit
        class Turn(Gate):
            def _define(self):
                self._definition = QuantumCircuit(1, global_phase=0.5)
        SHARED = Turn("turn", 1, [])
    """
    tests = """
        from lib import SHARED
        def test_builds(): SHARED.definition
        def test_peeks(): assert SHARED._definition.global_phase == 0.5
        def test_name(): SHARED.name
    """
    files = {"lib.py": library, "test_a.py": tests}
    breaks(files, ("lib.py", "0.5", "1"), {"test_peeks"}, also={"test_builds", "test_name"})

"""What a user's own mypy, at its defaults, says of calls to the package."""

import re
import subprocess
import sys
from pathlib import Path

from pytest_qomino._core.arguments import SettingArguments
from pytest_qomino._core.settings import NAMES

PROGRAM = """
from pathlib import Path
import numpy as np
from qiskit import QuantumCircuit  # type: ignore[import-untyped]
from pytest_qomino import Distribution, Evolves, Expectation, QominoAssert, TruthTable, Unitary
from pytest_qomino import Transpiles, check, qomino_assert
from qiskit.transpiler import PassManager, TransformationPass  # type: ignore[import-untyped]

class Mine(TransformationPass): ...

circuit = QuantumCircuit(2)
qomino_assert(circuit, "00", shots=100, backend="fake_fez", exact="auto", qubits=range(2))
qomino_assert(Path("bell.qasm"), [0.6, 0.8j], initial=1, parameters={"theta": 0.5})
qomino_assert({"00": 5}, Distribution({"00": 1.0}), clbits=[0, 1])
qomino_assert((0.9, 0.1), Expectation({"ZZ": 1}, 1), atol=None)
qomino_assert(circuit, Unitary(np.eye(2), clean_ancillas=[1]))
outcome: str = check(circuit, TruthTable(lambda x: x ^ 1)).outcome
qomino_assert(3.5, "00")  # wrong
qomino_assert(circuit, None)  # wrong
qomino_assert(circuit, "00", shotz=100)  # wrong
qomino_assert(circuit, "00", shots="many")  # wrong
qomino_assert(circuit, "00", on_noise="ignore")  # wrong
qomino_assert(Mine(), Transpiles(circuit))
qomino_assert([Mine(), PassManager()], Transpiles(circuit), initial=0)
Transpiles(3.5)  # wrong
Unitary(3.5)  # wrong
Evolves("ZZ", 0.5)
Evolves("ZZ", "t")  # wrong

def test_it(fixture: QominoAssert = qomino_assert) -> None:
    fixture(circuit, "00", seed="random")
    fixture(circuit, "00", sead=1)  # wrong
"""


def test_the_typed_settings_are_the_declared_ones():
    assert set(SettingArguments.__annotations__) == set(NAMES)


def test_mypy_objects_to_the_wrong_calls_and_to_no_other(tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM)
    (tmp_path / "mypy.ini").write_text(
        f"[mypy]\nmypy_path = {Path(__file__).parents[1]}\nfollow_imports = silent\n"
        "[mypy-cirq.*,pytket.*,numba.*,matplotlib.*,hypothesis.*,pytest.*,qtcs.*]\nfollow_imports = skip\n"
    )
    run = subprocess.run(
        [sys.executable, "-m", "mypy", "program.py"], cwd=tmp_path, capture_output=True, text=True
    )
    found = {int(line) for line in re.findall(r"^program.py:(\d+): error", run.stdout, re.MULTILINE)}
    wrong = {number for number, line in enumerate(PROGRAM.splitlines(), 1) if line.endswith("# wrong")}
    assert found == wrong, run.stdout

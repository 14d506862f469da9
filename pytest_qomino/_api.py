"""`check` and `qomino_assert`. Importing this module loads no quantum library."""

from collections.abc import Callable, Mapping
from typing import Protocol, Unpack

from pytest_qomino._core.arguments import (
    CircuitLike,
    ClbitsLike,
    ExpectedLike,
    ParametersLike,
    PassesLike,
    QubitsLike,
    ResultLike,
    SettingArguments,
    StateLike,
)
from pytest_qomino._core.errors import UsageError, shown
from pytest_qomino._core.judged import Judged, worst_first
from pytest_qomino._core.scope import Scope, current_scope
from pytest_qomino._core.settings import Settings, devices_of, parse_settings
from pytest_qomino._core.verdict import Verdict, describe

# These keep this module's frames out of the tracebacks of pytest and of unittest.
__tracebackhide__ = True
__unittest = True


def check(
    circuit: CircuitLike | ResultLike | PassesLike,
    expected: ExpectedLike,
    *,
    initial: StateLike | None = None,
    qubits: QubitsLike | None = None,
    clbits: ClbitsLike | None = None,
    parameters: ParametersLike | None = None,
    **settings: Unpack[SettingArguments],
) -> Verdict:
    """Judge `circuit` against `expected`, and return the verdict whatever it is.

    Args:
        circuit: A `QuantumCircuit`, a `Gate`, a `DAGCircuit`, OpenQASM 2 or 3 as text or a path, a QPY
            file, or a circuit of Cirq, PennyLane, pytket or Stim. For `Distribution` and `MostLikely`, counts
            will do too. For `Expectation`, so will `(mean, standard_error)`. For `Transpiles`, give a
            transpiler pass, a list of them or a `PassManager`.
        expected: A state (a label, an index, amplitudes, a `Statevector`, a `StabilizerState`, a circuit,
            `{bitstring: amplitude}` or `{qubits: state}`), or a kind of expectation, such as `Unitary`,
            `Distribution`, `Equivalent` or `Detectors`. Qubit 0 is the rightmost bit.
        initial: The input state of all qubits. By default, zeros.
        qubits: The qubits that `expected` describes, the rightmost bit first.
        clbits: The clbits that it describes instead: indices, `Clbit`s, registers or their names. Of given
            counts, indices.
        parameters: Values by name or `Parameter`.
        **settings: `backend`, `oracle`, `gamma`, `delta`, `max_device_error`, `shots`, `retry_budget`,
            `seed`, `exact`, `min_fidelity`, `atol`, `global_phase`, `optimization_level`, `readout`,
            `noise`, `error_budget` and `on_noise`.
            Under pytest they override the test's marker, the command line and the ini file.

    Raises:
        UsageError: The check cannot be made as it was asked for.

    Examples:
        >>> from qiskit import QuantumCircuit
        >>> from pytest_qomino import check
        >>> bell = QuantumCircuit(2)
        >>> _ = bell.h(0), bell.cx(0, 1)
        >>> check(bell, {"00": 0.707, "11": 0.707}).proved
        True
        >>> verdict = check(bell, {"00": 0.707, "11": 0.707}, backend="fake_manila")
        >>> verdict.outcome, verdict.shots
        ('pass', 64)
    """
    return _judge(circuit, expected, initial, qubits, clbits, parameters, settings).verdict


def qomino_assert(
    circuit: CircuitLike | ResultLike | PassesLike,
    expected: ExpectedLike,
    *,
    initial: StateLike | None = None,
    qubits: QubitsLike | None = None,
    clbits: ClbitsLike | None = None,
    parameters: ParametersLike | None = None,
    **settings: Unpack[SettingArguments],
) -> Verdict:
    """Do what `check` does, but raise an `AssertionError`, with the `verdict` as an attribute, on a failure.

    With `on_noise="skip"` or `"xfail"`, "noise" and "undecided" do not raise under pytest. The test goes on,
    so that a later check can still find a bug, and is marked at its end.

    Examples:
        >>> from qiskit.circuit.library import HGate
        >>> from pytest_qomino import qomino_assert
        >>> qomino_assert(HGate(), "-", initial="1").outcome
        'pass'
        >>> qomino_assert(HGate(), "-")
        Traceback (most recent call last):
        AssertionError: BUG: ...
    """
    judged, scope = _judge(circuit, expected, initial, qubits, clbits, parameters, settings), current_scope()
    verdict = judged.verdict
    if not verdict.passed:
        message = describe(verdict, scope.replay(judged), records_lines=scope.records_lines)
        if verdict.outcome == "bug" or judged.settings.on_noise == "fail":
            failure = AssertionError(message)
            failure.verdict = verdict  # type: ignore[attr-defined]
            raise failure
        scope.excuse(judged, message)
    return verdict


class QominoAssert(Protocol):
    """The type of the fixture, as in `def test_bell(qomino_assert: QominoAssert)`.

    Examples:
        >>> from qiskit.circuit.library import HGate
        >>> from pytest_qomino import QominoAssert, qomino_assert
        >>> def test_plus(qomino_assert: QominoAssert) -> None:
        ...     qomino_assert(HGate(), "+")
        >>> test_plus(qomino_assert)
    """

    def __call__(
        self,
        circuit: CircuitLike | ResultLike | PassesLike,
        expected: ExpectedLike,
        *,
        initial: StateLike | None = None,
        qubits: QubitsLike | None = None,
        clbits: ClbitsLike | None = None,
        parameters: ParametersLike | None = None,
        **settings: Unpack[SettingArguments],
    ) -> Verdict: ...


def _judge(
    circuit: object,
    expected: object,
    initial: object,
    qubits: object,
    clbits: object,
    parameters: object,
    given: Mapping[str, object],
) -> Judged:
    scope = current_scope()
    try:
        named = parse_settings(given, "the call")
        if len(devices_of(named.get("backend"))) > 1:
            raise UsageError(
                f"backend={shown(given['backend'])} names several devices, and one call gives one verdict."
                " Put the list in @pytest.mark.noisy(...) or --qomino-backend, or make a call for each."
            )
        from pytest_qomino._assertions.assertion import Assertion
        from pytest_qomino._check import judge, noting_idle_settings
        from pytest_qomino._expectations.transpiles import Transpiles

        if isinstance(expected, Transpiles):
            from pytest_qomino._passes.judging import judge_passes as judge

        expected = Assertion.kind_of(expected).for_one_call(expected, scope)

        def judge_on(settings: Settings) -> Judged:
            judged = judge(circuit, expected, initial, qubits, parameters, settings, scope, clbits=clbits)
            return noting_idle_settings(judged, expected, named)

        return _judge_on_each_device(scope, named, judge_on)
    except UsageError as error:
        message = str(error)
    except ModuleNotFoundError as error:
        from isingcore.internal.packages import advice_for

        if not (message := advice_for(error.name) or ""):
            raise
    raise UsageError(message)  # Anew, so that it has none of our frames.


def _judge_on_each_device(
    scope: Scope, call: Mapping[str, object], judge: Callable[[Settings], Judged]
) -> Judged:
    """Make and record a check on each device that the settings name, and return the worst."""
    settings, checks = scope.settings(call), []
    for device in devices_of(settings.backend):
        judged = judge(settings._replace(backend=device))
        scope.record(judged)
        checks.append(judged)
        if judged.circuit is None:  # Given counts meet no device.
            break
    return min(checks, key=worst_first)

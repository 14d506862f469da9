"""What the three primitives share: their device, their seeds and their record of calls.

Under pytest all three belong to the *turn* in which a call is made. So one object can serve a whole session,
and still give each test the same shots whichever tests ran before it.
"""

import contextlib
import itertools
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol, Self, TypeAlias, TypeVar

import numpy as np
from qiskit.providers import Options
from qiskit.transpiler import Target

from pytest_qomino._core.arguments import DeviceArguments
from pytest_qomino._core.errors import UsageError, shown, suggestion
from pytest_qomino._core.progress import watched
from pytest_qomino._core.scope import current_scope
from pytest_qomino._core.settings import IDEAL, Settings, devices_of, is_same_backend, parse_settings
from pytest_qomino._core.turns import Turn
from pytest_qomino._devices.device import Device, derived_seed
from pytest_qomino._devices.finding import find_device
from pytest_qomino._devices.noise import noise_models
from pytest_qomino._devices.providers import local
from pytest_qomino.primitives._calls import Call
from pytest_qomino.primitives._noiseless import noiseless_device
from pytest_qomino.primitives._sending import Sender

Seed: TypeAlias = int | Literal["random"] | np.random.Generator

_SETTINGS = ("backend", "seed", *DeviceArguments.__annotations__)


class _Primitive(Protocol):
    _connection: "Connection"


P = TypeVar("P", bound=_Primitive)


@dataclass(eq=False)
class TurnLedger:
    """What one primitive keeps for one turn.

    Attributes:
        numbers: Of its calls, if it has a seed of its own.
        found: Its device, with the settings that gave it.
        noise: The seed of its realistic noise then, and the fingerprint of its `NoiseModel` if it is one.
        options, targets: A backend's, which a test may change.
    """

    calls: list[Call] = field(default_factory=list)
    numbers: Iterator[int] = field(default_factory=itertools.count)
    found: tuple[Settings, Device] | None = None
    noise: object = None
    options: Options | None = None
    targets: dict[Device, Target] = field(default_factory=dict)


class Connection:
    """The link of one primitive, of the class named `kind`, to its device.

    `day` is the seed of realistic noise, where that is not the seed of the shots.
    """

    def __init__(self, kind: str, given: Mapping[str, Any], day: int | None = None) -> None:
        self._kind, self._day = kind, day
        self._given = _parsed(kind, given)
        self._own = TurnLedger()
        turns = current_scope().turns()
        self._first_turn = turns[-1] if turns else None
        self._is_shared = False
        if "backend" in self._given:
            self.device()  # So that a wrong one is refused on the line that names it.

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process may know nothing of the test, so a pickle holds its device and a new seed."""
        scope = current_scope()
        settings, turns = scope.settings(self._given), scope.turns()
        given = {name: getattr(settings, name) for name in _SETTINGS}
        given["seed"] = self._next_seed(scope.reseeded(settings.seed), turns[-1] if turns else None)
        return Connection, (self._kind, given, self._day_of(settings))

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        """A copy that counted its own calls would draw the shots of the original again."""
        return self

    def share(self) -> None:
        """Serve as a fixture: keep nothing from one test to the next, and show each only its own calls."""
        self._is_shared, self._first_turn = True, None

    def ledgers(self) -> list[TurnLedger]:
        """Return the ledgers that a test sees. The one to write in comes last."""
        turns = current_scope().turns() if self._is_shared else []
        return [self._ledger_in(turn) for turn in turns] or [self._own]

    @property
    def calls(self) -> list[Call]:
        return [call for ledger in self.ledgers() for call in ledger.calls]

    def record(self, calls: list[Call]) -> None:
        self.ledgers()[-1].calls += calls

    def device(self) -> Device:
        """Return the device of the moment."""
        return self._device(current_scope().settings(self._given))

    @contextlib.contextmanager
    def sender(self, seed: int | None = None) -> Iterator[Sender]:
        """Give the sender of one call. With a `seed` of its own, that is the same in every call."""
        scope = current_scope()
        settings, turns = scope.settings(self._given), scope.turns()

        def new_seed() -> int:
            if turns:
                turns[-1].note_shots()
            if seed is not None:
                return derived_seed(scope.reseeded(seed))
            return self._next_seed(scope.reseeded(settings.seed), turns[-1] if turns else None)

        def on_rehearsal() -> None:
            turns[-1].note_rehearsal()

        try:
            with watched(scope.say):
                yield Sender(self._device(settings), settings, scope, new_seed, on_rehearsal)
        except ModuleNotFoundError as error:
            from isingcore.internal.packages import advice_for

            if advice := advice_for(error.name):
                raise UsageError(advice) from None
            raise

    def _next_seed(self, seed: int, turn: Turn | None) -> int:
        if "seed" not in self._given:  # All such primitives count together, or two would draw the same shots.
            return secrets.randbits(62) if turn is None else derived_seed(seed, turn.name, next(turn.numbers))
        if turn is None or turn is self._first_turn:
            return derived_seed(seed, self._kind, next(self._own.numbers))
        number = next(self._ledger_in(turn).numbers)
        if turn.is_a_test and self._first_turn is not None and self._first_turn.is_a_test:
            return derived_seed(seed, self._kind, number)  # Run alone, this test would have made it itself.
        return derived_seed(seed, self._kind, turn.name, number)

    def _ledger_in(self, turn: Turn) -> TurnLedger:
        if self not in turn.kept:
            turn.kept[self] = TurnLedger()
        return turn.kept[self]

    def _device(self, settings: Settings) -> Device:
        """To read a backend takes long, so that is done once in each turn."""
        turns = current_scope().turns()
        ledger = self._ledger_in(turns[-1]) if turns else self._own
        backend = settings.backend
        model = noise_models.fingerprint(backend) if local.is_a(backend, local.NOISE_MODEL) else None
        noise = self._day_of(settings), model
        if (
            ledger.found is None
            or not is_same_backend(ledger.found[0].backend, backend)
            or ledger.noise != noise
        ):
            ledger.found, ledger.noise = (settings, self._found(settings)), noise
        return ledger.found[1]

    def _day_of(self, settings: Settings) -> int | None:
        """Return the seed of realistic noise, or None without it. All calls meet the same drift."""
        if settings.noise != "realistic":
            return None
        return current_scope().reseeded(settings.seed) if self._day is None else self._day

    def _found(self, settings: Settings) -> Device:
        backend = settings.backend
        if len(devices := devices_of(backend)) > 1:
            raise UsageError(
                f"This {self._kind} is to run on {len(devices)} devices, and a call has one result. Only a"
                " test function that asks for a qomino fixture, or has the noisy marker, is repeated on each."
                " Make the call there or in a fixture of function scope, or name one device."
            )
        if isinstance(backend, str) and backend == IDEAL:
            return noiseless_device()
        if local.is_a(backend, local.OWN) and "backend" not in backend._connection._given:
            raise UsageError(
                f"The marker's device is a {type(backend).__name__} that follows the marker in turn. Give the"
                " marker the device itself."
            )
        return find_device(backend, settings.readout, realistic_seed=self._day_of(settings))


def shared(primitive: P) -> P:
    """Make a fixture of a new primitive."""
    primitive._connection.share()
    return primitive


def _parsed(kind: str, given: Mapping[str, Any]) -> dict[str, Any]:
    if isinstance(seed := given.get("seed"), np.random.Generator):
        given = {**given, "seed": int(seed.integers(2**62))}
    for name in given:
        if name not in _SETTINGS:
            hint = " Give shots to run()." if name == "shots" else suggestion(name, _SETTINGS)
            raise UsageError(f"{kind}() has no setting {name!r}.{hint} It has: {', '.join(_SETTINGS)}.")
    values = parse_settings(given, f"{kind}()")
    if len(devices_of(values.get("backend"))) > 1:
        raise UsageError(
            f"backend={shown(given['backend'])} names several devices, and a {kind} runs on one. Put the"
            " list in @pytest.mark.noisy(...) or --qomino-backend, or make one for each."
        )
    if local.runs_as(values.get("backend"), *local.loaded(local.OWN)):
        inner = values.pop("backend")._connection._given
        values = inner | values
    return values

"""Every setting, declared once. Arguments, marker arguments, flags and ini keys all derive from here."""

import contextlib
import math
import numbers
import os
from collections.abc import Callable, Mapping
from typing import Annotated, Any, Literal, NamedTuple

from pytest_qomino._core.errors import UsageError, shown, suggestion

IDEAL = "ideal"
MAX_SHOTS = 10_000_000
_PAPERS_DEFAULTS = {"shots": 1024, "retry_budget": 1}


class _Values(NamedTuple):
    """What a setting accepts. `parse` takes a value or its text, and raises ValueError on any other."""

    wording: str
    parse: Callable[[Any], Any]


def _words(*words: str) -> _Values:
    def parse(value: object) -> str:
        return words[words.index(str(value).strip().lower())]

    return _Values(" or ".join(map(repr, words)), parse)


def _number(kind: Callable[[Any], float], wording: str, fits: Callable[[Any], bool]) -> _Values:
    def parse(value: object) -> float:
        accepted = numbers.Integral if kind is int else numbers.Real
        if isinstance(value, bool) or not isinstance(value, (str, accepted)) or not fits(kind(value)):
            raise ValueError
        return kind(value)

    return _Values(wording, parse)


def _parse_backend(value: object) -> Any:
    """Several devices become one text with commas if all are names, and otherwise a tuple."""
    devices: list[Any] = []
    for given in value if isinstance(value, (list, tuple)) else [value]:
        for part in _names_in(given) if isinstance(given, str) else [given]:
            if not any(is_same_backend(part, known) for known in devices):
                devices.append(part)
    if not devices and not isinstance(value, str):
        raise ValueError
    if all(isinstance(device, str) for device in devices):
        return ",".join(devices)
    return devices[0] if len(devices) == 1 else tuple(devices)


def _names_in(text: str) -> list[str]:
    """Letter case counts only in the path of a file."""
    if text.lstrip().startswith("{"):  # JSON belongs in a file, or in a dictionary.
        raise ValueError
    return [part if is_path(part) else part.lower() for part in map(str.strip, text.split(",")) if part]


def is_path(device: object) -> bool:
    """Tell whether a device is given as the file of its calibration. No name holds a dot or a slash."""
    return isinstance(device, os.PathLike) or (isinstance(device, str) and not set("./\\").isdisjoint(device))


def devices_of(backend: object) -> tuple[Any, ...]:
    """Return the one or more devices in a parsed value of `backend`."""
    if isinstance(backend, str):
        return tuple(backend.split(","))
    return backend if isinstance(backend, tuple) else (backend,)


def is_same_backend(first: object, second: object) -> bool:
    """Compare names and paths by their text, and other objects by their identity."""
    is_text = isinstance(first, (str, os.PathLike)) and isinstance(second, (str, os.PathLike))
    return first == second if is_text else first is second


def _parse_seed(value: object) -> float | str:
    if isinstance(value, str) and value.strip().lower() == "random":
        return "random"
    return _number(int, "", lambda seed: seed >= 0).parse(value)


def _parse_exact(value: object) -> bool | str:
    word = _words("auto", "true", "false").parse(value)
    return word if word == "auto" else word == "true"


class Settings(NamedTuple):
    """The settings of one check, each with what it accepts and what it means.

    This is no dataclass, since every pytest run would pay 1% of its start for making one.
    """

    backend: Annotated[
        Any,
        _Values(
            "'ideal', a fake device's name, a calibration's JSON file, or several with commas", _parse_backend
        ),
        "The device to judge on",
    ] = IDEAL
    oracle: Annotated[
        Literal["adaptive", "paper"], _words("adaptive", "paper"), "The rule that judges counts"
    ] = "adaptive"
    gamma: Annotated[
        float,
        _number(float, "a number from 0 up to, but not including, 1", lambda gamma: 0 <= gamma < 1),
        "The margin by which the expected bitstring must lead",
    ] = 0.0
    delta: Annotated[
        float,
        _number(float, "a number between 0 and 1, both excluded", lambda delta: 0 < delta < 1),
        "The chance allowed for a lead to be wrongly accepted",
    ] = 0.05
    max_device_error: Annotated[
        float | None,
        _number(float, "a finite number from 0", lambda error: 0 <= error < math.inf),
        "How far the shots may lie from what is expected; 0 says that their source has no noise",
    ] = None
    shots: Annotated[
        int,
        _number(int, f"a whole number from 1 to {MAX_SHOTS:,}", lambda shots: 1 <= shots <= MAX_SHOTS),
        "Shots of the first look",
    ] = 64
    retry_budget: Annotated[
        int,
        _number(int, f"a whole number from 0 to {MAX_SHOTS:,}", lambda shots: 0 <= shots <= MAX_SHOTS),
        "Further shots allowed for each circuit",
    ] = 8128
    seed: Annotated[
        int, _Values("a whole number from 0, or 'random'", _parse_seed), "The seed of the simulated shots"
    ] = 0
    exact: Annotated[
        bool | Literal["auto"],
        _Values("'auto', True or False", _parse_exact),
        "Whether to simulate without noise first",
    ] = "auto"
    min_fidelity: Annotated[
        float,
        _number(float, "a number above 0 and at most 1", lambda fidelity: 0 < fidelity <= 1),
        "The fidelity below which a circuit is wrong",
    ] = 1 - 1e-6
    atol: Annotated[
        float | None,
        _number(float, "a finite number from 0", lambda atol: 0 <= atol < math.inf),
        "The largest difference in any amplitude, entry or probability, in place of min_fidelity",
    ] = None
    global_phase: Annotated[
        Literal["ignore", "check"], _words("ignore", "check"), "Whether the global phase must match too"
    ] = "ignore"
    optimization_level: Annotated[
        int, _number(int, "0, 1, 2 or 3", lambda level: 0 <= level <= 3), "The transpiler's level"
    ] = 1
    readout: Annotated[
        Literal["symmetric", "calibrated"],
        _words("symmetric", "calibrated"),
        "The readout error of a fake device",
    ] = "symmetric"
    noise: Annotated[
        Literal["stated", "realistic"],
        _words("stated", "realistic"),
        "Whether a fake device keeps to its stated errors, or adds waiting, ZZ, wrong angles and drift",
    ] = "stated"
    error_budget: Annotated[
        Literal["noise", "always"],
        _words("noise", "always"),
        "When to say where the device's errors come from",
    ] = "noise"
    on_noise: Annotated[
        Literal["fail", "skip", "xfail"],
        _words("fail", "skip", "xfail"),
        "What 'noise' and 'undecided' do to a test",
    ] = "fail"
    is_min_fidelity_given: bool = False
    """No setting itself. A `min_fidelity` that the user gave is strict, even if it equals the default."""

    @classmethod
    def from_values(cls, values: Mapping[str, Any]) -> "Settings":
        """Complete parsed `values` with the defaults, of which two follow the oracle."""
        completed = {**(_PAPERS_DEFAULTS if values.get("oracle") == "paper" else {}), **values}
        return cls(**completed, is_min_fidelity_given="min_fidelity" in values)

    @property
    def max_infidelity(self) -> float:
        """What `min_fidelity` leaves room for, rounding errors included."""
        return 1 - self.min_fidelity + 1e-11

    @property
    def tolerated_infidelity(self) -> float:
        """The same for counts, which cannot see the default's millionth: 0 unless the user allows more."""
        return 0.0 if self.min_fidelity > 1 - 2e-6 else 1 - self.min_fidelity

    @property
    def is_noiseless(self) -> bool:
        """Whether the user says that the shots have no noise, so that any misfit is a bug."""
        return self.max_device_error == 0

    def accepts(self, fidelity: float) -> bool:
        """Tell whether `fidelity` reaches `min_fidelity`."""
        return fidelity >= 1 - self.max_infidelity

    def is_close(self, difference: float) -> bool:
        """Tell whether `difference` is within `atol`, rounding errors included."""
        return difference <= (self.atol or 0.0) + 1e-13


DEFAULTS = Settings()
_DECLARED: dict[str, tuple[_Values, str]] = {
    name: kind.__metadata__ for name, kind in Settings.__annotations__.items() if kind is not bool
}
NAMES = tuple(_DECLARED)


def overridden(values: Mapping[str, object], closer: Mapping[str, object]) -> dict[str, Any]:
    """Return `values` with the `closer` ones in their place. A closer `min_fidelity` replaces `atol` too."""
    is_replaced = "min_fidelity" in closer
    return {name: value for name, value in values.items() if name != "atol" or not is_replaced} | dict(closer)


def flag(name: str) -> str:
    """Return the command-line flag of a setting."""
    return "--qomino-" + name.replace("_", "-")


def help_text(name: str, *, with_default: bool = True) -> str:
    """Return one line on a setting, for `pytest --help`."""
    values, text = _DECLARED[name]
    default = getattr(DEFAULTS, name)
    remarks = [f"default: {default}"] if with_default and default is not None else []
    if name in _PAPERS_DEFAULTS:
        remarks.append(f"{_PAPERS_DEFAULTS[name]} for the paper's oracle")
    if remarks:
        text += f" ({', or '.join(remarks)})"
    return f"{text}: {values.wording}."


def parse_settings(given: Mapping[str, object], place: str) -> dict[str, Any]:
    """Return `given` validated, with text turned into values and None left out. `place` is for messages."""
    return {name: parsed for name in given if (parsed := _parse(name, given[name], place)) is not None}


def _parse(name: str, value: object, place: str) -> Any:
    if name not in _DECLARED:
        raise UsageError(
            f"{name!r} in {place} is not a setting.{suggestion(name, NAMES)} "
            f"The settings are: {', '.join(NAMES)}."
        )
    if value is None:
        return None
    values, _ = _DECLARED[name]
    with contextlib.suppress(ValueError):
        return values.parse(value)
    raise UsageError(f"{name}={shown(value)} in {place} is not allowed. Give {values.wording}.")

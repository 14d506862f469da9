"""The power series of an angle in the time, by arithmetic on series.

Qiskit's `gradient` is asked only once. Its fourth derivative of 1 / (1 + t^2) never returns.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression

from pytest_qomino._circuits.private import operations_of
from pytest_qomino._core.errors import UsageError

MAX_ORDER = 4

_DEGREES = range(MAX_ORDER + 1)


def taylor_series(angle: ParameterExpression, time: Parameter) -> Sequence[float]:
    """Return the coefficients of 1, t, t^2 and so on, up to `MAX_ORDER`."""
    try:
        slope = angle.gradient(time)
        if isinstance(slope, ParameterExpression) and slope.parameters:
            series = _series_of(angle)
        else:
            series = _line(float(angle.bind({time: 0.0}).numeric()), float(slope))
        if np.isfinite(series).all():
            return [float(coefficient) for coefficient in series]
    except (ArithmeticError, LookupError, RuntimeError, TypeError, ValueError):
        pass
    raise UsageError(
        f"The angle {angle} has no real power series at {time.name} = 0, so the circuit has no order there."
        " Give Evolves a number as the time."
    )


def _series_of(operand: ParameterExpression | complex) -> np.ndarray:
    if not isinstance(operand, ParameterExpression) or not operand.parameters:
        if (number := complex(operand)).imag:
            raise ValueError
        return _line(number.real)
    if operand.is_symbol():
        return _line(0.0, 1.0)
    stack: list[np.ndarray] = []
    for method, operands in operations_of(operand):
        stack += map(_series_of, operands)
        if method in _OF_TWO:
            second = stack.pop()
            stack.append(_OF_TWO[method](stack.pop(), second))
        else:
            stack.append(_OF_ONE[method](stack.pop()))
    return stack.pop()


def _line(constant: float, slope: float = 0.0) -> np.ndarray:
    return np.array([constant, slope] + [0.0] * (MAX_ORDER - 1))


def _product(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return np.convolve(first, second)[: MAX_ORDER + 1]


def _quotient(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return _product(first, _power(second, _line(-1.0)))


def _composed(derivatives: Sequence[float], inner: np.ndarray) -> np.ndarray:
    """Return the series of f(`inner`), from the `derivatives` of f at the constant term of `inner`."""
    result, rest = _line(0.0), inner - _line(inner[0])
    for degree in reversed(_DEGREES):
        result = _product(result, rest) + _line(derivatives[degree] / math.factorial(degree))
    return result


def _power(base: np.ndarray, exponent: np.ndarray) -> np.ndarray:
    if exponent[1:].any():
        return _exp(_product(exponent, _log(base)))
    derivatives = []
    for degree in _DEGREES:
        factor = math.prod(exponent[0] - lower for lower in range(degree))
        derivatives.append(factor * math.pow(base[0], exponent[0] - degree) if factor else 0.0)
    return _composed(derivatives, base)


def _exp(inner: np.ndarray) -> np.ndarray:
    return _composed([math.exp(inner[0])] * len(_DEGREES), inner)


def _sine(inner: np.ndarray, quarter_turns: int = 0) -> np.ndarray:
    sine, cosine = math.sin(inner[0]), math.cos(inner[0])
    cycle = (sine, cosine, -sine, -cosine)
    return _composed([cycle[(quarter_turns + degree) % 4] for degree in _DEGREES], inner)


def _integral(constant: float, inner: np.ndarray, divisor: np.ndarray) -> np.ndarray:
    """Return the series that starts with `constant`, and whose derivative is that of `inner` / `divisor`."""
    degrees = np.array(_DEGREES[1:])
    derivative = _quotient(np.append(inner[1:] * degrees, 0.0), divisor)
    return np.append(constant, derivative[:-1] / degrees)


def _log(inner: np.ndarray) -> np.ndarray:
    return _integral(math.log(inner[0]), inner, inner)


def _arcsin(inner: np.ndarray) -> np.ndarray:
    return _integral(math.asin(inner[0]), inner, _power(_line(1.0) - _product(inner, inner), _line(0.5)))


def _sign(inner: np.ndarray) -> np.ndarray:
    if not inner[0]:
        raise ValueError
    return _line(math.copysign(1.0, inner[0]))


_OF_ONE: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "sin": _sine,
    "cos": lambda inner: _sine(inner, quarter_turns=1),
    "tan": lambda inner: _quotient(_sine(inner), _sine(inner, quarter_turns=1)),
    "arcsin": _arcsin,
    "arccos": lambda inner: _line(math.pi / 2) - _arcsin(inner),
    "arctan": lambda inner: _integral(math.atan(inner[0]), inner, _line(1.0) + _product(inner, inner)),
    "exp": _exp,
    "log": _log,
    "sign": _sign,
    "abs": lambda inner: _product(_sign(inner), inner),
    "conjugate": np.conjugate,
}
_OF_TWO: dict[str, Callable[[np.ndarray, np.ndarray], np.ndarray]] = {
    "__add__": np.add,
    "__sub__": np.subtract,
    "__mul__": _product,
    "__truediv__": _quotient,
    "__pow__": _power,
    "__rsub__": lambda first, second: second - first,
    "__rtruediv__": lambda first, second: _quotient(second, first),
    "__rpow__": lambda first, second: _power(second, first),
}

"""Every input of wide circuits, against a Python function. Ancillas and phases are checked too."""

import pytest
from arithmetic import comparator, modular_adder

from pytest_qomino import Computes

pytestmark = pytest.mark.ideal  # Too wide for a device, so --qomino-backend leaves these alone.

P256 = 2**256 - 2**224 + 2**192 + 2**96 - 1  # The prime of the elliptic curve P-256.


def test_256_bit_modular_adder(qomino_assert):
    adds = Computes(lambda a, b: {"b": (a + b) % P256}, where=lambda a, b: a < P256 and b < P256)
    assert qomino_assert(modular_adder(P256), adds).proved


def test_64_bit_comparator(qomino_assert):
    assert qomino_assert(comparator(64), Computes(lambda a, b, less: {"less": less ^ (a < b)})).proved

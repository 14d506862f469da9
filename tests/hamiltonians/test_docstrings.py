import doctest
import inspect

import pytest

from pytest_qomino import Conserves, Evolves


@pytest.mark.parametrize("kind", [Conserves, Evolves])
def test_the_example_runs(kind):
    failed, attempted = doctest.testmod(inspect.getmodule(kind))
    assert attempted
    assert not failed

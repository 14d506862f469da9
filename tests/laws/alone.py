"""A user's test file, for a new process: it makes the check in $CASE, and adds the result to $RESULTS."""

import json
import os
import unittest

from pytest_qomino import qomino_assert
from tests.laws import cases


def make_the_check(function):
    subject, arguments, _ = cases.build(**json.loads(os.environ["CASE"]))
    result = cases.outcome_of(function, subject, arguments)
    with open(os.environ["RESULTS"], "a", encoding="utf-8") as file:
        print(json.dumps(result), file=file)


def test_fixture(qomino_assert):
    make_the_check(qomino_assert)


def test_function():
    make_the_check(qomino_assert)


class InAClass(unittest.TestCase):
    def test_method(self):
        make_the_check(qomino_assert)

"""A user's test file, for a new process: it makes the check in $CASE, and adds the result to $RESULTS."""

import json
import os
import unittest
from unittest import mock

from pytest_qomino import qomino_assert
from pytest_qomino._core.scope import current_scope
from tests.laws import cases


def make_the_check(function):
    subject, arguments, _ = cases.build(**json.loads(os.environ["CASE"]))
    scope = current_scope()
    with mock.patch.object(scope, "record", wraps=scope.record) as record:
        results = [cases.outcome_of(function, subject, arguments)]
    if record.call_count > 1:  # One call went to several devices, and gave only the worst verdict.
        verdicts = [call.args[0].verdict for call in record.call_args_list]
        results = [
            {"outcome": one.outcome, "message": one.reason, "backend": one.backend} for one in verdicts
        ]
    with open(os.environ["RESULTS"], "a", encoding="utf-8") as file:
        for result in results:
            print(json.dumps(result), file=file)


def test_fixture(qomino_assert):
    make_the_check(qomino_assert)


def test_function():
    make_the_check(qomino_assert)


class InAClass(unittest.TestCase):
    def test_method(self):
        make_the_check(qomino_assert)

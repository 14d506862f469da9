"""The one thing that a check asks of Hypothesis."""

import sys


def is_trying_examples() -> bool:
    """Tell whether Hypothesis is looking for a failing example, or shrinking one. It shows only the last."""
    control = sys.modules.get("hypothesis.control")
    if control is None or not control.currently_in_test_context():
        return False
    return not getattr(control.current_build_context(), "is_final", True)

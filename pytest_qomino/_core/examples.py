"""What a check asks of Hypothesis."""

import sys


def is_in_an_example() -> bool:
    """Tell whether a test of Hypothesis is running."""
    control = sys.modules.get("hypothesis.control")
    return control is not None and bool(control.currently_in_test_context())


def is_trying_examples() -> bool:
    """Tell whether Hypothesis is looking for a failing example, or shrinking one. It shows only the last."""
    if not is_in_an_example():
        return False
    return not getattr(sys.modules["hypothesis.control"].current_build_context(), "is_final", True)

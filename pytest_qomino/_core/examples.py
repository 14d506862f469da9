"""What a check asks of Hypothesis."""

import sys


def is_in_an_example() -> bool:
    """Tell whether a test of Hypothesis is running."""
    control = sys.modules.get("hypothesis.control")
    return control is not None and bool(control.currently_in_test_context())


def is_trying_examples() -> bool:
    """Tell whether Hypothesis is looking for a failing example, or shrinking one. It shows only the last."""
    return not getattr(current_example(), "is_final", True)


def current_example() -> object:
    """Return what stands for the example that is running, or None. Each example has another."""
    return sys.modules["hypothesis.control"].current_build_context() if is_in_an_example() else None

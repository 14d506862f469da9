"""Run a Python function whose arguments are Boolean functions of the input."""

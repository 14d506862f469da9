"""Every basis input at once: circuits and Python functions as Boolean functions of the input."""

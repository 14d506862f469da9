"""The hooks of ``--qomino-mutate``. They load only when a flag asks for them.

The run that the user starts leads. It runs the tests once, and then has other processes run the mutants.
"""

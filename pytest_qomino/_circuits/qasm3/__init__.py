"""What an OpenQASM 3 program means, as a circuit. `syntax.py` makes its syntax tree.

Whatever is known before the circuit runs is worked out here: constants, loops and subroutines. What depends
on a measurement becomes Qiskit's control flow. Begin at `reader.py`.
"""

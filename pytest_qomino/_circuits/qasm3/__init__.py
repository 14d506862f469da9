"""What an OpenQASM 3 program means, as a circuit. The language's reference parser reads the text.

Whatever is known before the circuit runs is worked out here: constants, loops and subroutines. What depends
on a measurement becomes Qiskit's control flow. Begin at `reader.py`.
"""

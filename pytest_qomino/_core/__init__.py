"""What every other folder may use: errors, settings, the verdict and its message. No Qiskit is imported."""

"""Draws noisy shots on this machine: with our own sampler, with Stim or with Aer."""

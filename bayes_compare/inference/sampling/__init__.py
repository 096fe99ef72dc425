"""Markov chains and variational inference on the PyMC model: its density, the samplers, and their checks."""

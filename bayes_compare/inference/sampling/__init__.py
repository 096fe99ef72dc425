"""Markov chain Monte Carlo: the densities to sample, the samplers, and convergence checks."""

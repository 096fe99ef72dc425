"""Inference for a Gaussian process, whose function is integrated out."""

"""Fitting the user's own equation: least squares, starting values and profiles."""

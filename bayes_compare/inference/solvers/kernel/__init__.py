"""The solver for a Gaussian process on independent rows, whose function is integrated out."""

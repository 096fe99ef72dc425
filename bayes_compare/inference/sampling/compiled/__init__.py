"""The densities that `hmc` samples most, with their gradients written out and compiled by Numba.

PyTensor's code for the same models takes several times as long to run, and half a minute to compile.
Each density here is tested against the model that it stands for. None holds Python's lock, so chains
can share the cores.
"""

"""The solvers: the weights' posterior at given hyperparameters, for each structure that a model can have."""

"""What every method shares: curves, priors, and the linear algebra of a Gaussian posterior.

Equation numbers refer to C. S. Qazaz, "Bayesian error bars for regression", PhD thesis, Aston
University, 1996.
"""

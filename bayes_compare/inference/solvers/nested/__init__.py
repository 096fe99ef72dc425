"""The solver for latent Gaussian models: groups, series, counts, censoring and inputs with errors.

Given a few hyperparameters θ, the curve's weights and the rows' shared errors have a posterior that is
Gaussian, or close to it. So they are integrated out, and each method treats θ in its own way (Rue,
Martino and Chopin 2009).
"""

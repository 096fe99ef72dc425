"""What methods share: the solvers, and one each of optimising, integrating, resampling and sampling."""

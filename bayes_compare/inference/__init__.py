"""What methods share: the mode finder, Gaussian approximations, resampling and sampling."""

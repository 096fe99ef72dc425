"""The user's choices, and the one search among the models that they leave open, by evidence."""

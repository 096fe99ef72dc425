"""Run methods on identical rows, score them, set them against a reference, and save the result."""

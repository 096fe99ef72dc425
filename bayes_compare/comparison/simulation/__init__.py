"""Test the intervals that a user would quote, by simulating their own design.

Held-out rows test predictions. The interval for a parameter, a contrast or the curve can be tested only
where the truth is known. So truths are drawn from the best posterior, targets are simulated from each at the
user's own rows, and every method is fitted to them afresh.
"""

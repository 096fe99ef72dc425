"""The solver for independent rows and any curve with a set number of weights.

It alternates between the weights, the noise and the precisions, by MacKay's updates.
"""

"""Errors that rows share: the effects of their groups, and the noise of a series."""

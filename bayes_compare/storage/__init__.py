"""Saved results: a reader for each format, and the writer."""

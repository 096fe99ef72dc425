"""The shipped studies and lessons."""

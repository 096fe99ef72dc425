"""A course on error bars for regression: twelve pages, computed by the library as they are built."""

from .course import build

__all__ = ["build"]

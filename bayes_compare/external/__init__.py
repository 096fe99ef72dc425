"""Other libraries' models as methods, which are scored beside this package's own."""

from .method import External

__all__ = ["External"]

"""The command line. `arguments` has the flags; each other module does a command and returns its
exit status."""

from .arguments import app

__all__ = ["app"]

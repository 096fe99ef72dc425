"""The checks of a model's assumptions, and of each fit. There is a module for each assumption."""

from .registry import Check, register_check
from .subject import FitSubject, Subject

__all__ = ["Check", "FitSubject", "Subject", "register_check"]

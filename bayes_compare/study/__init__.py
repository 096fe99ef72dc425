"""Repeat a comparison over problems, sizes, models and seeds: tasks, an executor, and claims."""

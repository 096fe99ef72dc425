"""Run many independent tasks, here or on a cluster, and keep their results so that a run can resume."""

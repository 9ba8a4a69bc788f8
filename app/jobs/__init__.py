"""Running training jobs: the scheduler and its worker processes."""

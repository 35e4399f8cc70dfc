"""jann beside its peers on random shapes: ``python -m benchmarks.random_cases [evaluate|evolve|train|control]``."""

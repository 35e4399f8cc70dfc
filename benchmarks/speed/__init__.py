"""jann beside its peers on the same work: ``python -m benchmarks.speed``.

A contender is a function that sets its work up and returns another function that does it. That one returns
a number which shows that the work was the same, or equally good.
"""

"""Improving a network: ``train``, ``evolve`` and ``Evolution``, on one driver."""

"""Saving and loading networks."""

from jann.files.formats import load, save

__all__ = ["load", "save"]

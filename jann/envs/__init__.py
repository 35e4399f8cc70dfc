"""Environments for :class:`jann.Control`."""

from jann.envs.pure import Env
from jann.envs.swing_up import SwingUp

__all__ = ["Env", "SwingUp"]

"""Improving a network by gradient descent."""

import math
from collections.abc import Callable
from typing import Any

import jax
import optax

from jann.compute.devices import Devices, mesh_of
from jann.compute.launcher import Launcher
from jann.core import checks
from jann.core.genome import template
from jann.core.network import Network, require_network
from jann.core.randomness import Key
from jann.improve.descent import default_optimizer
from jann.improve.driver import Driver, Rules
from jann.improve.frozen import held_values
from jann.improve.judge import prepare_judging
from jann.improve.result import Result
from jann.improve.run import Run
from jann.improve.training import Training
from jann.objectives.base import Objective, fitted

STEPS, EPOCHS = 1000, 20


def train(
    net: Network,
    objective: Objective,
    optimizer: optax.GradientTransformation | None = None,
    *,
    epochs: int | None = None,
    steps: int | None = None,
    key: Key = None,
    target: float | None = None,
    validation: Objective | None = None,
    validate_every: int | None = None,
    patience: float | None = None,
    frozen: Any = None,
    callback: Callable[[Result], Any] | None = None,
    callback_every: int | None = None,
    progress: bool | None = None,
    checkpoint: Any = None,
    checkpoint_every: float = 5.0,
    devices: Devices = None,
) -> Result:
    """Descend an objective's loss with an optax optimiser.

    Each member of a population is trained on its own, on the same batches; a ``target`` or ``patience``
    then stops the run when it holds for all of them.

    Args:
        net: The network or population to start from. It is not changed.
        objective: What to improve.
        optimizer: Any optax optimiser. By default Adam, with a rate that suits the layers' widths.
        epochs: Passes over the data. By default 20, or 1,000 steps if that is more.
        steps: The length of the run in steps, in place of ``epochs``.
        key: An int or a JAX key; None draws a fresh one.
        target: Stop once the score, in ``evaluate``'s units, is this good.
        validation: An objective to choose the network on, to stop early on, and to report.
        validate_every: Steps between looks at ``validation``, or at a ``target`` under noise.
        patience: Stop after so many looks at ``validation`` without progress; ``math.inf`` never does.
        frozen: What must not change: a function that picks arrays from a network, or a network-shaped mask.
        callback: Gets the :class:`Result` so far, and stops the run by returning True.
        callback_every: Steps between its calls; by default an epoch's.
        progress: Whether to show a bar. By default in terminals and notebooks.
        checkpoint: A file to save to as the run goes, and to resume from if it exists.
        checkpoint_every: Seconds between saves.
        devices: The devices to split a population over; by default all.
    """
    net, objective, validation = fitted(require_network("net", net), objective, validation)
    objective.check_gradient(template(net))
    if epochs is not None and steps is not None:
        raise ValueError("give epochs or steps, not both")
    if epochs is not None:
        steps = checks.count("epochs", epochs, 0) * objective.epoch()
    steps = max(STEPS, EPOCHS * objective.epoch()) if steps is None else checks.count("steps", steps, 0)
    rules = Rules(
        steps, math.inf, target, patience, validate_every, callback, callback_every, progress, checkpoint_every
    ).checked()
    optimizer = default_optimizer(net, bool(objective.noisy)) if optimizer is None else checks.optimizer(optimizer)
    held = held_values(template(net), frozen)
    # One network needs one device, but several processes must still agree on a seed and on who writes.
    mesh = mesh_of(devices) if net.population or devices is not None or jax.process_count() > 1 else None
    launcher = Launcher(mesh)
    prepare_judging(net, validation or objective, launcher)
    run = Run(
        lambda start, *rest: Training(start, objective, optimizer, held, *rest),
        net,
        key,
        launcher,
        checkpoint,
        validation,
    )
    return Driver(run, validation, rules).result()

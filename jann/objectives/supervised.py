"""Scoring networks on a table of inputs and targets."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jann.compute.cost import Cost
from jann.compute.launcher import Launcher
from jann.compute.members import Chunk, Members
from jann.compute.parts import CACHE
from jann.core import checks, creation, randomness, scaling
from jann.core.network import Network
from jann.core.randomness import Seed
from jann.metrics.base import Measure
from jann.metrics.classes import NAMED, Costs, Decisions
from jann.metrics.custom import CustomLoss, Metric
from jann.metrics.losses import NaturalLoss
from jann.objectives import rowwise
from jann.objectives import standardize as standardizing
from jann.objectives.base import Objective, Round, digest, name_of
from jann.objectives.rowwise import Batch
from jann.objectives.scoring import score
from jann.objectives.table import Targets, finite


class Supervised(Objective):
    """Fit ``y`` from ``x``.

    Args:
        x: ``(rows, inputs)``.
        y: Class numbers, one-hot rows, 0/1 labels or real targets.
        batch_size: Rows in a step or a generation; by default all. ``evaluate`` always scores all rows.
        loss: ``loss(logits, y)``, one value per row. By default, cross-entropy for softmax and sigmoid
            outputs and squared error for others.
        metric: ``"accuracy"``, ``"f1"``, ``jann.metrics.cost(matrix)`` or a :class:`jann.Metric`. It is then
            what ``evaluate`` reports and ``evolve`` improves; ``train`` still descends the loss.
        sample_weight: A weight for each row.
        standardize: Search as if each column had mean 0 and deviation 1. Networks still take raw inputs.
    """

    def __init__(
        self,
        x: Any,
        y: Any,
        batch_size: int | None = None,
        loss: Callable[..., jax.Array] | None = None,
        metric: str | Decisions | Metric | None = None,
        sample_weight: Any = None,
        standardize: bool = False,
    ) -> None:
        inputs, targets = finite("x", x), finite("y", y)
        inputs = inputs[:, None] if inputs.ndim == 1 else inputs
        targets = targets[:, 0] if targets.shape[1:] == (1,) else targets
        if inputs.ndim != 2 or targets.ndim > 2:
            raise ValueError(
                f"x and y must have one row per example, got shapes {inputs.shape} and {targets.shape}: "
                "flatten images with x.reshape(len(x), -1)"
            )
        size = len(inputs)
        if len(targets) != size:
            raise ValueError(f"x has {size} rows and y has {len(targets)}: row {min(size, len(targets))} lacks one")
        if loss is not None and not callable(loss):
            raise TypeError(f"loss must be a function loss(logits, y), got {loss!r}")
        self._targets, self._fits = Targets.of(targets), set[Any]()
        self._columns = standardizing.Columns.of(x, inputs) if standardize else None
        self.x, self.y, self.weights = jax.device_put((inputs, targets, checked_weights(sample_weight, size)))
        self.count = jax.device_put(np.int32(size))
        self.batch_size = None if batch_size is None else checks.count("batch_size", batch_size)
        self.batch_size = None if (self.batch_size or size) >= size else self.batch_size
        self.criterion: Measure = NaturalLoss() if loss is None else CustomLoss(loss)
        self.metric = self._metric(metric, sample_weight is not None)
        self.weighted = sample_weight is not None
        self.whole = self._targets.whole

    def _metric(self, metric: Any, weighted: bool) -> Measure | Metric | None:
        if isinstance(metric, str):
            metric = NAMED[checks.choice("metric", metric.lower(), NAMED)]()
        if isinstance(metric, Decisions):
            targets = self._targets
            single = targets.values.ndim == 1 or targets.shares
            if not (targets.whole if targets.values.ndim == 1 else targets.shares or targets.levels):
                raise ValueError("this metric needs classes, but y holds real numbers: leave metric out")
            if isinstance(metric, Costs) and not single:
                raise ValueError("a cost matrix needs one class for each row, but y holds several labels")
            return metric.replace(single=single, signed=targets.low < 0)
        if metric is not None and not isinstance(metric, Metric):
            raise TypeError(
                f"metric must be a name, jann.metrics.cost(...) or jann.Metric(fn, maximize=), got {metric!r}"
            )
        if metric is not None and weighted and not metric.takes_weights():
            raise TypeError("with sample_weight, a Metric's function must be fn(outputs, y, sample_weight)")
        return metric

    @property
    def maximize(self) -> bool:  # type: ignore[override]
        return self.metric is not None and self.metric.maximize

    @property
    def noisy(self) -> bool:  # type: ignore[override]
        return self.batch_size is not None

    @property
    def exact(self) -> bool:
        return True

    @property
    def descends_score(self) -> bool:
        return self.metric is None

    def create(self, *hidden_sizes: int, **options: Any) -> Network:
        """A network that fits the data, with these hidden sizes and any options of :func:`jann.create`."""
        outputs, output = self._targets.natural_output(isinstance(self.metric, Decisions) or self._targets.levels)
        output = options.pop("output", output if options.get("bounds") is None else "htan")
        if self._targets.values.ndim == 1 and output != "softmax" and (self._targets.levels or output == "linear"):
            outputs = 1
        net = creation.build((self.x.shape[1], *hidden_sizes, outputs), output=output, **options)
        if output == "linear":
            net = net.replace(-1, biases=self._targets.values.mean(0, np.float64).reshape(-1))
        return net if self._columns is None else scaling.fold(net, self._columns.scaling(net, None))

    def check(self, net: Network) -> None:
        inputs, *_, outputs = net.sizes
        if (shape := (inputs, outputs, net[-1].activation, net.bounds)) in self._fits:
            return
        if inputs != self.x.shape[1]:
            raise ValueError(
                f"x must have shape (rows, {inputs}) for a network with {inputs} inputs, got {self.x.shape}"
            )
        classify = net[-1].activation == "softmax" or isinstance(self.metric, Decisions)
        self._targets.check(net, isinstance(self.criterion, NaturalLoss), classify)
        if isinstance(self.metric, Decisions) and outputs == 1 and not self._targets.levels:
            raise ValueError("one output can tell only two classes apart: give the network an output for each class")
        if isinstance(self.metric, Costs) and len(self.metric.matrix) != (classes := max(outputs, 2)):
            raise ValueError(f"the cost matrix must have shape ({classes}, {classes}), got {self.metric.matrix.shape}")
        self._fits.add(shape)

    def padded(self, size: int) -> "Supervised":
        """The same objective in arrays of ``size`` rows, so that tables of similar length share compiled code."""
        if isinstance(self.metric, Metric) or size <= len(self.x):
            return self
        x, y = (np.resize(np.asarray(array), (size, *array.shape[1:])) for array in (self.x, self.y))
        x, y, weights = jax.device_put((x, y, np.pad(np.asarray(self.weights), (0, size - len(self.x)))))
        return self.replace(x=x, y=y, weights=weights)

    def epoch(self) -> int:
        return -(-int(self.count) // self.batch_size) if self.batch_size else 1

    def cost(self, net: Network, batch: bool) -> Cost:
        return rowwise.cost(net, (batch and self.batch_size) or len(self.x), self.metric or self.criterion)

    def draw(self, round_: Round, members: Members | None) -> Batch:
        batch = Batch(self.x, self.y, self.weights, self.count)
        if self.batch_size is not None and round_.step is not None:
            epoch, step = jnp.divmod(round_.step, -(-self.count // self.batch_size))
            places = step * self.batch_size + jnp.arange(self.batch_size)
            seed = randomness.fold(round_.seed, epoch)
            index = randomness.shuffle(seed, places % self.count, self.count)
            # An epoch's last batch runs on into its first rows. Ranking members needs them; a gradient skips them.
            counts = places < self.count if members is None else jnp.ones(self.batch_size, bool)
            x, y, weights = (a.at[index].get(mode="promise_in_bounds") for a in (self.x, self.y, self.weights))
            batch = Batch(x, y, jnp.where(counts, weights, 0) if self.weighted else counts * 1.0, counts.sum())
        return batch if round_.memory is None else batch._replace(x=round_.memory.apply(batch.x))

    def _shaped(self, net: Network, batch: Batch) -> Batch:
        """The batch with its targets as class numbers, or as a column for each output."""
        y = batch.y
        if y.ndim == 1 and net.sizes[-1] > 1:
            return batch._replace(y=y.astype(jnp.int32) if self.whole else y)
        return batch._replace(y=y.reshape(len(y), -1).astype(jnp.promote_types(net.dtype, jnp.float32)))

    def scores(self, chunk: Chunk, draw: Batch) -> jax.Array:
        return rowwise.scores(self.metric or self.criterion, chunk, self._shaped(chunk.nets, draw), self.weighted)

    def loss(self, net: Network, draw: Batch) -> jax.Array:
        return rowwise.loss(self.criterion, net, self._shaped(net, draw))

    def lookahead(self) -> int:
        if self.batch_size is None:
            return 1
        return int(np.clip(CACHE // 4 // (self.batch_size * self.x.shape[1]), 1, 64))

    def enter(self, net: Network, held: Network | None, rescale: bool, seed: Seed) -> tuple[Network, Any]:
        return (net, None) if self._columns is None or not rescale else self._columns.enter(net, held, self._skilled)

    def _skilled(self, net: Network) -> bool:
        """Whether the loss is under a tenth of that on shuffled targets, as random weights' is not."""
        shuffled = np.random.default_rng(0).permutation(np.asarray(self.y))
        own, blind = (
            np.mean(np.asarray(score(net, self.replace(metric=None, y=y), np.zeros(2, np.uint32), Launcher())))
            for y in (self.y, shuffled)
        )
        return bool(0 <= own < blind / 10)

    def leave(self, net: Network, memory: Any) -> Network:
        return net if memory is None else scaling.fold(net, memory)

    def describe(self) -> dict[str, Any]:
        measures = {"loss": self.criterion, "metric": self.metric}
        return super().describe() | {
            "data": digest((self.x, self.y, self.weights, getattr(self.metric, "matrix", None))),
            "batch_size": self.batch_size,
            "standardize": self._columns is not None,
            **{
                name: name_of(m.function) if isinstance(m, CustomLoss | Metric) else getattr(m, "name", None)
                for name, m in measures.items()
            },
        }


def checked_weights(sample_weight: Any, size: int) -> np.ndarray:
    """A weight for each row, with a mean of 1."""
    if sample_weight is None:
        return np.ones(size, np.float32)
    weights = finite("sample_weight", sample_weight)
    if weights.shape != (size,):
        raise ValueError(f"sample_weight must have shape ({size},), got {weights.shape}")
    if weights.min() < 0:
        raise ValueError(f"sample_weight must not be negative, but row {(weights < 0).argmax()} is")
    if weights.max() == 0:
        raise ValueError("sample_weight is zero for every row")
    return (weights / weights.mean(dtype=np.float64)).astype(weights.dtype)

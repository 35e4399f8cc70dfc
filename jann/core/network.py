"""The network type: an immutable pytree that is a sequence of layers."""

import dataclasses
import html
import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jann.core import checks
from jann.core.activations import ActivationLike, name_of

Bounds: TypeAlias = tuple[tuple[float, ...], tuple[float, ...]]

_KEEP: Any = ...
_NO_VALUES = (
    "a layer holds no values, because a network never changes: write out = jann.runner(net, x), "
    "or values = jann.trace(net, x) for every layer's values"
)


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False)
class Layer:
    """One layer of nodes. The order of the fields is the order of the genome.

    Attributes:
        weights: ``[nodes][next nodes]``, or None on the last layer.
        biases: ``[nodes]``, or None on the first layer.
        activation: The name of the function applied to this layer's nodes.
    """

    weights: Any
    biases: Any
    activation: str = field(default="linear", metadata={"static": True})

    @property
    def values(self) -> None:
        raise AttributeError(_NO_VALUES)


def _refuse_assignment(layer: Layer, name: str, value: Any) -> None:
    if name == "values":
        raise dataclasses.FrozenInstanceError(_NO_VALUES)
    raise dataclasses.FrozenInstanceError(f"a network never changes: write net = net.replace(layer, {name}=...)")


Layer.__setattr__ = _refuse_assignment  # type: ignore[method-assign, assignment]


@jax.tree_util.register_dataclass
@dataclass(frozen=True, eq=False, repr=False)
class Network:
    """A network, or a population of them if its arrays have a leading axis. See :func:`jann.create`.

    Attributes:
        layers: One :class:`Layer` for each size, the input first.
        bounds: ``(lows, highs)`` that the ``htan`` outputs are scaled to, or None.
        fixed_biases: Whether training and evolution leave the biases alone.
        nonnegative: Whether training and evolution keep the weights at or above 0.
    """

    layers: tuple[Layer, ...]
    bounds: Bounds | None = field(default=None, metadata={"static": True})
    fixed_biases: bool = field(default=False, metadata={"static": True})
    nonnegative: bool = field(default=False, metadata={"static": True})

    # A faster way to run this very object. It is no part of the pytree, so every copy drops it.
    _layout: ClassVar[Any] = None

    def __len__(self) -> int:
        return len(self.layers)

    def __iter__(self) -> Iterator[Layer]:
        return iter(self.layers)

    def __getitem__(self, index: int) -> Layer:
        if isinstance(index, slice):
            return self.layers[index]
        return self.layers[self._position(index)]

    def _position(self, index: int) -> int:
        if not -len(self) <= index < len(self):
            hint = "; jann.member(pop, i) picks a member" if self.population else ""
            raise IndexError(f"layer {index} is out of range for a network of {len(self)} layers{hint}")
        return index % len(self)

    @property
    def sizes(self) -> tuple[int, ...]:
        """The number of nodes in each layer."""
        return (self.layers[0].weights.shape[-2], *(layer.biases.shape[-1] for layer in self.layers[1:]))

    @property
    def population(self) -> int | None:
        """The number of members, or None for a single network."""
        shape = self.layers[0].weights.shape
        return shape[0] if len(shape) > 2 else None

    @property
    def genes(self) -> int:
        """The length of one member's genome."""
        sizes = self.sizes
        return sum((nodes + 1) * following for nodes, following in itertools.pairwise(sizes))

    @property
    def dtype(self) -> np.dtype:
        """The type of the weights and biases."""
        return self.layers[0].weights.dtype

    def replace(
        self, layer: int, *, weights: Any = _KEEP, biases: Any = _KEEP, activation: ActivationLike = _KEEP
    ) -> "Network":
        """A copy with parts of one layer replaced. One member's array is given to a whole population."""
        index = self._position(layer)
        changes: dict[str, Any] = {}
        for name, value in (("weights", weights), ("biases", biases)):
            if value is _KEEP:
                continue
            old, new = getattr(self.layers[index], name), checks.floats(name, value)
            if old is None:
                raise ValueError(f"the {'last' if index else 'first'} layer has no {name}")
            if new.shape != old.shape and not (self.population and new.shape == old.shape[1:]):
                raise ValueError(f"{name} of layer {index} must have shape {old.shape}, got {new.shape}")
            if isinstance(new, np.ndarray):
                over = new[np.isfinite(new) & (np.abs(new) > np.float64(jnp.finfo(old.dtype).max))]
                if over.size:
                    raise ValueError(f"{name} of layer {index} hold {over[0]:g}, which {old.dtype} can't")
            changes[name] = jnp.broadcast_to(jnp.array(new, old.dtype), old.shape)
        if activation is not _KEEP:
            changes["activation"] = name_of(activation)
            if index == 0 and changes["activation"] != "linear":
                raise ValueError("the first layer holds the inputs and has no activation")
        layers = (*self.layers[:index], dataclasses.replace(self.layers[index], **changes), *self.layers[index + 1 :])
        return dataclasses.replace(self, layers=layers).constrain(bounds=self.bounds)

    def constrain(self, *, bounds: Any = _KEEP, fixed_biases: bool = _KEEP, nonnegative: bool = _KEEP) -> "Network":
        """A copy with other static facts; the arrays are the same.

        Args:
            bounds: ``(low, high)``, each a number or one per output, to scale an ``htan`` output to; or None.
            fixed_biases: Whether training and evolution leave the biases alone.
            nonnegative: Whether they keep the weights at or above 0.
        """
        return Network(
            self.layers,
            self.bounds if bounds is _KEEP else _checked_bounds(self, bounds),
            self.fixed_biases if fixed_biases is _KEEP else bool(fixed_biases),
            self.nonnegative if nonnegative is _KEEP else bool(nonnegative),
        )

    def __repr__(self) -> str:
        try:
            parts = ["-".join(map(str, self.sizes)), " > ".join(layer.activation for layer in self.layers[1:])]
            parts += [f"{self.genes:,} genes", str(self.dtype)]
        except (AttributeError, IndexError):  # a mask, or placeholders that JAX put in
            return f"Network({self.layers})"
        facts = {name: getattr(self, name) for name in ("population", "bounds", "fixed_biases", "nonnegative")}
        if self.bounds and all(len(set(side)) == 1 for side in self.bounds):
            facts["bounds"] = self.bounds[0][0], self.bounds[1][0]
        return f"Network({', '.join(parts + [f'{name}={value}' for name, value in facts.items() if value])})"

    def _repr_html_(self) -> str:
        rows = [("layer", "nodes", "activation", "weights", "biases")]
        for index, (layer, size) in enumerate(zip(self.layers, self.sizes, strict=True)):
            spans = [
                "" if a is None else " to ".join(dict.fromkeys([f"{np.min(a):.3g}", f"{np.max(a):.3g}"]))
                for a in (layer.weights, layer.biases)
            ]
            rows.append((str(index), str(size), layer.activation if index else "input", spans[0], spans[1]))
        return html_table(repr(self), rows)


def html_table(caption: str, rows: Sequence[Sequence[str]]) -> str:
    """A table for a notebook cell, its first row the heading."""
    lines = (
        "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
    )
    return f"<p><code>{html.escape(caption)}</code></p><table><tr>{'</tr><tr>'.join(lines)}</tr></table>"


def _checked_bounds(net: Network, bounds: Any) -> Bounds | None:
    if bounds is None:
        return None
    if net[-1].activation != "htan":
        raise ValueError(f"bounds scale an htan output, but the output activation is {net[-1].activation}")
    try:
        low, high = (np.broadcast_to(np.asarray(side, float), net.sizes[-1:]) for side in bounds)
    except (TypeError, ValueError):
        raise ValueError(
            f"bounds must be (low, high), each a number or {net.sizes[-1]} of them, got {bounds!r}"
        ) from None
    if not (np.isfinite(low).all() and np.isfinite(high).all() and (low <= high).all()):
        raise ValueError(f"bounds must be finite, with low at most high, got {bounds!r}")
    return tuple(low.tolist()), tuple(high.tolist())


def assemble(weights: Sequence[Any], biases: Sequence[Any], activations: Sequence[ActivationLike]) -> Network:
    """A network from the weights into, biases of and activation of each layer after the input."""
    names = ["linear", *map(name_of, activations)]
    return Network(tuple(Layer(*parts) for parts in zip([*weights, None], [None, *biases], names, strict=True)))


def require_network(name: str, net: Any, *, single: bool = False) -> Network:
    """Return ``net`` if it is a network, and with ``single``, not a population."""
    if not isinstance(net, Network):
        raise TypeError(f"{name} must be a jann.Network, as jann.create makes, got {type(net).__name__}")
    if single and net.population is not None:
        raise ValueError(f"{name} is a population of {net.population}; pick one with jann.member(pop, i)")
    return net

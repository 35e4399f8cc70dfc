"""Frozen genes and bounds, which no strategy has to know about."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np


class Genes(NamedTuple):
    """The map from the points that a strategy searches to genomes.

    A point has only the free genes, and no bounds: it is reflected into them, so that the landscape
    outside is a mirror image and not a plateau. Fields that don't apply are None.
    """

    start: Any = None  # a genome with the frozen values
    free: Any = None  # the genome's index of each of a point's genes
    place: Any = None  # the point's index of each gene of the genome, or -1
    low: Any = None
    high: Any = None

    @classmethod
    def of(cls, genome: jax.Array, frozen: Any, bounds: Any) -> "Genes":
        genes, size = cls(), len(genome)
        if frozen is not None:
            frozen = np.asarray(frozen)
            if frozen.shape != (size,) or frozen.dtype != bool:
                raise ValueError(f"frozen must be a boolean mask of shape ({size},), got {frozen.dtype} {frozen.shape}")
            if frozen.all():
                raise ValueError("every gene is frozen, so there is nothing to search")
            if frozen.any():
                place = np.where(frozen, -1, np.cumsum(~frozen) - 1)
                genes = cls(genome, np.flatnonzero(~frozen).astype(np.int32), place.astype(np.int32))
        if bounds is None:
            return genes
        if any(side.shape not in ((), (size,)) for side in bounds):
            raise ValueError(f"each bound must be a number or have shape ({size},), got {[b.shape for b in bounds]}")
        low, high = (genes.pick(np.broadcast_to(side, size).astype(genome.dtype)) for side in bounds)
        return genes._replace(low=low, high=high)

    def pick(self, genomes: Any) -> Any:
        """The free genes."""
        return genomes if self.free is None else genomes[..., self.free]

    def inside(self, points: jax.Array) -> jax.Array:
        """Points clipped to the bounds."""
        return points if self.low is None else jnp.clip(points, *self._limits(points))

    def _limits(self, points: jax.Array) -> tuple[jax.Array, jax.Array]:
        return jnp.broadcast_to(self.low, points.shape), jnp.broadcast_to(self.high, points.shape)

    def express(self, points: jax.Array) -> jax.Array:
        """The genomes that points stand for."""
        if self.low is not None:
            low, high = self._limits(points)
            width = high - low
            beyond = jnp.maximum(low - points, points - high)
            travel = jnp.where(jnp.isinf(width), beyond, width - jnp.abs(beyond % (2 * width) - width))
            reflected = jnp.where(points < low, low + travel, high - travel)
            points = self.inside(jnp.where((beyond > 0) & (width > 0), reflected, points))
        if self.free is None:
            return points
        spread = points[..., jnp.maximum(self.place, 0)]
        return jnp.where(
            jnp.broadcast_to(self.place < 0, spread.shape), jnp.broadcast_to(self.start, spread.shape), spread
        )


def checked_bounds(bounds: Any) -> tuple[np.ndarray, np.ndarray] | None:
    """``(low, high)`` as arrays; None on either side means no limit."""
    if bounds is None:
        return None
    try:
        low, high = (
            np.array(limit if side is None else side, float)
            for side, limit in zip(bounds, (-np.inf, np.inf), strict=True)
        )
        if (low <= high).all():
            return low, high
    except (TypeError, ValueError):
        pass
    raise ValueError(f"bounds must be (low, high) with low at most high, got {bounds!r}")

"""A base class that makes an object a pytree of its attributes."""

from typing import Any, ClassVar, Self

import jax


class Node:
    """Subclasses are pytrees, so a compiled program takes them as arguments.

    Arrays and floats among the attributes are traced, and everything else is structure:
    see :class:`jann.compute.programs.Program`. Rebuilding one does not run ``__init__``,
    and drops the attributes that start with an underscore, which are for the host alone.
    """

    edits: ClassVar[int] = 0  # counts changes to any node, since one may be a part of another that has a ``_cache``

    def __init_subclass__(cls) -> None:
        jax.tree_util.register_pytree_node(cls, _flatten, cls._rebuild)

    @classmethod
    def _rebuild(cls, names: tuple[str, ...], values: Any) -> Self:
        node = object.__new__(cls)
        vars(node).update(zip(names, values, strict=True))
        return node

    def __getstate__(self) -> dict[str, Any]:
        """The attributes, less ``_cache``, which holds compiled code for this very object."""
        return {name: value for name, value in vars(self).items() if name != "_cache"}

    def __setattr__(self, name: str, value: Any) -> None:
        Node.edits += hasattr(self, name)
        vars(self).pop("_cache", None)
        super().__setattr__(name, value)

    def replace(self, **changes: Any) -> Self:
        """A copy with some attributes replaced."""
        fields = self.__getstate__() | changes
        return self._rebuild(tuple(fields), fields.values())


def _flatten(node: Node) -> tuple[tuple[Any, ...], tuple[str, ...]]:
    fields = {name: value for name, value in vars(node).items() if name[0] != "_"}
    return tuple(fields.values()), tuple(fields)

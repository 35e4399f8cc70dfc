"""The playground: a network to click on. Python does the arithmetic and the page only draws."""

from typing import TYPE_CHECKING, Any

from jann.core import checks
from jann.core.network import Network

if TYPE_CHECKING:
    from jann.widget.notebook import Playground

__all__ = ["launch", "playground"]


def playground(net: Network | None = None, **options: Any) -> "Playground":
    """A playground for a notebook cell. Its ``network`` is the network as it is now.

    Args:
        net: Any one network to open. Without it, a new threshold network is made.
        grid: The ``(rows, columns)`` of the input boxes. By default 5x5, or a shape that fits ``net`` or ``examples``.
        outputs: The new network's outputs. By default 3, or as many as ``examples`` have.
        depth: Its number of hidden layers, by default 1.
        width: Their size, by default 8.
        signals: Its signals, ``"bipolar"`` (the default) or ``"binary"``.
        examples: ``(x, y)`` to start the list of examples with.
        key: An int or a JAX key, for new weights and for learning.
    """
    checks.extra("anywidget", "playground")
    from jann.widget.notebook import Playground
    from jann.widget.session import Session

    return Playground(Session(net, **options))


def launch(net: Network | None = None, *, port: int = 0, browser: bool = True, **options: Any) -> Network:
    """Serve a playground on 127.0.0.1 until Ctrl+C, and return its network as it is then. It needs no extra.

    Args:
        net: Any one network to open.
        port: The port to listen on; 0 picks a free one.
        browser: Open the page in the default browser. Its address is printed either way.
        options: Those of :func:`playground`.
    """
    from jann.widget.server import serve
    from jann.widget.session import Session

    return serve(Session(net, **options), port, browser)

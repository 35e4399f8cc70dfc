"""The playground as a notebook widget."""

from typing import Any

import anywidget
import numpy as np
import traitlets

from jann.core.network import Network
from jann.widget import assets
from jann.widget.session import Session


class Playground(anywidget.AnyWidget):
    """What :func:`jann.playground` returns. Leave it as a cell's last value to show it."""

    _esm = assets.script()
    _css = assets.style()
    view = traitlets.Dict().tag(sync=True)

    def __init__(self, session: Session) -> None:
        self._session = session
        super().__init__(view=session.handle())
        self.on_msg(self._receive)

    @property
    def network(self) -> Network:
        """The network as it is now. Assigning one shows it."""
        return self._session.state.net

    @network.setter
    def network(self, net: Network) -> None:
        self._session.open(net)
        self.view = self._session.handle()

    @property
    def examples(self) -> tuple[np.ndarray, np.ndarray]:
        """The list of examples as ``(x, y)``."""
        state = self._session.state
        return state.inputs.copy(), state.targets.copy()

    def _receive(self, _widget: Any, message: dict[str, Any], _buffers: Any) -> None:
        self.view = self._session.handle(**message)

    def __repr__(self) -> str:
        return f"Playground({self.network})"

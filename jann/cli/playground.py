"""``jann playground``."""

import jann.widget


def serve(file: str | None, port: int, browser: bool) -> None:
    """Open the network in ``file``, or a new one, until Ctrl+C."""
    jann.widget.launch(None if file is None else jann.load(file), port=port, browser=browser)

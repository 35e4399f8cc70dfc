"""The ``jann`` command."""

import sys
from collections.abc import Sequence

from jann.cli.arguments import parser

__all__ = ["main"]


def main(argv: Sequence[str] | None = None) -> int:
    """Run a command, by default the one in ``sys.argv``, and return its exit status."""
    options = vars(parser().parse_args(argv))
    try:
        options.pop("command")(**options)
    except (OSError, ValueError) as error:
        print(f"jann: error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    return 0

"""``python -m jann`` is the ``jann`` command."""

import sys

from jann.cli import main

if __name__ == "__main__":
    sys.exit(main())

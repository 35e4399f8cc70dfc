"""The commands and their options."""

import argparse
from pathlib import Path
from typing import NoReturn

import jann
from jann.cli import iris, playground, swing_up


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"jann: error: {message} (see {self.prog} --help)\n")


def parser() -> argparse.ArgumentParser:
    """Its result holds ``command``, a function, and that function's keyword arguments."""
    root = _Parser(prog="jann", description=jann.__doc__)
    root.add_argument("--version", action="version", version=f"jann {jann.__version__}")
    root.set_defaults(command=root.print_help)
    commands = root.add_subparsers(title="commands")

    demo = commands.add_parser("demo", help="train and evolve networks on Iris, or evolve a controller")
    demo.set_defaults(command=iris.demo)
    demos = demo.add_subparsers(title="demos")
    flowers = demos.add_parser("iris", help="classify flowers by gradient and by evolution (the default)")
    pole = demos.add_parser("swingup", help="evolve a controller that swings a pole up and balances it")
    pole.set_defaults(command=swing_up.demo)
    pole.add_argument("--generations", type=int, default=1000, metavar="N", help="to run for (default: %(default)s)")
    pole.add_argument(
        "--output", type=Path, metavar="FILE", help="a new .gif file (default: swingup.gif, numbered if that exists)"
    )
    for each in (demo, flowers, pole):  # with no default here, it may come before or after the demo's name
        each.add_argument("--seed", type=int, default=argparse.SUPPRESS, metavar="N", help="the key (default: 0)")

    page = commands.add_parser("playground", help="open a network to click on in the browser")
    page.set_defaults(command=playground.serve)
    page.add_argument("file", nargs="?", help="a network to open; Save downloads an edited copy (default: a new one)")
    page.add_argument("--port", type=int, default=0, help="on 127.0.0.1 (default: a free one)")
    page.add_argument("--no-browser", dest="browser", action="store_false", help="only print the address")
    return root

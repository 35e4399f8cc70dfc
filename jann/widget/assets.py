"""The page's script and style."""

from importlib import resources

from jann.plot import drawing


def read(*names: str) -> str:
    """Files of the page, joined."""
    return "\n".join((resources.files("jann.widget") / "page" / name).read_text("utf-8") for name in names)


def script() -> str:
    """One ES module. anywidget loads it from a string, so its parts can't import each other."""
    return read("elements.js", "diagram.js", "panels.js", "lessons.js", "main.js")


def style() -> str:
    """The style sheet, with the colours that the plots use."""
    return f".jann {{ --positive: {drawing.POSITIVE}; --negative: {drawing.NEGATIVE}; }}\n{read('style.css')}"

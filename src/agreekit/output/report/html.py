"""A report as one HTML file that needs nothing else."""

import base64
from collections.abc import Sequence
from functools import cache
from typing import TYPE_CHECKING

from agreekit._util.text import printable
from agreekit.results.blocks import Block
from agreekit.results.numbers import Figure, Marked, parts_of
from agreekit.results.pictures import Picture

if TYPE_CHECKING:
    from jinja2 import Template


def as_page(title: str, blocks: Sequence[Block]) -> bytes:
    return _template().render(title=title, blocks=blocks).encode(errors="replace")


def as_fragment(blocks: Sequence[Block]) -> str:
    """The blocks alone, for a page that has styles of its own."""
    macros = vars(_template().make_module({"title": "", "blocks": ()}))
    return "".join(map(macros["show"], blocks))


@cache
def _template() -> "Template":
    from jinja2 import Environment, PackageLoader, StrictUndefined

    environment = Environment(
        loader=PackageLoader("agreekit.output.report", "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "cell": printable,
        "address": _address,
        "parts": parts_of,
        "kind": lambda block: type(block).__name__,
    }
    environment.tests["numeral"] = lambda value: isinstance(value, Figure)
    environment.tests["marked"] = lambda value: isinstance(value, Marked)
    return environment.get_template("report.html")


def _address(picture: Picture) -> str:
    """In an img element, a plot can run no script and fetch nothing."""
    return "data:image/svg+xml;base64," + base64.b64encode(picture.image("svg")).decode()

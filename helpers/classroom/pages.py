"""Fill the HTML templates. Each page is one file that loads nothing, and any value not marked safe stays text."""

import re
from pathlib import Path

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup, escape

SIGNATURE = b'<meta name="generator" content="agent-course">'
TEMPLATES = Path(__file__).with_name("templates")
_TEMPLATES = Environment(
    loader=FileSystemLoader(TEMPLATES),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
)
_TEMPLATES.filters["with_code"] = lambda text: Markup(re.sub("`([^`]+)`", r"<code>\1</code>", str(escape(text))))


def render(template: str, **values: object) -> bytes:
    return _TEMPLATES.get_template(template).render(values).encode(errors="replace")


def is_signed(path: Path) -> bool:
    """Whether a page began as one of these. It may have been changed since."""
    return path.is_file() and SIGNATURE in path.read_bytes()[:200]

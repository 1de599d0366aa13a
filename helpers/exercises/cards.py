"""How feedback looks. The page's own text colour is kept, so a card reads in a light and a dark theme."""

import pprint
import re
from html import escape

from helpers.views.view import View

_VALUE_CHARACTERS = 1500


def prose(text: str) -> str:
    """Plain text as HTML, with `backticks` as code."""
    # JupyterLab typesets what stands between two dollar signs, unless an element comes between them.
    return re.sub(r"`([^`]+)`", r"<code>\1</code>", escape(text)).replace("$", "<code>$</code>")


def card(colour: str, heading: str, text: str, *below: View) -> View:
    style = f"border-left:4px solid {colour};background:{colour}18;padding:8px 12px;margin:4px 0;line-height:1.5"
    html = f'<div style="{style}"><b>{prose(heading)}</b> {prose(text)}{"".join(view.html for view in below)}</div>'
    return View("\n".join([f"{heading} {text}", *(view.text for view in below)]), html)


def paragraph(text: str) -> View:
    return View(text, f'<div style="margin-top:6px">{prose(text)}</div>')


def verbatim(text: str) -> View:
    style = "white-space:pre-wrap;word-break:normal;overflow-wrap:anywhere;margin:0;background:none"
    return View(text, f'<pre style="{style}">{escape(text)}</pre>')


def columns(parts: dict[str, object]) -> View:
    """Views or plain values, side by side under their headings."""
    views = {heading: part if isinstance(part, View) else _value(part) for heading, part in parts.items()}
    column = '<div style="flex:1 1 20em;min-width:0;overflow-x:auto"><div><b>{}</b></div>{}</div>'
    html = "".join(column.format(escape(heading), view.html) for heading, view in views.items())
    text = "\n".join(f"{heading}:\n{view.text}" for heading, view in views.items())
    return View(text, f'<div style="display:flex;flex-wrap:wrap;gap:16px;margin-top:8px">{html}</div>')


def _value(value: object) -> View:
    try:
        text = pprint.pformat(value, width=44, compact=True, sort_dicts=False)
    except Exception:  # a learner's own `__repr__` can fail
        text = f"(a {type(value).__name__})"
    return verbatim(text[:_VALUE_CHARACTERS] + "..." * (len(text) > _VALUE_CHARACTERS))

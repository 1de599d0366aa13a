"""Prepare a notebook for a reader who cannot run it, and may have only a phone."""

import re
from collections.abc import Callable
from html import escape
from typing import Any

from bs4 import BeautifulSoup

_PHONE_COLUMNS = 38  # characters in a line of a table
_WIDGET = re.compile(r"\b(trace_slider|machine_widget|approval_buttons)\(")
INTERACTIVE = "interactive"  # the tag of a text cell that says how to work a widget


def make_still(notebook: Any, _: Callable[[str], str]) -> None:
    notebook.cells = [cell for cell in notebook.cells if INTERACTIVE not in cell.metadata.get("tags", [])]
    for cell in notebook.cells:
        shown = [output.data for output in cell.get("outputs", []) if "text/html" in output.get("data", {})]
        for data in shown:
            data["text/html"] = _fitted(data["text/html"], _("Enlarge"))
        if shown and _WIDGET.search(cell.source):
            caption = _("A still view. In the notebook, it is interactive.")
            shown[-1]["text/html"] += f'<div class="caption">{escape(caption)}</div>'


def _fitted(html: str, enlarge: str) -> str:
    """Mark up pictures and tables for what phone.css does with them."""
    soup = BeautifulSoup(html, "html.parser")
    for picture in soup.select("img"):
        frame = picture.wrap(soup.new_tag("span", attrs={"class": "frame"}))
        switch = frame.wrap(soup.new_tag("label", attrs={"class": "picture"}))
        switch.insert(0, soup.new_tag("input", type="checkbox"))
        switch.insert(1, BeautifulSoup(f'<span class="enlarge">{escape(enlarge)}</span>', "html.parser"))
    for table in soup.select("table"):
        headers = [header.get_text() for header in table.select("thead th")]
        longest = [0] * len(headers)
        for row in table.select("tr"):
            for place, cell in enumerate(row.select("th, td")[: len(headers)]):
                cell["data-label"] = headers[place]
                longest[place] = max([longest[place], *map(len, cell.get_text().split())])
        if sum(length + 2 for length in longest) > _PHONE_COLUMNS:
            table["class"] = "stacks"
    return str(soup)

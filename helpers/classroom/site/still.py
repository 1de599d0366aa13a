"""Prepare a notebook for a reader who cannot run it, and may have only a phone."""

import re
from collections.abc import Callable
from html import escape
from itertools import zip_longest
from typing import Any

from bs4 import BeautifulSoup

_PHONE_COLUMNS = 38  # characters in a line of a table
_WIDGET = re.compile(r"\b(trace_slider|machine_widget|approval_buttons)\(")
_HANDLING = re.compile(r"\b((click|drag|press|button|slider)(s|es|g?ing)?\b|run the cell|kernel >)", re.IGNORECASE)


def make_still(notebook: Any, _: Callable[[str], str]) -> None:
    for cell, following in zip_longest(notebook.cells, notebook.cells[1:]):
        if cell.cell_type == "markdown" and _is_widget(following):
            cell.source = _without_handling(cell.source)
        shown = [output.data for output in cell.get("outputs", []) if "text/html" in output.get("data", {})]
        for data in shown:
            data["text/html"] = _fitted(data["text/html"], _("Enlarge"))
        if shown and _is_widget(cell):
            caption = _("A still view. In the notebook, it is interactive.")
            shown[-1]["text/html"] += f'<div class="caption">{escape(caption)}</div>'


def _is_widget(cell: Any) -> bool:
    return bool(cell and cell.cell_type == "code" and cell.outputs and _WIDGET.search(cell.source))


def _without_handling(markdown: str) -> str:
    """The paragraph before a widget says how to work it. Only English sentences are recognised."""
    before, gap, last = markdown.rstrip().rpartition("\n\n")
    sentences = re.split(r"(?<=[.!?])(?=\s)", last)
    return before + gap + "".join(sentence for sentence in sentences if not _HANDLING.search(sentence)).lstrip()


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

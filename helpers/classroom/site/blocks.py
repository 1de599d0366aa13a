"""Turn a notebook into blocks of HTML: one for each paragraph, code cell and output."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from html import escape
from itertools import zip_longest
from pathlib import Path
from typing import Any

import nbformat
from bs4 import BeautifulSoup, Tag
from nbconvert.filters import markdown2html_mistune, strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

CODE_COLOURS = HtmlFormatter(style="xcode").get_token_style_defs(".highlight")
STILL = "A still view. In the notebook, it is interactive."
_PHONE_COLUMNS = 38  # characters in a line of a table
_WIDGET = re.compile(r"\b(trace_slider|machine_widget|approval_buttons)\(")
_HANDLING = re.compile(r"\b((click|drag|press|button|slider)(s|es|g?ing)?\b|run the cell|kernel >)", re.IGNORECASE)


@dataclass(frozen=True)
class Block:
    kind: str  # title, heading, prose, prediction, code, output or links
    html: str
    text: str = ""


def blocks_of(path: Path, relink: Callable[[str], str | None]) -> list[Block]:
    """`relink` gives a link's new address, or None to keep only its words."""
    blocks: list[Block] = []
    cells = nbformat.read(path, as_version=4).cells
    for cell, following in zip_longest(cells, cells[1:]):
        if cell.cell_type == "markdown":
            blocks += _prose(_without_handling(cell.source) if _is_still(following) else cell.source, relink)
        elif cell.cell_type == "code" and cell.source.strip():
            lines = highlight(cell.source, PythonLexer(), HtmlFormatter(nowrap=True)).splitlines()
            blocks.append(Block("code", _listing(lines, "highlight")))
            outputs = [_fitted(html) for output in cell.outputs if (html := _output(output))]
            if outputs and _is_still(cell):
                outputs[-1] += f'<div class="caption">{STILL}</div>'
            blocks += [Block("output", html) for html in outputs]
    return blocks


def _is_still(cell: Any) -> bool:
    return bool(cell and cell.cell_type == "code" and cell.outputs and _WIDGET.search(cell.source))


def _without_handling(markdown: str) -> str:
    """The paragraph before a widget says how to work it, which a reader of its still view cannot do."""
    before, gap, last = markdown.rstrip().rpartition("\n\n")
    sentences = re.split(r"(?<=[.!?])(?=\s)", last)
    return before + gap + "".join(sentence for sentence in sentences if not _HANDLING.search(sentence)).lstrip()


def _fitted(html: str) -> str:
    """Mark up pictures and tables for what page.css does with them on a phone."""
    soup = BeautifulSoup(html, "html.parser")
    for picture in soup.select("img"):
        frame = picture.wrap(soup.new_tag("span", attrs={"class": "frame"}))
        switch = frame.wrap(soup.new_tag("label", attrs={"class": "picture"}))
        switch.insert(0, soup.new_tag("input", type="checkbox"))
        switch.insert(1, BeautifulSoup('<span class="enlarge">Enlarge</span>', "html.parser"))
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


def _prose(markdown: str, relink: Callable[[str], str | None]) -> Iterator[Block]:
    soup = BeautifulSoup(markdown2html_mistune(markdown), "html.parser")
    for anchor in soup.select("a.anchor-link"):
        anchor.decompose()
    for link in soup.select("a[href]"):
        if address := relink(str(link["href"])):
            link["href"] = address
        else:
            link.unwrap()
    kinds = {"h1": "title", "h2": "heading", "h3": "heading", "details": "prediction", "hr": "links"}
    kind = "prose"
    for element in soup.children:
        if isinstance(element, Tag):
            # What follows a rule is the way to the other lessons.
            kind = "links" if kind == "links" else kinds.get(element.name, "prose")
            yield Block(kind, _fitted(str(element)), element.get_text())


def _output(output: Any) -> str:
    data = output.get("data", {})
    if "text/html" in data:
        return str(data["text/html"])
    if "text/markdown" in data:
        return str(markdown2html_mistune(data["text/markdown"]))
    if "image/png" in data:
        return f'<img src="data:image/png;base64,{data["image/png"]}" alt="{escape(data.get("text/plain", ""))}">'
    text = output.get("text") or data.get("text/plain") or "\n".join(output.get("traceback", []))
    return _listing(escape(strip_ansi(text)).splitlines(), "printed") if text.strip() else ""


def _listing(lines: list[str], style: str) -> str:
    # An element for each line lets a slide break a long listing in two.
    html = ""
    for line in lines:
        text = re.sub("<[^>]*>", "", line)
        html += f'<span class="line" style="--indent:{min(len(text) - len(text.lstrip()), 16)}ch">{line}\n</span>'
    return f'<pre class="{style}">{html}</pre>'

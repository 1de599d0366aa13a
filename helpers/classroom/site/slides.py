"""Turn a notebook into blocks of HTML, which a script deals out to slides: one for each paragraph, cell and output."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape
from typing import Any

from bs4 import BeautifulSoup, Tag
from nbconvert.filters import markdown2html_mistune, strip_ansi
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

CODE_COLOURS = HtmlFormatter(style="xcode").get_token_style_defs(".highlight")


@dataclass(frozen=True)
class Block:
    kind: str  # title, heading, prose, prediction, code, output or links
    html: str
    text: str = ""


def blocks_of(notebook: Any) -> list[Block]:
    blocks: list[Block] = []
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            blocks += _prose(cell.source)
        elif cell.cell_type == "code" and cell.source.strip():
            lines = highlight(cell.source, PythonLexer(), HtmlFormatter(nowrap=True)).splitlines()
            blocks.append(Block("code", _listing(lines, "highlight")))
            blocks += [Block("output", html) for output in cell.outputs if (html := _output(output))]
    return blocks


def _prose(markdown: str) -> Iterator[Block]:
    soup = BeautifulSoup(markdown2html_mistune(markdown), "html.parser")
    for anchor in soup.select("a.anchor-link"):
        anchor.decompose()
    kinds = {"h1": "title", "h2": "heading", "h3": "heading", "details": "prediction", "hr": "links"}
    kind = "prose"
    for element in soup.children:
        if isinstance(element, Tag):
            # What follows a rule is the way to the other lessons.
            kind = "links" if kind == "links" else kinds.get(element.name, "prose")
            yield Block(kind, str(element), element.get_text())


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

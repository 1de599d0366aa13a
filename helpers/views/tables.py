"""A table from headers and rows in the shapes that people have them."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from helpers.views.view import View, as_text


def show_table(headers: Sequence[object], rows: Iterable[Any], *, stripes: Sequence[str] = ()) -> View:
    """A table. A row is a sequence, or a dict by header. `stripes` gives each row a colour for its left edge."""
    cells = [list(map(str, _cells(row, headers))) for row in (rows.items() if isinstance(rows, dict) else rows)]
    names = list(map(str, headers))
    style = "text-align:left;vertical-align:top;white-space:pre-wrap;padding:4px 12px;max-width:46em"

    def cell_html(text: str, tag: str = "td", edge: str = "") -> str:
        return f'<{tag} style="{style}{edge}">{as_text(text)}</{tag}>'

    body = ""
    for number, row in enumerate(cells):
        edge = f";border-left:4px solid {stripes[number]}" if stripes else ""
        body += f"<tr>{''.join(cell_html(text, edge='' if place else edge) for place, text in enumerate(row))}</tr>\n"
    head = "".join(cell_html(name, "th") for name in names)
    html = f'<table style="margin-left:0;font-size:13px"><thead><tr>{head}</tr></thead><tbody>\n{body}</tbody></table>'
    return View("\n".join(" | ".join(row) for row in [names, *cells]), html)


def _cells(row: Any, headers: Sequence[object]) -> Iterable[object]:
    if isinstance(row, Mapping):
        is_by_header = all(header in row for header in headers) or all(key in headers for key in row)
        return [row.get(header, "") for header in headers] if is_by_header else row.values()
    return row if isinstance(row, Iterable) and not isinstance(row, str) else [row]

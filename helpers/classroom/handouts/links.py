"""Follow a notebook's links, and turn those that lead nowhere into plain words."""

import json
import posixpath
import re
from collections.abc import Collection
from urllib.parse import unquote, urlsplit

# Code comes first, so that `table[state](data)` is not taken for a link.
_CODE_OR_LINK = re.compile(r"(`+).*?\1|(?<!!)\[(?P<words>[^\[\]]+)\]\((?P<address>[^()\s]+)\)", re.DOTALL)


def destination(address: str, notebook: str) -> str | None:
    """Where a link in `notebook` leads, from the top of the course. None for the web, or a place on the same page."""
    parts = urlsplit(address)
    if parts.scheme or not parts.path:
        return None
    return posixpath.normpath(posixpath.join(posixpath.dirname(notebook), unquote(parts.path)))


def without_dead_links(content: bytes, name: str, present: Collection[str]) -> bytes:
    def mend(found: re.Match[str]) -> str:
        place = found["address"] and destination(found["address"], name)
        return found["words"] if place and place not in present else found[0]

    notebook, is_changed = json.loads(content), False
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] == "markdown" and (mended := _CODE_OR_LINK.sub(mend, text)) != text:
            cell["source"], is_changed = mended.splitlines(keepends=True), True
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode() if is_changed else content


def without_links(markdown: str) -> str:
    return _CODE_OR_LINK.sub(lambda found: found["words"] or found[0], markdown)

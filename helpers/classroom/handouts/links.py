"""Follow a notebook's links, and turn those that lead nowhere into plain words."""

import json
import posixpath
import re
from collections.abc import Callable, Collection
from urllib.parse import unquote, urlsplit

# Code comes first, so that `table[state](data)` is not taken for a link.
_CODE_OR_LINK = re.compile(r"(`+).*?\1|(?<!!)\[(?P<words>[^\[\]]+)\]\((?P<address>[^()\s]+)\)", re.DOTALL)


def destination(address: str, notebook: str) -> str | None:
    """Where a link in `notebook` leads, from the top of the course. None for the web, or a place on the same page."""
    parts = urlsplit(address)
    if parts.scheme or not parts.path:
        return None
    return posixpath.normpath(posixpath.join(posixpath.dirname(notebook), unquote(parts.path)))


def with_links_changed(markdown: str, change: Callable[[str], str | None]) -> str:
    """`change` gives a link's new address, or None to keep only its words."""

    def changed(found: re.Match[str]) -> str:
        if not found["address"]:
            return found[0]
        address = change(found["address"])
        return f"[{found['words']}]({address})" if address else found["words"]

    return _CODE_OR_LINK.sub(changed, markdown)


def without_dead_links(content: bytes, name: str, present: Collection[str]) -> bytes:
    def if_alive(address: str) -> str | None:
        return None if (place := destination(address, name)) and place not in present else address

    notebook, is_changed = json.loads(content), False
    for cell in notebook["cells"]:
        text = "".join(cell["source"])
        if cell["cell_type"] == "markdown" and (fixed := with_links_changed(text, if_alive)) != text:
            cell["source"], is_changed = fixed.splitlines(keepends=True), True
    return f"{json.dumps(notebook, indent=1, ensure_ascii=False)}\n".encode() if is_changed else content


def without_links(markdown: str) -> str:
    return with_links_changed(markdown, lambda address: None)

"""Cut Markdown into the paragraphs that are translated, and say what a translation must not change."""

import re
from collections import Counter
from collections.abc import Callable
from functools import cache

from markdown_it import MarkdownIt

_PARSER = MarkdownIt().enable("table")
_NOT_PROSE = ("fence", "code_block", "hr")


def with_paragraphs_replaced(text: str, replace: Callable[[str], str]) -> str:
    """A heading, a whole list and a whole table each count as one paragraph. Code is left as it is."""
    lines = text.split("\n")
    for token in reversed(_PARSER.parse(text)):
        if token.level == 0 and token.map and token.type not in _NOT_PROSE:
            start, end = token.map
            paragraph = "\n".join(lines[start:end]).rstrip()
            if re.search(r"[^\W\d]", re.sub("<[^>]*>", "", paragraph)):
                lines[start : start + paragraph.count("\n") + 1] = [replace(paragraph)]
    return "\n".join(lines)


def paragraphs_of(text: str) -> list[str]:
    found: list[str] = []

    def note(paragraph: str) -> str:
        found.insert(0, paragraph)
        return paragraph

    with_paragraphs_replaced(text, note)
    return found


@cache
def changes(english: str, translated: str) -> list[str]:
    """What differs between the two, of the things that must stay."""
    before, after = _fixed_parts(english), _fixed_parts(translated)
    return [kind for kind in before if before[kind] != after[kind]]


def _fixed_parts(text: str) -> dict[str, object]:
    blocks = _PARSER.parse(text)
    inline = [child for block in blocks for child in block.children or []]
    words = " ".join(each.content for each in [*blocks, *inline] if each.type in ("text", "html_block"))
    marks = Counter(each.type for each in inline if each.type.endswith("_open") or each.type == "image")
    html = [tag for each in [*blocks, *inline] if "html" in each.type for tag in re.findall("<[^>]*>", each.content)]
    return {
        "the structure": ([(block.type, block.tag) for block in blocks], marks, html),
        "code": Counter(each.content for each in [*blocks, *inline] if each.type in ("code_inline", "fence")),
        "a link's target": Counter(
            str(each.attrs.get("href") or each.attrs.get("src")) for each in inline if each.attrs
        ),
        "a number": Counter(re.findall(r"(?:(?<![\w)%`])-)?\d+(?:[.,:]\d+)*", words)),
        "a formula": Counter(re.findall(r"\$[^$]+\$|\w+[@^]\w+?\b|[=×²<>≤≥+]", words)),
        "a placeholder": Counter(re.findall(r"\{\w*\}", words)),
    }

"""Find a phrase in a text as a reader would: whole words and whole numbers, however they are spelled."""

import re
import unicodedata
from decimal import Decimal

_SIGNS = str.maketrans(dict.fromkeys("‘’ʻʼʹ′`´", "'") | dict.fromkeys("−‐‑‒–—―", "-") | {"⁄": "/"})
_THOUSANDS = r"(?<![\d.,])[1-9]\d{0,2}(?:([%s])\d{3})(?:\1\d{3})*(?!\d)"
_DECIMAL_COMMA = r"(?<![\d.,])(\d+),(\d{1,2})(?![.,]?\d)"
_DECIMAL = r"(?<![\w.])(?:\d*\.\d+(?:e[-+]?\d{1,2})?|\d+e[-+]?\d{1,2}(?!\w))(?!\.?\d)"


def holds(text: str, phrase: str, *, in_prose: bool = True) -> bool:
    """`phrase` may give choices, as in "four|4". In prose, 1/3 and 18,5 are one number; in arguments they are two."""
    options = "|".join(re.escape(_plain(option, in_prose)) for option in phrase.split("|"))
    # 3 is not in 33, 3.5 or -3, but it is in 3°C and in 2-3.
    joined_before, joined_after = ("[./:]", "(?:[./]|:(?!00))") if in_prose else (r"\.", r"\.")
    start = rf"(?<![^\W_])(?:(?!\d)|(?<!\d{joined_before})(?<![^\w]-)(?<!^-))"
    return bool(re.search(rf"{start}({options})(?![^\W_])(?!(?<=\d){joined_after}\d)", _plain(text, in_prose)))


def _plain(text: str, in_prose: bool) -> str:
    text = re.sub(r"(?<=\d)(?=[¼-¾⁰¹²³⁴-⁹])", "/", text)  # or 2² would become 22
    text = unicodedata.normalize("NFKC", text.translate(_SIGNS)).translate(_SIGNS).casefold()
    text = "".join(sign for sign in text if unicodedata.category(sign) != "Cf")  # a reader does not see these
    if in_prose:
        text = re.sub(r"(?<!\d)\*+|\*+(?![\d*])", "", text)  # Markdown's emphasis, but not 2*3
        text = re.sub(r"(?<!\d )\bminus (?=\d)", "-", text)
    text = re.sub(_THOUSANDS % (", '" if in_prose else ","), lambda number: number[0].replace(number[1], ""), text)
    if in_prose:
        text = re.sub(_DECIMAL_COMMA, r"\1.\2", text)
    text = re.sub(_DECIMAL, lambda number: _shortest(number[0]), text)
    return " ".join(re.sub(r"(?<=\d)(?=[^\W\d]|°)", " ", text).split())


def _shortest(number: str) -> str:
    digits = format(Decimal(number), "f")
    return digits.rstrip("0").rstrip(".") if "." in digits else digits

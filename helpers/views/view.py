"""What every view has in common: one palette, a text form, and text that stays text."""

import base64
import io
from dataclasses import dataclass
from html import escape
from typing import Any

from PIL import Image

INK, GREY, PAPER = "#1f2933", "#7b8794", "#ffffff"
BLUE, ORANGE, GREEN, PURPLE = "#0b6fb8", "#c75b00", "#00805f", "#9a4d9e"
PALE_BLUE, PALE_GREY, LIT = "#e3f0fa", "#eceef1", "#ffd66b"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, GREY)
PIXEL_DENSITY = 2  # pictures are drawn at twice the size they are shown, to stay sharp


@dataclass(frozen=True, repr=False)
class View:
    """Shown as HTML or a picture in a notebook, and as `text` anywhere else."""

    text: str
    html: str
    png: bytes | None = None

    def __repr__(self) -> str:
        return self.text

    def _repr_mimebundle_(self, **_: Any) -> dict[str, str]:
        bundle = {"text/plain": self.text, "text/html": self.html}
        return bundle | ({"image/png": base64.b64encode(self.png).decode()} if self.png else {})


def picture(drawing: Image.Image | bytes, description: str) -> View:
    """A picture on white, which reads the same in a light and a dark theme."""
    image, small = Image.open(io.BytesIO(drawing)) if isinstance(drawing, bytes) else drawing, io.BytesIO()
    image.convert("RGB").quantize(128, Image.Quantize.FASTOCTREE).save(small, "png")
    source = f"data:image/png;base64,{base64.b64encode(small.getvalue()).decode()}"
    size = f'width="{image.width // PIXEL_DENSITY}"'
    style = "max-width:100%;border-radius:6px;margin-top:6px"
    html = f'<img src="{source}" {size} alt="{escape(description)}" style="{style}">'
    return View(description, html, small.getvalue())


def as_text(text: str) -> str:
    """Text as HTML. JupyterLab would typeset what stands between two dollar signs, except inside <code>."""
    plain = "font:inherit;color:inherit;background:none;padding:0;white-space:pre-wrap"
    return f'<code style="{plain}">{escape(text)}</code>' if "$" in text or "\\" in text else escape(text)


def shorten(text: object, limit: int) -> str:
    line = " ".join(str(text).split())
    return line if len(line) <= limit else line[: limit - 3] + "..."

"""Build pages, with a menu and a search, from notebooks and Markdown. Sphinx does it, with MyST-NB and Furo."""

import io
import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from babel.messages import Catalog
from babel.messages.mofile import write_mo

from helpers.classroom.pages import SIGNATURE, TEMPLATES
from helpers.editions.catalogue import N_
from helpers.errors import CourseError
from helpers.files import write_whole

TITLE = "From LLM to Agent"
_SETTINGS = {
    "project": TITLE,
    "html_title": TITLE,
    "extensions": ["myst_nb"],
    "html_theme": "furo",
    "nb_execution_mode": "off",
    "myst_all_links_external": True,  # ours already lead to pages
    "html_static_path": ["static"],
    "html_css_files": ["site.css", "phone.css"],
    "html_js_files": ["words.js"],
    "html_copy_source": False,
    "html_use_index": False,
    "html_show_copyright": False,
    "html_show_sphinx": False,
    "html_show_search_summary": False,  # it fetches each page, which a browser forbids in a folder
}
# Sphinx has no Uzbek or Tajik, so the words of its own that a reader meets are in our catalogues.
_ITS_WORDS = [
    N_("Search"),
    N_("Search Results"),
    N_("Next"),
    N_("Previous"),
    N_("Home"),
    N_("On this page"),
    N_("Back to top"),
    N_("Hide Search Matches"),
]


def build(sources: dict[str, bytes], language: str, _: Callable[[str], str]) -> dict[str, bytes]:
    """The files of the site, by name."""
    words, compiled = Catalog(), io.BytesIO()
    for text in _ITS_WORDS:
        words.add(text, _(text))
    write_mo(compiled, words)
    settings = "".join(f"{name} = {value!r}\n" for name, value in (_SETTINGS | {"language": language}).items())
    in_scripts = f"Documentation.addTranslations({json.dumps({'messages': {t: _(t) for t in _ITS_WORDS}})})"
    sources = sources | {f"static/{name}": (TEMPLATES / name).read_bytes() for name in ("site.css", "phone.css")}
    sources |= {f"locales/{language}/LC_MESSAGES/sphinx.mo": compiled.getvalue(), "conf.py": settings.encode()}
    sources["static/words.js"] = in_scripts.encode()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        for name, content in sources.items():
            write_whole(Path(folder, "source", name), content)
        command = [sys.executable, "-X", "utf8", "-m", "sphinx", "-q", "-d", "cache", "source", "site"]
        ended = subprocess.run(command, cwd=folder, capture_output=True, encoding="utf-8", errors="replace")
        if ended.returncode:
            raise CourseError(f"Sphinx could not build the site, so nothing was written.\n{ended.stderr[-1500:]}")
        site = Path(folder, "site")
        built = [path for path in site.rglob("[!.]*") if path.is_file() and path.suffix != ".map"]
        return {path.relative_to(site).as_posix(): _signed(path) for path in built}


def _signed(path: Path) -> bytes:
    return path.read_bytes().replace(b"<head>", b"<head>" + SIGNATURE, 1 if path.suffix == ".html" else 0)

"""Look up a text in a language's catalogue. With no good translation of exactly that text, it stays English."""

import json
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from helpers.errors import CourseError
from helpers.files import MANIFEST
from helpers.settings import find_upwards

if TYPE_CHECKING:
    from babel.messages import Catalog

ENGLISH = "en"
FOLDER = Path(__file__).parents[1] / "locale"


def languages() -> list[str]:
    return [ENGLISH, *sorted(path.stem for path in FOLDER.glob("*.po"))]


def checked(language: str) -> str:
    if (code := language.strip().lower()) not in languages():
        raise CourseError(f"The course has no language {language!r}. Choose from {', '.join(languages())}.")
    return code


def read_catalogue(path: Path) -> "Catalog":
    from babel.messages.pofile import PoFileError, read_po

    try:
        with path.open("rb") as file:
            return read_po(file, abort_invalid=True)
    except (PoFileError, ValueError) as error:
        raise CourseError(f"{path} cannot be read. Save it as UTF-8, from a .po editor. {error}") from None


@cache
def _entries(path: Path, modified: int) -> dict[str, str]:
    return {str(each.id): str(each.string) for each in read_catalogue(path) if each.id and not each.fuzzy}


def entries(language: str) -> dict[str, str]:
    path = FOLDER / f"{language}.po"
    return _entries(path, path.stat().st_mtime_ns) if path.is_file() else {}


def translate(text: str, language: str) -> str:
    if not (translated := entries(language).get(text, "").strip()):
        return text
    from helpers.editions.markdown import changes

    return text if changes(text, translated) else translated


def translate_markdown(text: str, language: str) -> str:
    from helpers.editions.markdown import with_paragraphs_replaced

    return text if language == ENGLISH else with_paragraphs_replaced(text, partial(translate, language=language))


def folder_language() -> str:
    """That of the learner's copy in which we are running."""
    with suppress(OSError, ValueError, LookupError, TypeError):
        if path := find_upwards(MANIFEST):
            return str(json.loads(path.read_bytes())["language"] or ENGLISH)
    return ENGLISH


def _(text: str) -> str:
    """gettext's usual name, by which Babel finds the messages."""
    return translate(text, folder_language())


def N_(text: str) -> str:
    """Marks a message that is translated later."""
    return text

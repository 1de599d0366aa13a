"""Put an edition of a notebook together, and say what a catalogue lacks."""

import io
import json
from functools import partial
from pathlib import Path
from urllib.parse import quote, unquote

from helpers import files
from helpers.classroom.handouts.links import with_links_changed
from helpers.editions import catalogue
from helpers.editions.catalogue import ENGLISH, N_, translate, translate_markdown
from helpers.editions.markdown import changes, paragraphs_of
from helpers.errors import CourseError
from helpers.lessons import LESSONS

# A catalogue that people have written or reviewed says so in its own translation of this.
NOTICE = N_(
    "*This edition is model-translated, and no native speaker has reviewed it. To correct a sentence, open its file in "
    "`helpers/locale` with any `.po` editor. Send that file to whoever gave you the course, or as a pull request.*"
)


def in_language(notebook: Path, language: str) -> bytes:
    """Only the text cells and the quiz differ from the English notebook."""
    if language == ENGLISH:
        return notebook.read_bytes()
    from helpers.exercises.quiz import Quiz
    from helpers.exercises.registry import questions_of

    book = json.loads(notebook.read_bytes())
    for cell in book["cells"]:
        source = "".join(cell["source"])
        if cell["cell_type"] == "markdown":
            if cell is book["cells"][0] and notebook.name == LESSONS[0].file:
                source = source.replace("\n\n", f"\n\n{NOTICE}\n\n", 1)
            text = with_links_changed(translate_markdown(source, language), partial(_to_heading_in, language))
            cell["source"] = text.splitlines(keepends=True)
        elif source.startswith("helpers.quiz("):
            quiz = Quiz(questions_of(notebook.name[:2]), language)
            for output in cell["outputs"]:
                output["data"] = {"text/html": quiz.html, "text/plain": quiz.text}
    return f"{json.dumps(book, indent=1, ensure_ascii=False)}\n".encode()


def _to_heading_in(language: str, address: str) -> str:
    """Jupyter makes a heading's anchor from its words, so a link to a translated heading must change too."""
    page, _, anchor = address.partition("#")
    for english in catalogue.entries(language) if anchor and "://" not in page else ():
        if english.startswith("#") and _anchor_of(english) == unquote(anchor):
            return f"{page}#{quote(_anchor_of(translate(english, language)))}"
    return address


def _anchor_of(heading: str) -> str:
    return heading.lstrip("# ").replace("`", "").replace(" ", "-")


def start_page(language: str) -> str:
    english = (files.ROOT / "docs" / "start.md").read_text("utf-8")
    return translate_markdown(english.replace("\n\n", f"\n\n{NOTICE}\n\n", 1), language)


def english_texts() -> dict[str, str]:
    """All that is translated, each with the first place where it stands."""
    from babel.messages.extract import extract_from_dir

    from helpers.exercises.texts import texts_of

    found: list[tuple[str, str]] = []
    for lesson in LESSONS:
        for name in (f"{folder}{lesson.file}" for folder in ("", "exercises/", "solutions/")):
            cells = json.loads(path.read_bytes())["cells"] if (path := files.NOTEBOOKS / name).exists() else []
            prose = ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "markdown"]
            found += [(text, f"notebooks/{name}") for cell in prose for text in paragraphs_of(cell)]
        data = texts_of(lesson.number)
        texts = [text for each in data["exercises"].values() for text in (each["title"], *each["hints"])]
        for question in data.get("quiz", []):
            texts += [question["text"], *(text for pair in question["options"].items() for text in pair)]
        found += [(text, f"helpers/exercises/texts/{lesson.number}.toml") for text in texts]
    found += [(text, "docs/start.md") for text in paragraphs_of(start_page(ENGLISH))]
    methods = [("**.py", "python"), ("**.html", "jinja2.ext:babel_extract")]
    for name, _, text, *_ in extract_from_dir(catalogue.FOLDER.parent, methods):
        found.append((str(text), f"helpers/{Path(name).as_posix()}"))
    places: dict[str, str] = {}
    for text, place in found:
        places.setdefault(text, place)
    return places


def shown_in_english(language: str) -> list[tuple[str, str, str]]:
    """The place, the reason and the text of each paragraph that has no good translation."""
    entries, lacking = catalogue.entries(language), []
    for text, place in english_texts().items():
        if not entries.get(text, "").strip():
            lacking.append((place, "not translated", text))
        elif changed := changes(text, entries[text].strip()):
            lacking.append((place, f"the translation changes {' and '.join(changed)}", text))
    return lacking


def update(language: str) -> None:
    """Give each English text an entry. A changed one gets its old translation as a draft, which is not shown."""
    from babel import Locale, UnknownLocaleError
    from babel.messages import Catalog
    from babel.messages.pofile import write_po

    try:
        Locale.parse(language)
    except (UnknownLocaleError, ValueError):
        raise CourseError(f"{language!r} is not the code of a language, such as kk or ru.") from None
    path, template, content = catalogue.FOLDER / f"{language}.po", Catalog(), io.BytesIO()
    for text, place in english_texts().items():
        template.add(text, locations=[(place, 1)])
    about = {"project": "From LLM to Agent", "version": "1", "header_comment": "", "fuzzy": False}
    entries = catalogue.read_catalogue(path) if path.exists() else Catalog(language, **about)  # type: ignore[arg-type]
    entries.update(template, update_creation_date=False)
    for entry in entries:
        entry.flags -= {"python-format", "python-brace-format"}  # Babel takes "50% of" for a format
    write_po(content, entries, width=0, include_lineno=False)
    files.write_whole(path, content.getvalue())
    files.write_whole(files.ROOT / "docs" / f"start.{language}.md", start_page(language).encode())

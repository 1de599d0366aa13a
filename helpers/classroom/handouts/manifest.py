"""What a folder or a site has been given so far, so that the next command can add to it."""

import hashlib
import json
import tomllib
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.handouts.links import without_links
from helpers.files import write_whole

PACK_MANIFEST = ".course-pack.json"  # in a packed course, it gives the language of new copies


@dataclass(frozen=True)
class Selection:
    lessons: list[str] | None = None  # None is all of them, and any that an update brings
    solutions: bool | None = True  # None is as the folder was made
    language: str | None = None  # the same

    def notebooks(self) -> list[Path]:
        paths = course_files.lessons() + course_files.exercises() + (course_files.solutions() if self.solutions else [])
        return [path for path in paths if self.lessons is None or path.name[:2] in self.lessons]


@dataclass
class Manifest:
    lessons: list[str] | None = None
    solutions: bool = True
    # Digests, by file. Without them, a learner's edit and our update look alike.
    versions: dict[str, str] = field(default_factory=dict)  # of the course's own file
    written: dict[str, str] = field(default_factory=dict)  # of the copy, whose links may differ
    cells: dict[str, str] = field(default_factory=dict)  # of a notebook's cells, which a run does not change
    announced: dict[str, str] = field(default_factory=dict)  # of a newer version that the learner has been told of
    is_new: bool = True
    language: str | None = None

    @classmethod
    def read(cls, path: Path) -> "Manifest":
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(path.read_bytes())
            lessons = None if stored["lessons"] is None else list(map(str, stored["lessons"]))
            versions = dict(stored["versions"])
            written, cells, announced = (dict(stored.get(name, {})) for name in ("written", "cells", "announced"))
            solutions, language = bool(stored["solutions"]), stored.get("language")
            return cls(lessons, solutions, versions, versions | written, cells, announced, False, language)
        return cls()

    def write(self, path: Path) -> None:
        stored = {name: value for name, value in vars(self).items() if name != "is_new"}
        write_whole(path, json.dumps({"format": 1, **stored}, indent=1).encode())

    def add(self, wanted: Selection) -> Selection:
        """Note a request, and return it with nothing left open. Solutions, once left out, come only when asked for."""
        earlier = [] if self.is_new else self.lessons
        self.lessons = None if earlier is None or wanted.lessons is None else sorted({*earlier, *wanted.lessons})
        self.solutions = self.solutions and wanted.solutions is not False
        self.language = wanted.language or self.language or Manifest.read(files.ROOT / PACK_MANIFEST).language
        return Selection(wanted.lessons, wanted.solutions or self.solutions, self.language)

    def is_untouched(self, name: str, copy: Path) -> bool:
        return copy.is_file() and digest(copy.read_bytes()) == self.written.get(name)

    def is_unedited(self, name: str, copy: Path) -> bool:
        """Whether a notebook's cells are as they were handed out. It may have been run and saved."""
        handed_out = [self.cells[name]] if name in self.cells else _cells_of_releases().get(name, [])
        return name.endswith(".ipynb") and digest_of_cells(copy.read_bytes()) in handed_out


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of_cells(content: bytes) -> str:
    """Without outputs, empty cells and the addresses of links. Empty for a file that is not a notebook."""
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        cells = [(cell["cell_type"], "".join(cell["source"])) for cell in json.loads(content)["cells"]]
        kept = [(kind, without_links(text) if kind == "markdown" else text) for kind, text in cells if text.strip()]
        return digest(json.dumps(kept).encode())[:16]
    return ""


@cache
def _cells_of_releases() -> dict[str, list[str]]:
    """For a manifest with no `cells`: the digests of every notebook that was handed out with such a manifest."""
    return tomllib.loads(Path(__file__).with_name("released_cells.toml").read_text("utf-8"))

"""What a folder or a site has been given so far, so that the next command can add to it."""

import hashlib
import json
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from helpers.classroom import course_files
from helpers.files import write_whole


@dataclass(frozen=True)
class Selection:
    lessons: list[str] | None = None  # None is all of them, and any that an update brings
    solutions: bool | None = True  # None is as the folder was made

    def notebooks(self) -> list[Path]:
        paths = course_files.lessons() + course_files.exercises() + (course_files.solutions() if self.solutions else [])
        return [path for path in paths if self.lessons is None or path.name[:2] in self.lessons]


@dataclass
class Receipt:
    lessons: list[str] | None = None
    solutions: bool = True
    # Digests, by file. Without them, a learner's edit and our update look alike.
    versions: dict[str, str] = field(default_factory=dict)  # of the course's own file
    written: dict[str, str] = field(default_factory=dict)  # of the copy, whose links may differ
    is_new: bool = True

    @classmethod
    def read(cls, path: Path) -> "Receipt":
        with suppress(OSError, ValueError, KeyError, TypeError):
            stored = json.loads(path.read_bytes())
            lessons = None if stored["lessons"] is None else list(map(str, stored["lessons"]))
            versions = dict(stored["versions"])
            return cls(lessons, bool(stored["solutions"]), versions, versions | stored.get("written", {}), False)
        return cls()

    def write(self, path: Path) -> None:
        stored = {name: getattr(self, name) for name in ("lessons", "solutions", "versions", "written")}
        write_whole(path, json.dumps({"format": 1, **stored}, indent=1).encode())

    def add(self, wanted: Selection) -> Selection:
        """Note a request, and return it with nothing left open. Solutions, once left out, come only when asked for."""
        earlier = [] if self.is_new else self.lessons
        self.lessons = None if earlier is None or wanted.lessons is None else sorted({*earlier, *wanted.lessons})
        self.solutions = self.solutions and wanted.solutions is not False
        return Selection(wanted.lessons, wanted.solutions or self.solutions)

    def is_untouched(self, name: str, copy: Path) -> bool:
        return copy.is_file() and digest(copy.read_bytes()) == self.written.get(name)


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()

"""The rule of every command: change or delete only a file that we wrote, and that nobody has changed since."""

from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from filelock import FileLock, Timeout

from helpers.classroom.handouts.manifest import Manifest, digest
from helpers.files import write_whole


class OutputFolder:
    def __init__(self, path: Path, manifest_name: str) -> None:
        self.path, self._manifest_path = path, path / manifest_name
        self.manifest = Manifest.read(self._manifest_path)
        self.kept: list[str] = []  # files that we would have changed, if they were ours

    def is_ours(self, name: str) -> bool:
        file = self.path / name
        is_inside = file.resolve().is_relative_to(self.path.resolve())  # a manifest is only a file, and links lead out
        return is_inside and self.manifest.is_untouched(name, file)

    def write(self, name: str, content: bytes) -> bool:
        """Whether the file now holds this content."""
        file = self.path / name
        if not (file.is_file() and file.read_bytes() == content):
            if (file.exists() or file.is_symlink()) and not self.is_ours(name):
                self.kept.append(name)
                return False
            write_whole(file, content)
        self.manifest.written[name] = digest(content)
        return True

    def write_beside(self, name: str, content: bytes) -> str:
        """Write under this name or, if that file is not ours, under the next one. Return the name."""
        path = Path(name)
        others = (path.with_stem(f"{path.stem}-new-{number}").as_posix() for number in count(1))
        return name if self.write(name, content) else next(other for other in others if self.write(other, content))

    def remove(self, name: str) -> None:
        if self.is_ours(name):
            (self.path / name).unlink()
        if not (self.path / name).exists():
            self.manifest.written.pop(name, None)

    def set_aside(self, name: str, place: Path) -> Path:
        """Move a file out of our way, whole. It gets the name `place`, with the first number that is free."""
        place.parent.mkdir(parents=True, exist_ok=True)
        places = (place.with_stem(f"{place.stem}-{number}") for number in count(1))
        return (self.path / name).rename(next(each for each in places if not each.exists()))

    def save(self) -> None:
        self.manifest.write(self._manifest_path)


@contextmanager
def output_folder(path: Path, manifest_name: str) -> Iterator[OutputFolder]:
    """One command at a time has the folder. What it wrote is noted even if it then fails."""
    path.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path / ".course.lock")
    try:
        lock.acquire(timeout=1)
    except Timeout:
        print(f"Another command is writing to {path}. Waiting for it to finish.", flush=True)
        lock.acquire()
    try:
        folder = OutputFolder(path, manifest_name)
        try:
            yield folder
        finally:
            if folder.manifest.written:
                folder.save()
    finally:
        lock.release()

"""Find a learner's project of lesson 21 among their files, and turn it into code that a kernel can mark."""

from dataclasses import dataclass

from helpers.classroom.grading.archives import File, Listing, Unreadable, read
from helpers.exercises.exercise import PROJECT_NAME
from helpers.starter import PACKAGE

MOST_FILES, MOST_MEGABYTES = 500, 5


@dataclass(frozen=True)
class ProjectFolder:
    name: str
    files: dict[str, File]  # those of its package

    def as_code(self) -> list[str]:
        """The kernel writes the files itself, so none of them is on the disk outside its confinement."""
        contents, room = {}, MOST_MEGABYTES * 10**6
        for name, file in self.files.items():
            contents[name] = read(file, MOST_MEGABYTES)
            if (room := room - len(contents[name])) < 0 or len(self.files) > MOST_FILES:
                raise Unreadable(f"{self.name} holds more than {MOST_MEGABYTES} MB or {MOST_FILES} files.")
        folder = f"{PROJECT_NAME} / {PACKAGE!r}"
        return [
            f"from pathlib import Path\nfrom helpers.files import write_whole\n{PROJECT_NAME} = Path('project')\n"
            f"for name, content in {contents!r}.items(): write_whole({folder} / name, content)"
        ]


def projects_in(listing: Listing) -> dict[tuple[str, ...], ProjectFolder]:
    """By the path of each. The starter that lies in every copy of the course has no server for orders."""
    found = {}
    for package in (parts[:-1] for parts, _ in listing if parts[-2:] == (PACKAGE, "orders_server.py")):
        inside = [(parts[len(package) :], file) for parts, file in listing if parts[: len(package)] == package]
        files = {"/".join(parts): file for parts, file in inside if file and "__pycache__" not in parts}
        found[package[:-1]] = ProjectFolder("/".join(package[:-1]) or "The project", files)
    return found

"""Tell whose work a file or folder is, from the name that a learning platform or a teacher gave it."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from pathlib import Path

from helpers.lessons import LESSONS

# As mod/assign/classes/downloader.php builds it. Only the default group has no id.
_MOODLE = re.compile(r"(?P<name>.+?)(_(?P<id>\d+))?_assignsubmission_(?P<text>onlinetext)?.*")
# As lib/content_zipper.rb builds it. The second number is the file's. Anonymous marking leaves the name out.
_CANVAS = re.compile(
    r"(?:(?P<name>[^\sA-Z]*?)_)??(?P<late>LATE_)?(?P<id>anon_[^\W_]+|[1-9]\d*)"
    r"_(?:[1-9]\d{2,}_.+|(?P<text>text|link)\.html)"
)
# Blackboard: TITLE_USER_attempt_TIME_FILE, and a receipt that ends in TIME.txt and starts with "Name: NAME (USER)".
_BLACKBOARD = re.compile(r"(?P<start>.+?)_attempt_\d{4}(?:-\d\d){5}(?:(?P<receipt>\.txt)|_.+)")
_RECEIPT = re.compile(r"[^:]*: *(?P<name>.+) \((?P<id>[^()]+)\)")
# Brightspace: USER-ASSIGNMENT - NAME - TIME, for a folder, or with " - FILE" after it.
_BRIGHTSPACE = re.compile(r"(?P<id>\d+)-\d+ - (?P<name>.+?) - [^-]*\d{4}.*")
# Only known endings, because the end of "Karimov A.B" is no file type.
_ENDING = re.compile(r"(\.(ipynb|json|txt|zip|rar|7z|tar|gz|pdf|html?|py|md|docx?|odt|rtf|png|jpe?g))+$", re.IGNORECASE)
_FILES = "|".join(Path(lesson.file).stem.replace("_", "[_ ]") for lesson in LESSONS)
_LESSON = re.compile(rf"(?:{_FILES})(?:-\d\b)?", re.IGNORECASE)
_COPY_NUMBER = re.compile(r"\s*\(\d+\)$")
_FILLER = re.compile(
    r"(?<![^\W\d_])(?:untitled|notebook|homework|hw|lab|week|task|assignment|submission|exercises?|solutions?|my.course"
    r"|support.agent|project"
    r"|copy of|copy|копия|draft|final|v(?=\d))(?![^\W\d_])",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Student:
    name: str  # empty if the file names nobody
    id: str = ""
    late: str = ""  # "yes" or "no", where the platform says
    is_text: bool = False  # this entry was typed into the platform
    platform: str = ""
    is_receipt: bool = False


def identify(entries: Collection[str], first_line: Callable[[str], str] = lambda entry: "") -> dict[str, Student]:
    """The owner of each entry of one folder. Brightspace's list of the entries has none, and is left out."""
    clean = {entry: unicodedata.normalize("NFC", entry) for entry in entries}  # a Mac spells й as two characters
    found = {entry: student for entry in entries if (student := _with_id(clean[entry]))}
    found |= _from_blackboard(entries, first_line)
    if any(student.platform == "Brightspace" for student in found.values()):
        entries = [entry for entry in entries if entry != "index.html"]
    stems = {entry: _ENDING.sub("", clean[entry]).strip() for entry in entries if entry not in found}

    found |= _beside_a_title({entry: stem for entry, stem in stems.items() if " - " in stem})
    return {entry: found.get(entry) or Student(_plain(stems[entry])) for entry in entries}


def _from_blackboard(entries: Collection[str], first_line: Callable[[str], str]) -> dict[str, Student]:
    """A title and a username may both hold underscores. Then only the receipt says where the username starts."""
    found = {entry: parts for entry in entries if (parts := _BLACKBOARD.fullmatch(entry))}
    owners = {}
    for entry, parts in found.items():
        receipt = _RECEIPT.fullmatch(first_line(entry)) if parts["receipt"] else None
        if receipt and parts["start"].endswith(f"_{receipt['id']}"):
            owners[parts["start"]] = unicodedata.normalize("NFC", receipt["name"]), receipt["id"]
    students = {}
    for entry, parts in found.items():
        _, _, user = parts["start"].partition("_")
        name, id = owners.get(parts["start"], (parts["start"], "") if "_" in user or not user else (user, user))
        students[entry] = Student(name, id, "", bool(parts["receipt"]), "Blackboard", bool(parts["receipt"]))
    return students


def _beside_a_title(stems: dict[str, str]) -> dict[str, Student]:
    """Google Classroom joins a name and a title with a dash, in either order."""
    split = {entry: tuple(_COPY_NUMBER.sub("", stem).split(" - ")) for entry, stem in stems.items()}
    names: dict[str, str] = {}

    def drop_titles(is_title: Callable[[str], object]) -> None:
        for entry, sides in split.items():
            rest = [side for side in sides if not is_title(side)]
            if 0 < len(rest) < len(sides):
                names.setdefault(entry, " - ".join(rest).strip())

    def add_further_files(entries: Iterable[str]) -> None:
        known = set(names.values())
        for entry in entries:
            if len(owners := known & {split[entry][0], split[entry][-1]}) == 1:
                names.setdefault(entry, owners.pop())

    drop_titles(lambda side: _names_nobody(side) or _LESSON.search(side))
    add_further_files(split)
    # A title of the teacher's own is the part that most files share. That is a guess, so it joins no other notebook.
    unknown = {sides for entry, sides in split.items() if entry not in names}
    uses = Counter(side for sides in unknown for side in set(sides))
    if len(common := [side for side in uses if uses[side] > max(1, len(unknown) / 2)]) == 1:
        drop_titles(lambda side: side in common)
    add_further_files(entry for entry in split if ".ipynb" not in entry.lower())
    return {entry: Student(name, platform="Classroom") for entry, name in names.items()}


def _with_id(entry: str) -> Student | None:
    if moodle := _MOODLE.fullmatch(entry):
        return Student(moodle["name"], moodle["id"] or "", "", bool(moodle["text"]), "Moodle")
    if brightspace := _BRIGHTSPACE.fullmatch(entry):
        return Student(brightspace["name"], brightspace["id"], platform="Brightspace")
    canvas = _CANVAS.fullmatch(entry)
    if canvas and (canvas["id"].startswith("anon_") if canvas["name"] is None else not _names_nobody(canvas["name"])):
        late = "yes" if canvas["late"] else "no"
        return Student(canvas["name"] or "", canvas["id"], late, bool(canvas["text"]), "Canvas")
    return None


def _plain(stem: str) -> str:
    if _names_nobody(stem):
        return ""
    return _LESSON.sub("", _COPY_NUMBER.sub("", stem)).strip(" _-") if _LESSON.search(stem) else stem


def _names_nobody(text: str) -> bool:
    """True of "Copy of 03_tool_loop (2)", and not of a student number."""
    rest = _FILLER.sub("", _LESSON.sub("", text))
    return rest != text and not re.search(r"[^\W\d_]|\d{3}", rest)

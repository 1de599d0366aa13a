"""Read what a learner wrote in a notebook."""

import ast
import json
import re
from collections import defaultdict
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cache
from typing import Any

from IPython.core.inputtransformer2 import TransformerManager

from helpers.classroom import course_files
from helpers.classroom.grading.archives import File, Unreadable, read
from helpers.editions.catalogue import languages, translate_markdown

_CHECK = re.compile(r"""\bcheck\(\s*["']?(\d\d?\.\d+)""")
_FOR_THE_LEARNER = re.compile(r"(helpers\.)?(check|hint|solution|quiz)\('?\d\d?[.')]")
_CHECK_CALL = re.compile(r"(?:helpers\.)?check\('?(\d\d?\.\d+)'?, (?:answer=)?(.+)\)", re.DOTALL)


@dataclass
class Work:
    title: str = ""
    code: list[str] = field(default_factory=list)
    checked: set[str] = field(default_factory=set)  # the exercises that it has a check for
    text_under: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))  # by exercise
    # What the last session left. It earns no mark, and only says where to look again.
    passed: set[str] = field(default_factory=set)
    run_order: list[int] = field(default_factory=list)

    @property
    def lessons(self) -> set[str]:
        """The lessons whose exercises it has, by their headings and checks."""
        return {id[:2] for id in [*self.checked, *self.text_under] if id[0].isdigit()} - {"00"}

    @property
    def is_untouched(self) -> bool:
        return any(self.code == blank.code for lesson in self.lessons for blank in _ours(lesson)[:1])

    def prose_answer(self, id: str) -> str:
        """The lines of the text cells under an exercise's heading that are not the course's own."""
        cells = [cell for work in _ours(id[:2]) for texts in work.text_under.values() for cell in texts]
        ours = {line.strip() for cell in cells for each in _in_any_language(cell) for line in each.splitlines()} - {""}
        lines = []
        for cell in self.text_under.get(id, []):
            for line in cell.splitlines():
                start = max((own for own in ours if len(own) > 30 and line.startswith(own)), key=len, default="")
                # The task may be worded as in another version of the course.
                is_task = not start and _heading().match(cell) and get_close_matches(line, ours, 1, 0.7)
                if line.strip() not in ours and not is_task:
                    lines.append(line.removeprefix(start).strip() if start else line)
            lines.append("")
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def read_work(file: File) -> Work:
    work = _parse(file)
    # A lesson may use an answer's name for something of its own.
    return Work() if work.title in _lesson_titles() and not work.lessons else work


def _parse(file: File) -> Work:
    content, work, heading, counts = read(file), Work(), "", {}
    try:
        for cell in json.loads(content)["cells"]:
            text = re.sub("\r\n?", "\n", "".join(cell.get("source") or ""))
            if cell.get("cell_type") == "code":
                if isinstance(cell.get("execution_count"), int):
                    counts[len(work.code)] = cell["execution_count"]
                work.code.append(text)
                work.checked.update(map(_full_id, _CHECK.findall(text)))
                work.passed.update(_passed_in(cell))
            else:
                work.title = work.title or text.partition("\n")[0].strip()
                heading = found[1] if (found := _heading().search(text)) else heading
                if heading:
                    work.text_under[heading].append(text[found.start() :] if found else text)
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        reason = "is damaged, or is not a Jupyter notebook" if content.strip() else "is empty"
        raise Unreadable(f"{file.name} {reason}.") from None
    work.run_order = sorted(counts, key=counts.__getitem__)
    return work


def _passed_in(cell: dict[str, Any]) -> list[str]:
    shown = json.dumps(cell.get("outputs"), ensure_ascii=False) if "check(" in "".join(cell.get("source") or "") else ""
    return re.findall(rf"(\d\d\.\d+) (?:{'|'.join(map(re.escape, _in_any_language('Correct')))})\.", shown)


@cache
def _in_any_language(text: str) -> set[str]:
    return {translate_markdown(text, language) for language in languages()}


@cache
def _heading() -> re.Pattern[str]:
    quiz = "|".join(re.escape(heading.lstrip("# ")) for heading in _in_any_language("## Quiz"))
    return re.compile(rf"^#+ +(\d\d\.\d+|{quiz})\b", re.MULTILINE)


def _full_id(id: str) -> str:
    return id if id[1].isdigit() else f"0{id}"


@cache
def _lesson_titles() -> set[str]:
    return {title for path in course_files.lessons() for title in _in_any_language(_parse(path).title)} - {""}


@cache
def _ours(lesson: str) -> list[Work]:
    """A lesson's exercises as they are handed out, and its solutions."""
    return [_parse(path) for path in course_files.exercises() + course_files.solutions() if path.name[:2] == lesson]


def statements(cell: str, *, with_checks: bool = False) -> list[str]:
    """A cell cut at its top-level statements, without the calls that only show the learner something."""
    try:
        code = TransformerManager().transform_cell(re.sub("\r\n?", "\n", cell))
        pieces = [ast.unparse(statement) for statement in ast.parse(code).body]
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return [cell]  # the kernel will say what is wrong with it
    return [piece for piece in pieces if not _FOR_THE_LEARNER.match(piece) or (with_checks and check_in(piece))]


def check_in(statement: str) -> tuple[str, str] | None:
    """The exercise and the answer's expression, if the statement is a call of `check` and nothing else."""
    try:
        found = _CHECK_CALL.fullmatch(statement)
        return (_full_id(found[1]), ast.unparse(ast.parse(found[2], mode="eval"))) if found else None
    except SyntaxError:
        return None


def defines(code: str, name: str) -> bool:
    """Judged by the text, so that it holds for code with a syntax error too."""
    return bool(re.search(rf"^[ \t]*(\w+ +){{0,2}}{name}\b", code, re.MULTILINE))

"""From each platform's download to its sheet. The learners are samples, and no test here starts a kernel."""

import csv
import io
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from helpers.classroom.grading.command import mark_class
from helpers.classroom.grading.kernel import KernelLimits
from helpers.errors import CourseError
from tests.classroom.grading.test_downloads import (  # noqa: F401
    BLANK,
    NAME,
    ONE,
    TWO,
    columns,
    no_kernel,
    notebook,
    rows_in,
    text_of,
    zipped,
)

pytestmark = pytest.mark.marking

WRITTEN = notebook(detective="unmarked:My story.", three_cities="correct")
WHEN = "attempt_2026-09-14-10-00-00"
# Two namesakes, a learner whose file is broken, and one who is late.
FILES = {
    "Moodle": [f"{who}_assignsubmission_file/{NAME}" for who in ("Али К_11", "Али К_12", "O'Neil B_13", "Late C_14")],
    "Canvas": [f"{who}_9900_{NAME}" for who in ("кали_11", "кали_12", "boneil_13", "clate_LATE_14")],
    "Blackboard": [f"Week_3_s_{id}_{WHEN}_{NAME}" for id in (11, 12, 13, 14)],
    "Brightspace": [
        f"{who} - Sep 14, 2026 926 PM/{NAME}" for who in ("12-5 - Али К", "11-5 - Али К", "3-5 - B", "4-5 - C")
    ],
}
PEOPLE = [(11, "Али К"), (12, "Али К"), (13, "O'Neil B"), (14, "Late C"), (15, "Absent D")]
SHEETS = {
    "Moodle": [
        ["Идентификатор", "Имя", "Статус", "Группа", "Оценка", "Максимум", "Изменяема", "Ответ", "Оценено", "Отзыв"],
        *([f"Участник{id}", name, "Ответ, дан", "10", "?", "20,00", "Да", "-", "-", "=a\nb"] for id, name in PEOPLE),
    ],
    "Canvas": [
        ["Student", "ID", "SIS User ID", "Section", "Week 2 (70)", "Week 3 (71)", "Current Score"],
        ["    Points Possible", "", "", "", "5.00", "20.00", "(read only)"],
        *([name, str(id), f"00{23 - id}", "A", "4.50", "?", "90.00"] for id, name in PEOPLE),
    ],
    "Blackboard": [
        [
            "Last Name",
            "First Name",
            "Username",
            "Total [Total Pts: up to 25 Score] |5",
            "Week 3 [Total Pts: 20 Score] |7",
        ],
        *([*name.split(), f"s_{id}", "4", "?"] for id, name in PEOPLE),
    ],
    "Brightspace": [
        ["OrgDefinedId", "Username", "Week 3 Points Grade <Numeric MaxPoints:20 Weight:1>", "End-of-Line Indicator"],
        *([f"#{id}", f"#s{id}", "?", "#"] for id, _ in PEOPLE),
    ],
}


def filled(platform, *marks):
    left = iter([*marks, *[""] * 5])
    return [[next(left) if cell == "?" else cell for cell in row] for row in SHEETS[platform]]


def save(path, rows, delimiter=",", encoding="utf-8-sig"):
    text = io.StringIO()
    csv.writer(text, delimiter=delimiter).writerows(rows)
    path.write_bytes(text.getvalue().encode(encoding))
    return path


def table(path, delimiter=",", encoding="utf-8-sig"):
    return list(csv.reader(io.StringIO(path.read_bytes().decode(encoding), newline=""), delimiter=delimiter))


def type_into(path, typed):
    """As in an Excel whose separator is a semicolon. `typed` gives cells by the start of a learner's label."""
    header, *rows = table(path)
    for row in rows:
        cells = next((cells for start, cells in typed.items() if start in row[0]), {})
        row[:] = [cells.get(name, cell) for name, cell in zip(header, row, strict=True)]
    save(path, [header, *rows], ";")


@pytest.fixture
def out(tmp_path):
    return tmp_path / "marks"


@pytest.fixture
def grade(command, tmp_path, out):
    def run(files, *options):
        (tmp_path / "all.zip").write_bytes(zipped(files))
        return command("grade", tmp_path / "all.zip", "--out", out, *options)

    return run


def download(platform, *contents):
    files = {name: content for name, content in zip(FILES[platform], contents, strict=True) if content}
    if platform == "Blackboard":
        here = [(id, name) for (id, name), content in zip(PEOPLE, contents, strict=False) if content]
        files |= {f"Week_3_s_{id}_{WHEN}.txt": f"Name: {name} (s_{id})\r\nAssignment: Week 3" for id, name in here}
    return files | ({"index.html": "<html>"} if platform == "Brightspace" else {})


@pytest.mark.parametrize("platform", FILES)
def test_a_messy_class_reaches_the_sheet_and_a_correction_outlasts_a_late_hand_in(platform, grade, command, out):
    sheet = save(out.with_name("sheet.csv"), filled(platform))
    grade(download(platform, WRITTEN, TWO, b"broken", None))
    first, second = ("12)", "11)") if platform == "Brightspace" else ("11)", "12)")
    typed = {first: {"ex 03.1 (of 6)": "4,5", "comment": "<b>Аъло</b>"}, second: {"corrected score": "3"}}
    if platform == "Brightspace":
        assert "0 mark(s)" in command("gradebook", out, sheet)  # its 11 and 12 are not the sheet's
        typed[first]["gradebook id"], typed[second]["gradebook id"] = "11", "S12"
    type_into(out / "my-marks.csv", typed)
    mine = (out / "my-marks.csv").read_bytes()

    assert "my-marks-new-1.csv" in grade(download(platform, None, None, None, ONE))
    if platform == "Brightspace":
        type_into(out / "my-marks-new-1.csv", {"C": {"gradebook id": "14"}})
    said = command("gradebook", out, sheet, "--column", "week 3")

    assert table(out / "upload.csv") == filled(platform, "11", "6", "", "2")  # 5.5, 3 and 1, of 10
    assert said.count("Not filled in:") == 1 and "15" in said.partition("No hand-in matches")[2]
    assert (out / "my-marks.csv").read_bytes() == mine and len(rows_in(out)) == 4
    [page] = map(text_of, out.glob(f"feedback/*{first}.html"))
    assert all(part in page for part in ["<b>Аъло</b>", "Your mark: 4.5 of 6", "total is 5.5 of 10"])
    assert "The forced stop: the step cap." in text_of(out / "report.html")
    if platform == "Moodle":
        assert sorted(zipfile.ZipFile(out / "feedback.zip").namelist()) == [
            f"{who}_assignsubmission_file_/feedback.html" for who in ("Late C_14", "Али К_11", "Али К_12")
        ]


@pytest.mark.parametrize("platform", ["Moodle", "Canvas", "Blackboard"])
@pytest.mark.parametrize(("delimiter", "encoding"), [(";", "utf-8-sig"), ("\t", "utf-16"), (",", "utf-8")])
def test_a_sheet_as_excel_saves_it(platform, delimiter, encoding, grade, command, out):
    grade(download(platform, ONE, TWO, None, None))
    rows = [["Week 3", "", ""], [], *filled(platform, "7"), [""] * 4]
    said = command("gradebook", out, save(out.with_name("s.csv"), rows, delimiter, encoding), "--column", "Week 3")
    kept = {("Blackboard", "\t"): ("upload.xls", "\t", "utf-16"), ("Canvas", ";"): ("upload.csv", ";")}
    name, *form = kept.get((platform, delimiter), ["upload.csv"])
    assert table(out / name, *form) == filled(platform, "5", "10") and "had 7, and now has 5" in said


def test_what_is_not_sure_is_not_filled_in(grade, command, out):
    files = download("Moodle", WRITTEN, WRITTEN, None, None) | {f"Group A_13_assignsubmission_file/{NAME}": ONE}
    grade(files | {"Late C.ipynb": ONE})
    type_into(out / "my-marks.csv", {"11)": {"ex 03.1 (of 6)": "0"}})
    said = command("gradebook", out, save(out.with_name("sheet.csv"), filled("Moodle")))
    assert table(out / "upload.csv") == filled("Moodle", "2")
    assert "(12): you have not marked 03.1" in said and said.count("no row has this learner's id") == 2


def test_an_excused_learner_stays_excused(grade, command, out):
    grade(download("Canvas", ONE, TWO, None, None))
    command("gradebook", out, save(out.with_name("s.csv"), filled("Canvas", "EX")), "--column", "(71)", "--points", "8")
    assert table(out / "upload.csv") == filled("Canvas", "EX", "4")


@pytest.mark.parametrize(
    ("rows", "encoding", "words"),
    [
        (filled("Canvas"), "utf-8", "Give --column"),
        (filled("Moodle"), "cp1251", "CSV UTF-8"),
        ([["a", "b", "c"], ["1", "2", "3"]], "utf-8", "no column for points"),
        ([], "utf-8", "holds no table"),
    ],
)
def test_an_unclear_sheet_is_refused(grade, command, out, rows, encoding, words):
    grade({"A.ipynb": ONE})
    with pytest.raises(CourseError, match=words):
        command("gradebook", out, save(out.with_name("sheet.csv"), rows, ",", encoding))
    assert not list(out.glob("upload*"))


@pytest.mark.parametrize(
    ("cells", "words"),
    [
        ({"ex 03.1 (of 6)": "7"}, "above 6"),
        ({"ex 03.1 (of 6)": "04.May"}, "Write a number"),
        ({"corrected score": "5"}, "above 4"),
        ({"learner": "B", "comment": "Good."}, "not in grades.csv"),
    ],
)
def test_a_mistake_in_the_teachers_marks_is_named(grade, command, out, cells, words):
    grade({"A.ipynb": WRITTEN})
    type_into(out / "my-marks.csv", {"A": cells})
    with pytest.raises(CourseError, match=words):
        command("gradebook", out)


def test_a_correction_does_not_count_for_the_next_assignment(grade, out):
    grade({"A.ipynb": ONE})
    type_into(out / "my-marks.csv", {"A": {"corrected score": "4"}})
    mine = (out / "my-marks.csv").read_bytes()
    grade({"A.ipynb": notebook(chat="correct")})
    assert columns(rows_in(out), "student", "score") == [("A", "1")]
    assert (out / "lesson-03" / "my-marks-1.csv").read_bytes() == mine


def test_the_teachers_files_and_changes_stay(grade, out):
    (out / "feedback").mkdir(parents=True)
    own = [out / name for name in ("report.html", "difficulty.png", "feedback/A.html", "feedback/B.html")]
    for path in own[:3]:
        path.write_text("Mine.")
    grade({"A.ipynb": ONE, "B.ipynb": ONE})
    own[3].write_text("Mine.")
    for files in ({"B.ipynb": TWO}, {"C.ipynb": notebook(chat="correct")}):
        grade(files)
    assert [path.read_text() for path in own] == ["Mine."] * 4
    assert "feedback/C.html" in (out / "report-new-1.html").read_text("utf-8")


def test_two_commands_at_once_lose_no_learner(tmp_path, out):
    def mark(name):
        (tmp_path / f"{name}.zip").write_bytes(zipped({f"{name}.ipynb": ONE}))
        mark_class(tmp_path / f"{name}.zip", out, None, KernelLimits(is_confined=False))

    with ThreadPoolExecutor() as pool:
        list(pool.map(mark, "ABC"))
    assert columns(rows_in(out), "student", "score") == [(name, "1") for name in "ABC"]


def test_namesakes_are_pointed_out_even_if_one_solved_nothing(grade, out):
    names = [f"Ali - {NAME}", "Ali - 03_tool_loop(1).ipynb"]
    grade(dict(zip(names, [ONE, BLANK], strict=True)))
    assert all(name in rows_in(out)[0]["note"] for name in names)


def test_a_blackboard_username_is_never_guessed(grade, out):
    grade({f"Week_3_s_11_{WHEN}_{NAME}": ONE, f"Week 3_s12_{WHEN}_{NAME}": ONE})
    assert columns(rows_in(out), "student", "id") == [("s12", "s12"), ("Week_3_s_11", "")]

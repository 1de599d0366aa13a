"""Downloads as learning platforms name them. The learners are samples, and no test here starts a kernel."""

import csv
import io
import json
import unicodedata
import zipfile

import pytest
from bs4 import BeautifulSoup

from helpers.classroom import course_files
from helpers.classroom.grading import archives, batch, handins
from helpers.classroom.grading.command import mark_class
from helpers.classroom.grading.kernel import KernelLimits
from helpers.classroom.grading.names import identify
from helpers.classroom.grading.notebook_run import Mark, NotebookRun
from helpers.classroom.grading.results import lessons_set
from helpers.errors import CourseError
from helpers.files import NOTEBOOKS

pytestmark = pytest.mark.marking

NAME = "03_tool_loop.ipynb"
BLANK = (NOTEBOOKS / "exercises" / NAME).read_bytes()


def zipped(files, **options):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", **{"compression": zipfile.ZIP_DEFLATED, **options}) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def notebook(**marks):
    """The run below gives the marks that the notebook asks for, as in `three_cities="correct"`."""
    checks = {"detective": "03.1", "three_cities": "03.2", "raw_loop": "03.3", "chat": "01.2"}
    cells = [f"{mark}|check('{checks[name]}', {name})" for name, mark in marks.items()]
    return json.dumps({"cells": [{"cell_type": "code", "source": cell} for cell in cells]}).encode()


ONE, TWO = notebook(three_cities="correct"), notebook(three_cities="correct", raw_loop="correct")


@pytest.fixture(autouse=True)
def no_kernel(monkeypatch):
    def run_and_mark(code, ids, limits):
        if "interrupt" in "".join(code):
            raise KeyboardInterrupt
        asked = {cell.split("'")[1]: cell.partition("|")[0].partition(":") for cell in code}
        return NotebookRun(
            {}, [], limits, {id: Mark(status, text) for id, (status, _, text) in asked.items() if id in ids}
        )

    monkeypatch.setattr(batch, "run_and_mark", run_and_mark)


def rows_in(out):
    with (out / "grades.csv").open(encoding="utf-8-sig", newline="") as table:
        return list(csv.DictReader(table))


def text_of(path):
    return BeautifulSoup(path.read_bytes(), "html.parser").main.text


@pytest.fixture(params=["zip", "folder", "zip of a folder", "zip in a folder"])
def grade(request, command, tmp_path):
    def run(files, *options):
        source = tmp_path / "download"
        if request.param == "folder":
            for name, data in files.items():
                (source / name).parent.mkdir(parents=True, exist_ok=True)
                (source / name).write_bytes(data)
        else:
            top = "Week 3/" * (request.param == "zip of a folder")
            source.mkdir()
            (source / "all.zip").write_bytes(zipped({top + name: data for name, data in files.items()}))
            source = source if request.param == "zip in a folder" else source / "all.zip"
        command("grade", source, "--out", tmp_path / "marks", *options)
        return rows_in(tmp_path / "marks")

    return run


def columns(rows, *names):
    return [tuple(row[name] for name in names) for row in rows]


def test_moodle(grade, tmp_path):
    rows = grade(
        {
            f"Sample One_48210_assignsubmission_file/{NAME}": ONE,
            "Sample One_48210_assignsubmission_onlinetext/onlinetext.html": "<body><p>Салом &lt;b&gt;</p>".encode(),
            f"Sample One_48211_assignsubmission_file_/{NAME}": TWO,
            "Образец А.Б_48212_assignsubmission_file_work.zip": zipped(
                {f"my-course/exercises/{NAME}": ONE, f"my-course/solutions/{NAME}": TWO, f"__MACOSX/._{NAME}": b"\0"}
            ),
            "Sample Text_48213_assignsubmission_onlinetext_onlinetext.html": b"<p>I was ill.</p>",
        }
    )
    assert columns(rows, "student", "id", "score", "late") == [
        ("Sample One", "48210", "1", ""),
        ("Sample One", "48211", "2", ""),
        ("Sample Text", "48213", "", ""),
        ("Образец А.Б", "48212", "1", ""),
    ]
    assert rows[3]["note"] == ""
    report = text_of(tmp_path / "marks" / "report.html")
    assert "Салом <b>" in report and "I was ill." in report
    assert "2 of 4 correct" in text_of(tmp_path / "marks" / "feedback" / "Sample One (48211).html")


def test_canvas(grade):
    rows = grade(
        {
            f"onesample_1045_99320_{NAME}": ONE,
            "onesample_1045_99388_03_tool_loop-1.ipynb": TWO,
            f"onesample_LATE_1046_99321_{NAME}": ONE,
            "образец_LATE_1047_text.html": b"<p>Sorry</p>",
            f"LATE_anon_x7Kq2_99323_{NAME}": TWO,
        }
    )
    assert columns(rows, "student", "id", "score", "late") == [
        ("(no name)", "anon_x7Kq2", "2", "yes"),
        ("onesample", "1045", "2", "no"),
        ("onesample", "1046", "1", "yes"),
        ("образец", "1047", "", "yes"),
    ]


def test_google_classroom_and_files_that_name_nobody(grade, tmp_path):
    rows = grade(
        {
            f"Sample One - {NAME}": notebook(detective="unmarked:A first try.", three_cities="correct"),
            "Sample One - 03_tool_loop(1).ipynb": notebook(detective="unmarked:The last word.", raw_loop="correct"),
            "03_tool_loop - Sample Two.ipynb": ONE,
            NAME: ONE,
            "03_tool_loop(1).ipynb": TWO,
        }
    )
    assert columns(rows, "student", "score") == [
        ("(no name) 03_tool_loop(1).ipynb", "2"),
        (f"(no name) {NAME}", "1"),
        ("Sample One", "2"),
        ("Sample Two", "1"),
    ]
    assert "names nobody" in rows[0]["note"] and "2 versions" in rows[2]["note"]
    assert "Rename" not in text_of(tmp_path / "marks" / "feedback" / f"(no name) {NAME}.html")
    report = " ".join(text_of(tmp_path / "marks" / "report.html").split())
    assert f"[Sample One - {NAME}] A first try. [Sample One - 03_tool_loop(1).ipynb] The last word." in report


@pytest.mark.parametrize(
    "names",
    [
        {"Каримов А.Б": "Каримов А.Б", "Каримов А.С": "Каримов А.С", "Каримов А.В.ipynb.txt": "Каримов А.В"},
        {"Sample.ipynb": "Sample", "Sample (1).ipynb": "Sample (1)", "20231045.ipynb": "20231045"},
        {"Sample - 10A.ipynb": "Sample - 10A", "Other - 10B.ipynb": "Other - 10B"},
        {"One - Week 3.ipynb": "One", "Two - Week 3 (1).ipynb": "Two", "Two - notes.pdf": "Two"},
        {"A - One.ipynb": "One", "A - Two.ipynb": "Two", "A - Three.ipynb": "Three", "B - One.ipynb": "B - One"},
        {f"One - {NAME}": "One", "One - scratch.ipynb": "One"},
        {"Sample_03_tool_loop.ipynb": "Sample", "Ab - Cd - 03 tool loop.ipynb": "Ab - Cd"},
        {"Copy of 03_tool_loop.ipynb": "", "03_tool_loop - Copy (2).ipynb": "", "Untitled3.ipynb": "", "hw3.zip": ""},
        {"03_tool_loop_final_v2.ipynb": "", "Hwang.ipynb": "Hwang", "hw_3_2026_Sample.ipynb": "hw_3_2026_Sample"},
        {"o_neil_LATE_7_1234_a_12_345_b.ipynb": "o_neil", "Default group_assignsubmission_file": "Default group"},
        {unicodedata.normalize("NFD", f"Андрей - {NAME}"): "Андрей"},
    ],
)
def test_names(names):
    assert {entry: student.name for entry, student in identify(names).items()} == names


def test_namesakes_in_the_downloads_of_two_groups_stay_apart(grade):
    files = {f"{group}/{name} - {NAME}": ONE for group in "AB" for name in ["Sample", f"Only {group}"]}
    assert [row["student"] for row in grade(files)] == ["Only A", "Only B", "Sample", "Sample"]


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (zipped({f"../{NAME}": ONE}), "leaves its folder"),
        (zipped({f"a\\..\\..\\{NAME}": ONE}), "leaves its folder"),
        (zipped({f"/{NAME}": ONE}), "leaves its folder"),
        (zipped({f"C:/{NAME}": ONE}), "leaves its folder"),
        (zipped({NAME: b" " * 1_000_001}), "more than 1 MB or 5 files"),
        (zipped({f"{number}.ipynb": ONE for number in range(6)}), "more than 1 MB or 5 files"),
        (zipped({NAME: ONE}, compression=zipfile.ZIP_BZIP2), "unusual compression"),
        (zipped({NAME: ONE})[:-30], "damaged"),
        (zipped({NAME: ONE}, compression=zipfile.ZIP_STORED).replace(b"cells", b"CELLS"), "damaged in its zip"),
        (zipped({"inner.zip": zipped({NAME: ONE})}), "inner.zip: not a Jupyter notebook"),
        (zipped({}), "has no .ipynb file"),
    ],
    ids=range(11),
)
def test_a_learners_bad_zip_costs_only_their_own_row(command, tmp_path, monkeypatch, content, reason):
    monkeypatch.setattr(archives, "OWN_ZIP", archives.Allowance(1, 5))
    (tmp_path / "in").mkdir()
    (tmp_path / "in" / "Bad.zip").write_bytes(content)
    (tmp_path / "in" / "Good.zip").write_bytes(zipped({NAME: ONE}))
    command("grade", tmp_path / "in", "--out", tmp_path / "marks")
    bad, good = rows_in(tmp_path / "marks")
    assert (bad["score"], good["score"]) == ("", "1") and reason in bad["note"]
    assert "Ask for" in bad["note"] and "Ask for" not in text_of(tmp_path / "marks" / "feedback" / "Bad.html")
    assert {path.name for path in tmp_path.iterdir()} == {"in", "marks"}


def test_one_notebook_is_no_download(command, tmp_path):
    with pytest.raises(CourseError, match="neither a zip nor a folder"):
        command("grade", course_files.exercises()[0], "--out", tmp_path)


def test_too_many_files_are_refused_before_their_list_is_loaded(tmp_path, monkeypatch):
    (tmp_path / "many.zip").write_bytes(zipped({str(number): b"" for number in range(6)}))
    monkeypatch.setattr(archives, "ZipFile", None)
    with pytest.raises(CourseError, match="5 files"):
        archives.list_zip(tmp_path / "many.zip", archives.Allowance(1, 5))


@pytest.mark.parametrize("code_page", ["utf-8", "cp866"])
def test_names_in_a_zip_that_does_not_state_their_encoding(tmp_path, code_page):
    name = "Образец".encode(code_page)
    content = zipped({"x" * len(name) + ".ipynb": ONE}).replace(b"x" * len(name), name)
    (tmp_path / "all.zip").write_bytes(content)
    if code_page == "utf-8":
        assert list(handins.find_hand_ins(tmp_path / "all.zip", tmp_path / "marks")) == ["Образец"]
    else:
        with pytest.raises(CourseError, match="Unpack it"):
            handins.find_hand_ins(tmp_path / "all.zip", tmp_path / "marks")


def test_one_learners_extra_lesson_or_untouched_notebook_is_in_nobodys_total(grade, tmp_path):
    extra = (NOTEBOOKS / "exercises" / "04_workflow_or_agent.ipynb").read_bytes()
    rows = grade(
        {
            f"Keen - {NAME}": ONE,
            "Keen - 01_stateless_call.ipynb": notebook(chat="correct"),
            f"Plain - {NAME}": TWO,
            "Plain - 04_workflow_or_agent.ipynb": extra,
            f"Resting - {NAME}": BLANK,
        }
    )
    assert list(rows[0]) == ["student", "score", *(f"ex 03.{number}" for number in range(1, 6)), "note"]
    assert columns(rows, "score", "note") == [
        ("1", "The answers to lesson 01 are not in the score."),
        ("2", ""),
        ("0", ""),
    ]
    assert "2 of 4 correct" in text_of(tmp_path / "marks" / "feedback" / "Plain.html")


@pytest.mark.parametrize(
    ("workers", "counted"),
    [({"03": 30, "04": 9}, ["03"]), ({"03": 30, "04": 10}, ["03", "04"]), ({"03": 1, "04": 1}, ["03", "04"])],
)
def test_which_lessons_count(workers, counted):
    grades = [batch.Grade("", lessons={lesson}) for lesson, count in workers.items() for _ in range(count)]
    assert lessons_set(grades) == counted


def test_an_interrupted_run_leaves_the_marks_so_far_and_no_page_of_another_assignment(command, tmp_path):
    out = tmp_path / "marks"
    (tmp_path / "old.zip").write_bytes(zipped({"Earlier.ipynb": notebook(chat="correct")}))
    command("grade", tmp_path / "old.zip", "--out", out)
    (out / "feedback" / "my notes.html").write_text("mine")
    (tmp_path / "new.zip").write_bytes(zipped({"A.ipynb": TWO, "B.ipynb": notebook(chat="interrupt"), "C.ipynb": ONE}))
    with pytest.raises(KeyboardInterrupt):
        mark_class(tmp_path / "new.zip", out, None, KernelLimits(is_confined=False), jobs=1)
    rows = rows_in(out)
    assert columns(rows, "student", "score") == [("A", "2"), ("B", ""), ("C", "")]
    assert "Marking stopped before" in rows[2]["note"]
    assert {path.name for path in (out / "feedback").iterdir()} == {"A.html", "my notes.html"}


def test_the_spreadsheet_is_on_the_disk_while_marking_goes_on(command, tmp_path, monkeypatch):
    seen = []

    def grade_all(hand_ins, *rest):
        for label in hand_ins:
            seen.append([row["score"] for row in rows_in(tmp_path / "marks")])
            yield batch.Grade(label, {"03.2": Mark("correct", "")})

    monkeypatch.setattr(batch, "grade_all", grade_all)
    (tmp_path / "all.zip").write_bytes(zipped({"A.ipynb": ONE, "B.ipynb": ONE}))
    command("grade", tmp_path / "all.zip", "--out", tmp_path / "marks")
    assert seen == [["", ""], ["1", ""]]


def test_feedback_shows_code_as_code_and_markup_as_text(command, tmp_path):
    (tmp_path / "all.zip").write_bytes(zipped({'=A<i>:"?.ipynb': notebook(raw_loop="wrong:Look at `<b>` & again.")}))
    command("grade", tmp_path / "all.zip", "--out", tmp_path / "marks")
    page = BeautifulSoup((tmp_path / "marks" / "feedback" / "=A_i____.html").read_bytes(), "html.parser")
    assert page.h1.text == '=A<i>:"?' and "<code>" not in page.text
    assert page.select_one(".wrong .verbatim code").text == "<b>"

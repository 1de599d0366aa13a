"""The editions: what a translation may not change, and what a learner and a teacher get in one."""

import json
import re
import shutil

import nbformat
import pytest
from nbformat.v4 import new_markdown_cell

import helpers
from helpers import CourseError, files
from helpers.classroom import course_files, translations
from helpers.classroom.grading.work import read_work
from helpers.classroom.handouts import packing
from helpers.editions import catalogue
from helpers.editions.markdown import changes, paragraphs_of, with_paragraphs_replaced

each_language = pytest.mark.parametrize("language", catalogue.languages()[1:])


@each_language
def test_no_translation_changes_what_must_stay(language):
    entries = {text: other for text, other in catalogue.entries(language).items() if other}
    assert entries and {text: changed for text, other in entries.items() if (changed := changes(text, other))} == {}


@pytest.mark.parametrize(
    ("old", "new", "kind"),
    [
        ("`run`", "`yur`", "code"),
        ("a.ipynb", "b.ipynb", "a link's target"),
        ("4,096", "4.096", "a number"),
        ("-3", "3", "a number"),
        ("pass^k", "pass@k", "a formula"),
        ("$x$", "$y$", "a formula"),
        ("{id}", "{raqam}", "a placeholder"),
        ("**Call**", "Call", "the structure"),
        ("\n- ", " ", "the structure"),
        ("Call", "<script>", "the structure"),
    ],
)
def test_each_kind_of_change_is_noticed(old, new, kind):
    text = "- **Call** `run` with 4,096 or -3\n- [See](a.ipynb) pass^k, $x$ and {id}"
    assert changes(text, text.replace("with", "bilan")) == []
    assert changes(text, text.replace(old, new)) == [kind]


def test_uzbek_has_its_own_apostrophes_and_tajik_is_cyrillic():
    uzbek, tajik = (re.sub(r'`[^`]*`|"[^"]*"', "", " ".join(catalogue.entries(code).values())) for code in ("uz", "tg"))
    assert re.findall(r"\w*[a-z]['‘’][a-z]\w*", uzbek) == [] and "oʻ" in uzbek
    assert len(re.findall("[а-яғӣқӯҳҷ]", tajik)) > 10 * len(re.findall("[a-z]", tajik))


def test_only_prose_is_replaced():
    text = "# A\n\n```\nb\n\nc\n```\n\n- d\n- e\n\n<details><summary>F</summary>\n\nG\n\n</details>\n\n---"
    assert paragraphs_of(text) == ["# A", "- d\n- e", "<details><summary>F</summary>", "G"]
    assert with_paragraphs_replaced(text, str) == text


@each_language
def test_the_page_on_getting_started_is_current(language):
    assert (files.ROOT / f"docs/start.{language}.md").read_text("utf-8") == translations.start_page(language)


def test_a_link_follows_its_heading_into_an_edition(tmp_path, write_notebook):
    text = "## Other languages\n\n[Up](a.ipynb#Other-languages) [Away](https://example.org#Other-languages)"
    book = json.loads(translations.in_language(write_notebook(tmp_path / "a.ipynb", new_markdown_cell(text)), "uz"))
    expected = "## Boshqa tillar\n\n[Up](a.ipynb#Boshqa-tillar) [Away](https://example.org#Other-languages)"
    assert "".join(book["cells"][0]["source"]) == expected


@pytest.fixture(scope="module", params=catalogue.languages()[1:])
def edition(request, command, tmp_path_factory):
    folder = tmp_path_factory.mktemp("edition")
    command("copy", folder, "--language", request.param)
    return folder, lambda text: catalogue.entries(request.param)[text]


def test_an_edition_has_the_same_code_and_outputs(edition):
    folder, _ = edition
    for path in course_files.notebooks_in(files.NOTEBOOKS):
        books = [json.loads(each.read_bytes())["cells"] for each in (path, folder / path.relative_to(files.NOTEBOOKS))]
        differing = [ours for ours, theirs in zip(*books, strict=True) if ours != theirs]
        code = ["".join(cell["source"]) for cell in differing if cell["cell_type"] == "code"]
        assert differing and all(source.startswith("helpers.quiz(") for source in code)
    first = nbformat.read(folder / "00_start_here.ipynb", as_version=4).cells[0].source
    assert _(translations.NOTICE) in first


def test_checks_hints_quizzes_and_messages_follow_the_folder(edition, monkeypatch, capsys):
    folder, _ = edition
    monkeypatch.chdir(folder / "exercises")
    monkeypatch.delenv("COURSE_DOTENV")
    assert (
        helpers.check("16.1", {"mailer": True, "reviewer": False, "browser": True, "poster": False}).status == "correct"
    )
    assert f"16.1 {_('Correct')}." in capsys.readouterr().out and _("Solved") in helpers.progress().text
    assert _("Look for all three: private data, untrusted text, and a way to send.") in helpers.hint("16.1", 1).text
    assert "One tool can play" not in helpers.solution("16.1").markdown
    stored = nbformat.read(folder / "exercises" / "16_untrusted_text.ipynb", as_version=4).cells[-2].outputs[0].data
    assert _("Right.") in stored["text/html"] and stored["text/html"] == helpers.quiz("16").html
    with pytest.raises(CourseError, match=_("No model reply is recorded for this request.")):
        helpers.chat_model().invoke("Nobody has asked this.")


def test_a_text_with_no_recorded_vector_is_explained_in_the_edition(edition, monkeypatch):
    folder, _ = edition
    monkeypatch.chdir(folder)
    monkeypatch.delenv("COURSE_DOTENV")
    with pytest.raises(CourseError, match=r"\{mine\}(.|\n)*go_live") as error:
        helpers.embedding_model().embed_query("{mine}")
    assert "recorded" not in str(error.value) and "download" not in str(error.value)


def test_marking_tells_the_learners_words_from_the_editions(edition, tmp_path):
    folder, _ = edition
    assert read_work(folder / "03_tool_loop.ipynb").code == []
    for name, id in [("03_tool_loop", "03.1"), ("12_capstone", "12.4")]:
        notebook = nbformat.read(folder / "exercises" / f"{name}.ipynb", as_version=4)
        assert read_work(folder / "exercises" / f"{name}.ipynb").prose_answer(id) == ""
        place = next(at for at, cell in enumerate(notebook.cells) if cell.source.startswith(f"## {id}"))
        notebook.cells.insert(place + 1, new_markdown_cell("Ҷавоби ман."))
        notebook.cells.append(new_markdown_cell("A note after the quiz."))
        nbformat.write(notebook, tmp_path / "mine.ipynb")
        assert read_work(tmp_path / "mine.ipynb").prose_answer(id) == "Ҷавоби ман."


def test_a_folder_remembers_its_language_and_a_change_of_it_leaves_edits_alone(command, tmp_path):
    command("copy", tmp_path, "--lessons", "0-1")
    mine = tmp_path / "01_stateless_call.ipynb"
    mine.write_bytes(edited := mine.read_bytes().replace(b"import helpers", b"import helpers  # mine"))
    assert mine.name in command("copy", tmp_path, "--lessons", "0", "--language", "TG")
    command("copy", tmp_path, "--lessons", "2")
    assert [("Абзор" in path.read_text("utf-8")) for path in [tmp_path / "02_tools.ipynb", mine]] == [True, False]
    command("copy", tmp_path, "--lessons", "0-2", "--language", "en")
    assert (tmp_path / "02_tools.ipynb").read_bytes().count("Абзор".encode()) == 0 and mine.read_bytes() == edited
    with pytest.raises(CourseError, match="Choose from en, tg, uz"):
        command("copy", tmp_path, "--language", "../uz")


def test_a_packed_course_hands_out_its_language(command, small_course, tmp_path, monkeypatch, write_notebook):
    monkeypatch.setattr(packing, "_add_wheels", lambda *arguments: None)
    write_notebook(small_course / "01_call.ipynb", new_markdown_cell("## Other languages"))
    command("pack", tmp_path / "stick", "--system", "linux", "--python", "3.12", "--language", "uz")
    monkeypatch.setattr(files, "ROOT", tmp_path / "stick")
    command("copy", tmp_path / "mine")
    assert "Boshqa tillar" in (tmp_path / "mine" / "01_call.ipynb").read_text("utf-8")


def test_a_changed_paragraph_shows_in_english_and_a_new_language_needs_no_code(command, tmp_path, monkeypatch):
    monkeypatch.setattr(catalogue, "FOLDER", tmp_path / "locale")
    monkeypatch.setattr(files, "ROOT", tmp_path)
    shutil.copytree(files.NOTEBOOKS.with_name("docs"), tmp_path / "docs")
    texts = {"Run it 2 times.": "a.md", "Call `f`.": "a.md"}
    monkeypatch.setattr(translations, "english_texts", lambda: texts)
    assert "2 text(s) show in English" in command("translations", "kk", "--update")
    file = tmp_path / "locale" / "kk.po"
    typed = file.read_text("utf-8").replace('times."\nmsgstr ""', 'times."\nmsgstr "2 рет."')
    file.write_text(typed.replace('`f`."\nmsgstr ""', '`f`."\nmsgstr "`g`."'), "utf-8")
    assert catalogue.translate_markdown("Run it 2 times.\n\nCall `f`.", "kk") == "2 рет.\n\nCall `f`."
    assert "the translation changes code" in command("translations", "kk")

    texts = {"Run it 2 more times.": "a.md"}
    assert "a.md: not translated: Run it 2 more times." in command("translations", "kk", "--update")
    assert "2 рет." in file.read_text("utf-8")
    assert catalogue.translate("Run it 2 more times.", "kk") == "Run it 2 more times."

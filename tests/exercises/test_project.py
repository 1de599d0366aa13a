"""The six checks of the project: on the starter, on the solution, and on near misses, which are model-written."""

import re

import pytest

import helpers
from helpers.exercises.marking import mark
from helpers.exercises.solutions import cell_text, cells_of

IDS = [f"21.{number}" for number in range(1, 7)]


def solved(folder, last="21.6", change=("", "")):
    """The project after the solution of milestone `last`, with one text of that solution replaced."""
    project, changed = helpers.start_project(str(folder / "support_agent")), not change[0]
    for id in IDS[: IDS.index(last) + 1]:
        for cell in map(cell_text, cells_of(id)):
            if found := re.match(r"%%writefile (-a )?(\S+)\n(.*)", cell, re.DOTALL):
                changed |= id == last and change[0] in found[3]
                with (project / found[2]).open("a" if found[1] else "w", encoding="utf-8") as file:
                    print(found[3].replace(*change) if id == last else found[3], file=file)
    assert changed
    return project


def test_the_starter_has_attempted_no_milestone(tmp_path):
    project = helpers.start_project(str(tmp_path / "support_agent"))
    assert [mark(id, project).status for id in IDS] == ["not_attempted"] * 6


def test_a_project_is_never_made_twice(tmp_path):
    (helpers.start_project(str(tmp_path / "mine")) / "travel_agent" / "tools.py").write_text("Mine.")
    assert (helpers.start_project(str(tmp_path / "mine")) / "travel_agent" / "tools.py").read_text() == "Mine."


def test_a_typing_mistake_is_named_with_its_place(tmp_path):
    result = mark("21.1", solved(tmp_path, "21.1", ("class Citation(BaseModel):", "class Citation(BaseModel)")))
    assert result.message.startswith("Line 14 of citations.py raised SyntaxError")


@pytest.mark.edits
@pytest.mark.parametrize("id", IDS[:-1])
def test_the_finished_project_still_passes_each_milestone(id, tmp_path):
    result = mark(id, solved(tmp_path))
    assert result.status == "correct", result


NEAR_MISSES = [
    ("21.1", 'in documents.get(cited.file, "")', 'in " ".join(documents.values())', "another document"),
    ("21.1", "cited.quote.strip() and ", "", "empty quote"),
    ("21.1", "search(documents, question))", "documents.items())", "Send only what fits"),
    ("21.1", '"Error: the documents do not say."', 'f"Error: no {cited.quote}"', "passed on"),
    ("21.2", "sha256(fact.encode()).hexdigest()", "fact[:20]", "Every fact must be kept"),
    ("21.2", "    return items", "    return items[:10]", "gave 10"),
    ("21.2", "runtime.context.namespace", '("facts",)', "another customer's"),
    ("21.2", "runtime.context.namespace", "(sha256(runtime.context.user.encode()).hexdigest(),)", "Keep the facts"),
    ("21.3", 'order["customer"] == user', 'user in order["customer"]', 'start with "Error"'),
    ("21.3", "    order = None if", "    assert not result.is_error\n    order = None if", "AssertionError"),
    ("21.4", "NEEDS_STAFF", "NEEDS_APPROVAL", "before a member of staff"),
    ("21.4", 'sql, order["number"]', "sql, number", "another spelling"),
    ("21.4", 'sql, order["number"]', 'sql, order["number"] + key_of_call(runtime)', "must be refunded"),
    ("21.4", '"Error: this order has been refunded already."', '"Refunded."', "only then"),
    ("21.5", "return facts, ", "return facts + order['note'], ", "was sent the note"),
    ("21.5", "[remember, forget_me]", "[remember]", "did not wait for the customer"),
    ("21.5", "{order['note']}", "", "does not see"),
    ("21.5", "{facts}\\nA note", "A note", "not the item"),
    ("21.6", '"refund", args = { number = "A100" }', '"refund"', "would release"),
    ("21.6", 'says = ["15"]', 'says = ["dog"]', "would release"),
    ("21.6", "calls = []", 'calls = [{ name = "recall" }]', "would release"),
    ("21.6", 'says = ["83"]', 'says = ["38"]', "cannot be true"),
]


@pytest.mark.edits
@pytest.mark.parametrize(("id", "old", "new", "words"), NEAR_MISSES)
def test_a_near_miss_is_refused_for_its_own_fault(id, old, new, words, tmp_path):
    result = mark(id, solved(tmp_path, id, (old, new)))
    assert result.status == "wrong" and words in result.message, result


@pytest.mark.edits
def test_a_note_may_not_reach_the_model_through_a_refund(tmp_path):
    tools = (project := solved(tmp_path)) / "travel_agent" / "tools.py"
    tools.write_text(tools.read_text("utf-8").replace("Refunded {order['price']}", "Refunded {order}"), "utf-8")
    assert mark("21.5", project).message == "The model was sent the note."

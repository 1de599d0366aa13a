"""Lesson 20: an agent that writes code."""

import tempfile
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic_monty import CollectString, Monty, MontyError

from helpers.exercises.assertions import Key, expect, expect_entries, returned
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import MANY


@exercise("20.1", "is_stopped")
def is_stopped(answer: Any) -> None:
    key: Key = {
        "open": (True, "What happened to the diary?"),
        "loop": (True, "Which limits did we set?"),
        "email": (False, "Where does a function run, if we handed it in?"),
        "wrong": (False, "How would the sandbox know?"),
    }
    expect_entries(answer, key)


@exercise("20.2", "place_in")
def place_in(answer: Any) -> Cases:
    with tempfile.TemporaryDirectory() as folder:
        top = Path(folder).resolve()
        shop = top / "shop"
        for made in (shop / "src", top / "shop-secrets"):
            made.mkdir(parents=True)
        (shop / "a.py").touch()
        allowed = {path: path for path in ("a.py", "src/new.py", "notes..txt", "..notes", "a/b/c/d.py")}
        allowed["src/../a.py"] = "a.py"
        outside = ["../diary.txt", "src/../../diary.txt", "../shop-secrets/key.txt", ".."]
        with suppress(OSError):  # Windows may refuse
            (shop / "door").symlink_to(top / "shop-secrets", target_is_directory=True)
            (shop / "note.txt").symlink_to(top / "diary.txt")
            (shop / "code").symlink_to(shop / "src", target_is_directory=True)
        if (shop / "code").is_symlink():
            outside += ["door/key.txt", "note.txt"]
            allowed["code/new.py"] = "src/new.py"
        refused = dict.fromkeys(outside, "It leads outside the workspace.")
        refused |= dict.fromkeys(["", ".", "src/.."], "It names the workspace itself.")
        anchored = ["/a.py", "\\a.py", "C:a.py", "D:\\a.py", "z:/a.py", str(shop / "a.py")]
        refused |= dict.fromkeys(anchored, "It starts with a slash or a drive.")
        for workspace, written in [(shop, "shop"), (top / "shop-secrets/../shop", "shop-secrets/../shop")]:
            for path in [*allowed, *refused]:
                yield f"the workspace is `{written}`, and the path is {path.replace(str(top), '...')!r}"
                try:
                    got = answer(workspace, path)
                except ValueError:
                    if path in allowed:
                        raise Wrong("This path stays inside the workspace, but it was refused.") from None
                    continue
                if path in refused:
                    raise Wrong(f"This path must raise `ValueError`. {refused[path]}")
                if returned(got, Path, "a `Path`") != shop / allowed[path]:
                    raise Wrong(f"The result is not the resolved place, which ends in `shop/{allowed[path]}`.")


@exercise("20.3", "apply_edits")
def apply_edits(answer: Any) -> Cases:
    start = {"a.py": "fare = 40\nfee = 7\n", "b.py": "print(fare)", "c.py": ""}
    first, second = ("a.py", "fare", "price"), ("b.py", "fare", "price")
    counting = [("a.py", f"fee = {n}\n", f"fee = {n + 1}\n") for n in range(7, MANY)]
    good = [
        ([first], {"a.py": "price = 40\nfee = 7\n"}),
        ([first, second], {"a.py": "price = 40\nfee = 7\n", "b.py": "print(price)"}),
        ([first, ("a.py", "price = 40\n", "")], {"a.py": "fee = 7\n"}),
        ([("b.py", "(fare)", "(\\1)"), ("b.py", "print", "print")], {"b.py": "print(\\1)"}),
        (counting, {"a.py": f"fare = 40\nfee = {MANY}\n"}),
        ([], {}),
    ]
    bad = [
        ([("a.py", "tax", "vat")], "`old` is not in the text."),
        ([second, ("a.py", " = ", "=")], "`old` is in the text twice."),
        ([first, ("d.py", "fare", "price")], "One file does not exist."),
        ([first, ("c.py", "", "x = 1")], "`old` is empty."),
        ([first, first, second], "The first edit took away what the second looks for."),
        ([("a.py", "fee", "fare"), first], "After the first edit, `old` is in the text twice."),
    ]
    cases: list[Any] = [(edits, True, changes, "Every edit is good.") for edits, changes in good]
    for edits, is_good, changes, why in cases + [(edits, False, {}, why) for edits, why in bad]:
        files = dict(start)
        yield f"the files are {start}, and the edits {'are' if len(edits) < 4 else 'start with'} {edits[:3]}"
        expect(returned(answer(files, list(edits)), bool, "`True` or `False`"), is_good, why)
        expect(files, start | changes, "`files` must hold every edit." if is_good else "`files` must stay as it was.")


@exercise("20.4", "failed_calls")
def failed_calls(answer: Any) -> Cases:
    source, sent = "def total(fare, people):\n    return fare * people * people // people", list[str]()

    def run(code: str) -> str:
        sent.append(code)
        printed = CollectString()
        try:
            with pool.checkout(limits={"max_feed_duration_secs": 2}) as session:
                session.feed_run(code, print_callback=printed)
        except MontyError as error:
            return f"Error: {error}"
        return printed.output.strip()

    with Monty() as pool:
        for marks in ["p", "f", "fpepf", "spl", "", "pf" * 12]:  # pass, fail, error, too short, too long
            tests, failing = {}, []
            for mark, fare in zip(marks, chance.sample(range(3000, 9000), len(marks)), strict=True):
                call, right = f"total({fare}, {0 if mark == 'e' else 371})", str(fare * 371)
                tests[call] = {"f": str(fare * 372), "s": right[:-1], "l": f"{right}0"}.get(mark, right)
                failing += [call] * (mark != "p")
            sent.clear()
            yield f"the source is `total(fare, people)`, which multiplies and fails for 0 people. The tests are {tests}"
            got = returned(answer(run, source, dict(tests)), list, "a list of calls")
            if any(expected in code for code in sent for expected in tests.values()):
                raise Wrong("An expected text went into the sandbox, where the model's code is.")
            if sorted([call for call in tests if call in code] for code in sent) != sorted([call] for call in tests):
                raise Wrong("Use `run` once for each test, with that test's call and no other.")
            expect(got, failing, "These are not the calls that fail, in their order.")

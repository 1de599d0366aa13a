"""Lesson 19: context engineering."""

from typing import Any

from helpers.exercises.assertions import Key, expect, expect_entries, returned
from helpers.exercises.exercise import Cases, Wrong, chance, exercise
from helpers.exercises.fakes import MANY, unique


@exercise("19.1", "in_context")
def in_context(answer: Any) -> None:
    key: Key = {
        "file": (False, "What does the tool that saves a file return?"),
        "sub-agent": (False, "What comes back from a sub-agent?"),
        "handoff": (True, "What does a handoff pass on?"),
        "description": (True, "How does the model know which skill to load?"),
        "instructions": (False, "Which part of a skill is in the prompt?"),
    }
    expect_entries(answer, key)


@exercise("19.2", "offload")
def offload(answer: Any) -> Cases:
    files = {"result-1.txt": unique("An old result"), "result-3.txt": unique("An old result")}
    limits = [60, chance.randrange(100, 400)]
    sizes = [(limit, size) for limit in limits for size in (limit + 1, 20, limit, 0, 50 * limit)]
    for turn, (limit, size) in enumerate([*sizes, *[(60, 70)] * 6]):
        if turn >= len(sizes) and turn % 2:
            del files[list(files)[-2]]  # so that the number of files no longer gives a free name
        result, before = f" Hotel Anor has many prices. {unique('List')} ".ljust(size, "x")[:size], dict(files)
        yield f"the result has {size} characters, the limit is {limit}, and the files are {list(files)}"
        got = returned(answer(result, limit, files), str, "text")
        if not before.items() <= files.items():
            raise Wrong("A file that was there already has been changed.")
        new = [name for name in files if name not in before]
        if size <= limit:
            expect(new, [], "This result fits, so nothing must be saved.")
            expect(got, result, "This result fits, so it must be returned as it is.")
        elif [files[name] for name in new] != [result]:
            raise Wrong("The whole result must be saved, in one new file.")
        elif str(new[0]) not in got:
            raise Wrong("The model is not told the name of the file.", got)
        elif len(got) > limit:
            raise Wrong(f"The model gets {len(got)} characters, which is over the limit.")


@exercise("19.3", "is_valid_skill")
def is_valid_skill(answer: Any) -> Cases:
    def named(name: str, description: object = "Use it for pets.") -> tuple[str, dict[str, Any]]:
        return name, {"name": name, "description": description}

    good = ["pets", "a", "7", "lost-luggage-2", "abcdefghijklmnopqrstuvwxyz-0123456789", "a" * 64]
    signs = ["Pets", "my_pets", "my pets", "a.b", "a/b", "pets\n", "a-B", "кот", "\u0663"]
    bad_texts = ["", " \n", "x" * 1025, "x" * 1024 + " "]
    groups: list[tuple[list[tuple[str, dict[str, Any]]], bool, str]] = [
        ([*map(named, good), named("pets", "x"), named("pets", "x" * 1024)], True, "This follows every rule."),
        ([("pets", named("pets")[1] | {"license": "MIT"})], True, "Other fields are allowed."),
        ([("pets", {"name": "pets"}), ("pets", {"description": "Pets."}), ("pets", {})], False, "A field is missing."),
        ([named("pets", 7), named("pets", None), ("7", named("7")[1] | {"name": 7})], False, "A field is not text."),
        ([(folder, named("pets")[1]) for folder in ("cats", "Pets", "pets-2")], False, "The folder has another name."),
        ([named(""), named("a" * 65)], False, "The name has the wrong length."),
        ([*map(named, signs)], False, "The name has a character that is not allowed."),
        ([*map(named, ["-pets", "pets-", "my--pets", "-"])], False, "A hyphen is in a wrong place."),
        (
            [named("pets", text) for text in bad_texts],
            False,
            "The description is blank or too long.",
        ),
    ]
    for cases, is_valid, why in groups:
        for folder, fields in cases:
            yield f"the folder is {folder!r}, and the fields are {str(fields)[:150]}"
            expect(returned(answer(folder, fields), bool, "`True` or `False`"), is_valid, why)


@exercise("19.4", "next_request")
def next_request(answer: Any) -> Cases:
    skills = {unique(name): unique("Use it for case") for name in ("pets", "visas", "bags")}
    starts: set[str] = set()
    for turns, time in [(0, "09:00"), (1, "09:01"), (4, "17:45"), (MANY, "23:59")]:
        history = [(role, unique(f"Turn {n}")) for n in range(turns) for role in ("user", "assistant")]
        given, question = list(history), unique("Is the gym open?")
        skills = dict(reversed(skills.items())) if turns > 1 else skills
        yield f"it is {time}, the history has {len(history)} messages, and the skills are {list(skills)}"
        got = returned(answer(dict(skills), given, question, time), list, "a list of messages")
        if not all(isinstance(each, tuple | list) and list(map(type, each)) == [str, str] for each in got):
            raise Wrong("Each message must be a pair of a role and a text.", got[:3])
        if given != history:
            raise Wrong("Your function changed the list `history`.")
        if len(got) < 2 or list(map(tuple, got[1:-1])) != history:
            raise Wrong("The whole history, and nothing else, must stand between the first message and the last.")
        (first_role, system), (last_role, last) = got[0], got[-1]
        expect([first_role, last_role], ["system", "user"], "The first or the last message has a wrong role.")
        if not all(text in system for text in [*skills, *skills.values()]):
            raise Wrong("The system message lacks a skill's name or its description.", system)
        if len(starts := starts | {system}) > 1:
            raise Wrong("The system message differs from that of the call before.", sorted(starts))
        if question not in last or time not in last:
            raise Wrong("The last message must hold the question and the time.", last)

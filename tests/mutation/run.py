"""python -m tests.mutation [LESSON ...]

It fails if a mutant passes its check and `survivors.toml` gives no reason, or if a check itself breaks on one.
"""

import logging
import os
import sys
import time
import tomllib
import traceback
from collections import Counter
from pathlib import Path
from unittest.mock import patch

from helpers import exercises
from helpers.exercises.exercise import Wrong
from helpers.exercises.registry import find
from helpers.exercises.time_limit import Printed, run_limited
from helpers.settings import ISOLATED
from tests.mutation.answers import CHECKED, answer_from, solution_code
from tests.mutation.mutants import mutants_of

SURVIVORS = tomllib.loads(Path(__file__).with_name("survivors.toml").read_text("utf-8"))
FAULTS = ("unexplained", "broke the check")
_WORK_SECONDS = 2.0  # several times what the slowest solution needs


def fate_of(id: str, change: str, code: str) -> str:
    try:
        answer = answer_from(id, code)
    except Exception:
        return "cell fails"
    test = find(id).test
    assert test
    with patch("helpers.exercises.time_limit.WORK_SECONDS", _WORK_SECONDS):
        error = run_limited(lambda: test(answer), Printed())
    if error is None:
        return next((group["kind"] for group in SURVIVORS.get(id, []) if change in group["mutants"]), "unexplained")
    files = [frame.filename for frame in traceback.extract_tb(error.__traceback__)]
    is_ours = bool(files) and Path(files[-1]).is_relative_to(exercises.__path__[0])
    is_theirs = isinstance(error, Wrong) or any(file.startswith("<cell") for file in files)
    return "broke the check" if is_ours and not is_theirs else "refused"


def main() -> None:
    os.environ.update(ISOLATED)
    logging.basicConfig()  # first, so that an MCP server in a mutant cannot turn on every log
    columns = ["refused", "cell fails", "equivalent", "allowed", *FAULTS]
    print("Lesson", "mutants", *columns, sep=" | ")
    total: Counter[str] = Counter()
    for lesson in sys.argv[1:] or sorted({find(id).lesson for id in CHECKED}):
        counts: Counter[str] = Counter()
        for id in (id for id in CHECKED if find(id).lesson == lesson):
            for change, code in mutants_of(solution_code(id)).items():
                counts[fate := fate_of(id, change, code)] += 1
                if fate in FAULTS:
                    print(f"  {id} {fate}: {change}")
        print(lesson, counts.total(), *(counts[column] for column in columns), sep=" | ", flush=True)
        total += counts
    print("All", total.total(), *(total[column] for column in columns), sep=" | ")
    print(f"{time.process_time():.0f} seconds of processor time")
    sys.exit(not total or any(total[fault] for fault in FAULTS))

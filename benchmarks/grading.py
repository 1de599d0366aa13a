"""Time `agent-course grade` on made-up classes, and watch its memory.

python benchmarks/grading.py --lesson 03 30
python benchmarks/grading.py --lesson 01 30 300
"""

import argparse
import csv
import random
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path
from zipfile import ZIP_DEFLATED, ZipFile

import nbformat
import psutil

from helpers.classroom import course_files
from helpers.classroom.grading.batch import cores
from helpers.exercises.registry import all_exercises
from helpers.exercises.solutions import source_of


def make_class(download: Path, lesson: str, size: int) -> dict[str, int]:
    """Each learner solves about three exercises in four, and leaves the rest. Returns the scores that they earn."""
    [blank] = [path for path in course_files.exercises() if path.name.startswith(lesson)]
    [solved] = [path for path in course_files.solutions() if path.name.startswith(lesson)]
    exercises = [exercise for exercise in all_exercises().values() if exercise.lesson == lesson]
    chance, scores = random.Random(0), {}
    for number in range(size):
        done = [exercise for exercise in exercises if chance.random() < 0.75]
        notebook = nbformat.read(blank, as_version=4)
        for exercise in done:
            [cell] = [cell for cell in notebook.cells if cell.source == source_of(exercise.id).starter]
            cell.source = answer_to(exercise.id, solved)
        with ZipFile(download, "a", ZIP_DEFLATED) as archive:  # named as Moodle does it
            place = f"learner {number:03}_{48000 + number}_assignsubmission_file/{blank.name}"
            archive.writestr(place, nbformat.writes(notebook))
        scores[f"learner {number:03}"] = sum(not exercise.is_written for exercise in done)
    return scores


def answer_to(id: str, solutions: Path) -> str:
    """The code cell above the exercise's check."""
    code = [cell.source for cell in nbformat.read(solutions, as_version=4).cells if cell.cell_type == "code"]
    return str(code[next(place for place, source in enumerate(code) if f'check("{id}"' in source) - 1])


def measure(lesson: str, size: int, mode: str) -> str:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        expected = make_class(folder / "all.zip", lesson, size)
        command = [sys.executable, "-m", "helpers", "grade", folder / "all.zip", "--out", folder / "marks", f"--{mode}"]
        started, marker_peak, total_peak = time.monotonic(), 0, 0
        marker = psutil.Popen(command, stdout=subprocess.DEVNULL)
        while marker.poll() is None:
            with suppress(psutil.Error):
                sizes = [process.memory_info().rss for process in [marker, *marker.children(recursive=True)]]
                marker_peak, total_peak = max(marker_peak, sizes[0]), max(total_peak, sum(sizes))
            time.sleep(0.2)
        wall = time.monotonic() - started
        with (folder / "marks" / "grades.csv").open(encoding="utf-8-sig", newline="") as table:
            right = sum(row["score"] == str(expected[row["student"]]) for row in csv.DictReader(table))
    figures = [
        f"{size}, {mode}",
        right,
        f"{wall:.0f}",
        marker_peak // 10**6,
        total_peak // 10**6,
    ]
    return f"| {' | '.join(map(str, figures))} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("sizes", nargs="*", type=int, default=[30, 300])
    parser.add_argument("--lesson", default="03", choices=[path.name[:2] for path in course_files.exercises()])
    arguments = parser.parse_args()
    print(f"Lesson {arguments.lesson}, {cores()} cores\n")
    print("| Hand-ins | Marked as expected | Wall (s) | Marker (MB) | With kernels (MB) |")
    print("|---" * 5 + "|", flush=True)
    for size in arguments.sizes:
        for mode in ("unconfined", "confined"):
            print(measure(arguments.lesson, size, mode), flush=True)


if __name__ == "__main__":
    main()

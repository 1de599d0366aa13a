"""The `agent-course` command. Each subcommand imports what it needs, so `doctor` runs on a broken install."""

import io
import sys
from contextlib import chdir, suppress
from pathlib import Path
from typing import Annotated

import typer

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.handouts.copying import copy_course, own_copy
from helpers.classroom.handouts.manifest import Selection
from helpers.editions.catalogue import checked
from helpers.errors import CourseError

app = typer.Typer(help="From LLM to Agent.", add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
Lessons = Annotated[str | None, typer.Option(help="Only these lessons, as in 1,3 or 0-7.")]
Language = Annotated[
    str | None,
    typer.Option(parser=checked, metavar="CODE", help="en, uz or tg. Default: what FOLDER was last given, or English."),
]
Solutions = Annotated[
    bool | None, typer.Option(help="Include the solutions. Default: yes, unless FOLDER was ever made without them.")
]


@app.command()
def lab(
    folder: Annotated[Path | None, typer.Argument(help="Default: my-course.")] = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8888,
    browser: bool = True,
    language: Language = None,
) -> None:
    """Copy the lessons to FOLDER, and open the first one in JupyterLab."""
    from helpers.classroom.lab import launch

    folder = folder or own_copy()
    _copy(folder, None, language)
    launch(folder, port, browser)


@app.command()
def copy(folder: Path, lessons: Lessons = None, solutions: Solutions = None, language: Language = None) -> None:
    """Put the lessons in FOLDER, or bring them up to date. A file that you have edited is never touched."""
    _copy(folder, _selection(lessons, solutions, language))


def _selection(lessons: str | None, solutions: bool | None = None, language: str | None = None) -> Selection:
    return Selection(None if lessons is None else course_files.choose_lessons(lessons), solutions, language)


def _copy(folder: Path, selection: Selection | None, language: str | None = None) -> None:
    report = copy_course(folder, selection, language)
    print(f"Copied {len(report.added)} new file(s) to {folder}.")
    if report.updated:
        print(f"Updated {len(report.updated)} file(s) that you had not edited.")
    if report.old_copies:
        folders = " and ".join(sorted({str(path.parent) for path in report.old_copies}))
        print(f"You had run {len(report.old_copies)} of them. The old copies, with your outputs, are in {folders}.")
    if selection and report.solutions_note:
        print(report.solutions_note)
    if report.outdated:
        print("You have edited these, so they stay as they are:", *report.outdated, sep="\n  ")
        print("Each has a newer version. To get it beside yours, rename yours and run this command again.")


@app.command()
def doctor(folder: Annotated[Path | None, typer.Argument(exists=True, file_okay=False)] = None) -> None:
    """Check the set-up as a notebook in FOLDER sees it (default: my-course if it exists, else here)."""
    from helpers.classroom.doctor import examine

    healthy = True
    for name, passed, detail in examine(folder or (own_copy() if own_copy().is_dir() else Path())):
        print(f"{'ok' if passed else 'FAULT':6}{name:10}" + detail.replace("\n", "\n" + " " * 16), flush=True)
        healthy = healthy and passed
    raise typer.Exit(0 if healthy else 1)


@app.command()
def setup(folder: Annotated[Path | None, typer.Argument(exists=True, file_okay=False)] = None) -> None:
    """Choose what answers the notebooks in FOLDER: a model on this computer, a provider, or the recordings."""
    from helpers.classroom.go_live import go_live

    with chdir(folder or (own_copy() if own_copy().is_dir() else own_copy().parent)):
        go_live()


@app.command()
def serve(
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="Default: 8765.")] = None,
    host: Annotated[str, typer.Option(help="Any other address lets other computers in, with no key.")] = "127.0.0.1",
    gguf: Annotated[Path | None, typer.Option(exists=True, dir_okay=False, help="Serve this chat model.")] = None,
    convert: Annotated[bool, typer.Option("--convert", help="Fetch the original 5.1 GB, and convert it here.")] = False,
    in_background: Annotated[bool, typer.Option(hidden=True)] = False,
) -> None:
    """Serve the local model with the OpenAI chat protocol. The first run downloads it, unless you give --gguf."""
    from helpers.model_server.serve import serve_forever
    from helpers.settings import LOCAL_PORT

    with suppress(KeyboardInterrupt):
        serve_forever(host, port or LOCAL_PORT, gguf, convert, in_background)


@app.command()
def record(
    notebooks: Annotated[
        list[Path] | None, typer.Argument(exists=True, dir_okay=False, help="Default: the lessons.")
    ] = None,
    into: Annotated[Path | None, typer.Option(file_okay=False, help="Use your own settings, and save here.")] = None,
) -> None:
    """Run notebooks on a live model, and save each reply that has no recording yet."""
    from helpers.classroom import authoring

    if into is None and not files.IS_CHECKOUT:
        into = Path("recordings")  # an installed package is no place for a user's files
    for path in notebooks or course_files.lessons():
        print(f"{path.name}: {authoring.record(path, into)} new recording(s)", flush=True)


@app.command()
def build(
    notebooks: Annotated[list[Path] | None, typer.Argument(exists=True, dir_okay=False, help="Default: all.")] = None,
) -> None:
    """For authors: store the outputs of lessons and solutions, and generate the exercises from the solutions."""
    from helpers.classroom import authoring

    if not (notebooks or files.IS_CHECKOUT):
        raise CourseError("Name the notebooks, or run this in a checkout of the course.")
    chosen = notebooks or course_files.lessons() + course_files.solutions()
    for path in chosen:
        authoring.build(path)
        print(f"{path}: built", flush=True)
    if files.IS_CHECKOUT and any(path.resolve() in course_files.solutions() for path in chosen):
        from helpers.exercises.generate import write_exercises

        write_exercises()
        print("The exercises are generated.")


@app.command()
def translations(
    language: Annotated[str, typer.Argument(help="Such as uz.")],
    update: Annotated[bool, typer.Option("--update", help="Add entries for them, or start a new catalogue.")] = False,
) -> None:
    """For translators: list the paragraphs that an edition shows in English."""
    from helpers.classroom import translations

    if not files.IS_CHECKOUT:
        raise CourseError("Run this in a checkout of the course.")
    if update:
        translations.update(language)
    lacking = translations.shown_in_english(checked(language))
    for place, reason, text in lacking:
        print(f"{place}: {reason}: {' '.join(text.split())[:100]}")
    print(f"{len(lacking)} text(s) show in English.")


@app.command()
def export(
    folder: Annotated[Path, typer.Argument(file_okay=False)],
    lessons: Lessons = None,
    solutions: Solutions = None,
    language: Language = None,
) -> None:
    """For teachers: write the course to FOLDER as web pages and slides that need no network."""
    from helpers import extras
    from helpers.classroom.site.exporting import export_course

    extras.install("site")
    count = export_course(folder, _selection(lessons, solutions, language))
    print(f"Wrote {count} pages. Open {folder / 'index.html'} in a browser.")


@app.command()
def pack(
    folder: Annotated[Path, typer.Argument(file_okay=False)],
    system: Annotated[str, typer.Option(help="windows, mac, intel-mac or linux.")],
    python: Annotated[str, typer.Option(help="The learners' Python: 3.11, 3.12 or 3.13.")],
    language: Language = None,
) -> None:
    """For teachers: put the course and its libraries in FOLDER, to install with no internet."""
    from helpers.classroom.handouts import packing

    packing.pack(folder, system.lower(), python, language)
    print(f"Copy {folder} to each computer, and run `python start.py` in it.")


@app.command()
def grade(
    folder: Annotated[
        Path, typer.Argument(exists=True, help="A platform's zip or folder, or a notebook or folder for each learner.")
    ],
    out: Annotated[Path, typer.Option(file_okay=False, help="Where the marks and feedback go.")],
    lessons: Lessons = None,
    timeout: Annotated[float, typer.Option(min=1, help="Seconds for each cell.")] = 60,
    jobs: Annotated[int | None, typer.Option(min=1, help="Notebooks at once. Default: one for each core.")] = None,
    confined: Annotated[
        bool, typer.Option("--confined/--unconfined", help="Unconfined, a hand-in can do all that you can.")
    ] = True,
) -> None:
    """For teachers: mark the notebooks and projects in FOLDER. Late ones join those that are in --out already."""
    from helpers.classroom.grading.command import mark_class
    from helpers.classroom.grading.kernel import KernelLimits

    mark_class(folder, out, _selection(lessons).lessons, KernelLimits(timeout, is_confined=confined), jobs)


@app.command()
def gradebook(
    folder: Annotated[Path, typer.Argument(exists=True, file_okay=False, help="What `grade --out` wrote.")],
    sheet: Annotated[Path | None, typer.Argument(exists=True, dir_okay=False, help="Your platform's sheet.")] = None,
    column: Annotated[str | None, typer.Option(help="Words from the header of the assignment's column.")] = None,
    points: Annotated[float | None, typer.Option(min=0.01, help="Default: what the sheet says.")] = None,
) -> None:
    """For teachers: add your own marks to the totals and the feedback, and fill in SHEET for uploading."""
    from helpers.classroom.grading.command import fill_gradebook

    fill_gradebook(folder, sheet, column, points)


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an old console cannot print every folder's name
    try:
        app(prog_name="agent-course")
    except (CourseError, OSError) as fault:
        sys.exit(str(fault))

"""Check everything that a lesson needs, and say how to fix what is wrong."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, chdir
from importlib import metadata
from pathlib import Path

from packaging.requirements import Requirement

from helpers.classroom import course_files
from helpers.errors import CourseError, check_loads

TEXT_TO_EMBED = "Can my puppy come along?"  # recorded for lesson 13


def check_python() -> str:
    version = ".".join(map(str, sys.version_info[:3]))
    return version if sys.version_info < (3, 14) else f"{version} (the course is tested on 3.11 to 3.13)"


def check_packages() -> str:
    pins = [Requirement(line) for line in course_files.LOCK.read_text("utf-8").splitlines() if line and line[0] != "#"]
    needed = [pin for pin in pins if not pin.marker or pin.marker.evaluate()]
    if faults := [fault for pin in needed if (fault := _mismatch(pin))]:
        listed = "; ".join(faults[:5]) + (f"; and {len(faults) - 5} more" if faults[5:] else "")
        raise CourseError(f'{listed}.\nRun: "{sys.executable}" -m pip install -r "{course_files.LOCK}"')
    check_loads("numexpr")
    return f"all {len(needed)} are the tested versions"


def _mismatch(pin: Requirement) -> str | None:
    try:
        installed = metadata.version(pin.name)
    except metadata.PackageNotFoundError:
        return f"{pin.name} is missing"
    return None if installed in pin.specifier else f"{pin.name} is {installed}, and the course needs {pin}"


def check_kernel() -> str:
    from jupyter_client.kernelspec import KernelSpecManager
    from jupyter_client.manager import KernelManager

    from helpers.classroom.kernels import kernel_options

    fix = f'Run: "{sys.executable}" -m ipykernel install --sys-prefix'
    as_lab_would = kernel_options() | {"kernel_spec_manager": KernelSpecManager()}
    manager = KernelManager(**as_lab_would)
    with ExitStack() as afterwards:
        try:
            manager.start_kernel()
            afterwards.callback(manager.shutdown_kernel, now=True)
            client = manager.client()
            client.start_channels()
            afterwards.callback(client.stop_channels)
            client.wait_for_ready(timeout=60)
        except (RuntimeError, KeyError, OSError) as error:
            raise CourseError(f"Jupyter's python3 kernel does not start ({error}).\n{fix}") from None
        reply = client.execute_interactive("import helpers, langgraph", timeout=60, output_hook=lambda message: None)
    if reply["content"]["status"] != "ok":
        raise CourseError(f"Jupyter's python3 kernel runs a Python that does not have the course.\n{fix}")
    return "starts, and finds the course"


def check_settings() -> str:
    from helpers.settings import NAMES, contact, find_upwards, load_settings, read_env_file

    env_file, misnamed = find_upwards(".env"), find_upwards(".env.txt")
    if misnamed and not (env_file and env_file.is_relative_to(misnamed.parent)):
        raise CourseError(f"{misnamed} is not read, because of its name. Rename it to .env, with no .txt.")
    saved = read_env_file(env_file) if env_file else {}
    unknown = [name for name in saved if name not in NAMES]
    ignored = f"{', '.join(unknown)} in .env has no effect. The names that it may set are: {', '.join(NAMES)}."
    if any(name.startswith("COURSE_") for name in unknown):  # any other name may be for another program
        raise CourseError(ignored)
    settings = load_settings()
    source = env_file or "the environment and the defaults; no .env was found"
    lines = [f"backend {settings.backend}, model {settings.model}, {settings.tools} tools (from {source})"]
    if unknown:
        lines.append(ignored)
    if settings.overridden:
        lines.append(f"Your environment sets {', '.join(settings.overridden)}, and that wins over .env.")
    if settings.backend != "api" and "OPENAI_MODEL" in saved:
        lines.append("OPENAI_MODEL is not used until you set COURSE_BACKEND=api.")
    if settings.tools == "live" and not contact():
        lines.append("Wikipedia limits unknown callers. Set COURSE_CONTACT to your email or web address.")
    return "\n".join(lines)


def check_model() -> str:
    from helpers.classroom.model_trial import try_model
    from helpers.settings import load_settings

    return try_model(load_settings())


def check_embeddings() -> str:
    from helpers.models.clients import embedding_model
    from helpers.models.embeddings import embedding_settings

    settings = embedding_settings()
    source = {
        "recorded": "recorded",
        "local": "recorded. Any other text needs the 90 MB that `python start.py setup` fetches",
        "api": "from the provider",
    }[settings.backend]
    return f"{len(embedding_model().embed_query(TEXT_TO_EMBED))} numbers of {settings.model}, {source}"


def check_tools() -> str:
    from helpers.tools.search import internet_search
    from helpers.tools.weather import get_weather

    results: list[str] = [get_weather.invoke("Tashkent"), internet_search.invoke("Samarkand")]
    if faults := [result.removeprefix("Error: ") for result in results if result.startswith("Error:")]:
        raise CourseError("\n".join(faults))
    return f"search answers, and the weather is {results[0]!r}"


CHECKS: dict[str, Callable[[], str]] = {
    "Python": check_python,
    "Packages": check_packages,
    "Kernel": check_kernel,
    "Settings": check_settings,
    "Model": check_model,
    "Vectors": check_embeddings,
    "Tools": check_tools,
}


def examine(folder: Path) -> Iterator[tuple[str, bool, str]]:
    """Each check's name, whether it passed, and what it found, as a lesson in `folder` would see it."""
    for name, check in CHECKS.items():
        try:
            with chdir(folder):
                passed, found = True, check()
        except CourseError as fault:
            passed, found = False, str(fault)
        except Exception as fault:  # a broken package can raise anything, and the other checks still help
            passed, found = False, f"{type(fault).__name__}: {fault}"
        yield name, passed, found
        if check is check_settings and not passed:
            return  # the later checks would call services with settings that the learner did not mean

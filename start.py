"""Install the course into .venv if needed, then run it.

python start.py          open the lessons in JupyterLab; add --port 8901, or --language uz or tg
python start.py test     run the tests; any further arguments go to pytest
python start.py --help   list the other commands
"""

# Written so that any Python 3 can parse it, and get as far as the message below.
import hashlib
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
LOCK, EXTRAS_LOCK, PROJECT = (ROOT / name for name in ("requirements.txt", "requirements-extras.txt", "pyproject.toml"))
WHEELS = ROOT / "wheels"  # only in a folder that `agent-course pack` made
EXTRAS_NEEDED = {"test": "test", "serve": "local", "record": "local"}
EXTRAS_OF_MARKERS = {
    "live": ["local"],
    "postgres": ["postgres"],
    "browser": ["browser", "site"],
    "oracles": ["oracles"],
    "teacher": ["browser", "site"],
}
ENVIRONMENT = dict(os.environ, PYTHONUTF8="1")


def run(*arguments: object) -> int:  # A SyntaxError here means Python 2. The course needs Python 3.11 or newer.
    process = subprocess.Popen([str(PYTHON), "-m", *map(str, arguments)], env=ENVIRONMENT)
    while True:
        try:
            return process.wait()
        except KeyboardInterrupt:  # the child got it too, and JupyterLab asks before it stops
            continue


def pip_install(*arguments: object) -> None:
    if run("pip", "install", "--disable-pip-version-check", "--prefer-binary", *arguments):
        if "--no-index" in arguments:
            sys.exit(
                "\nThe wheels folder lacks a library for this system and Python " + sys.version.split()[0] + ". "
                "Have it packed for them, or rename it to install from the internet."
            )
        if sys.version_info >= (3, 14):
            print("\nThe course is tested on Python 3.11 to 3.13. If this fails again, delete .venv and use 3.13.")
        sys.exit("\nThe install did not finish. Check your connection and run the same command: it will carry on.")


def is_done(step: str) -> bool:
    stamp = VENV / (step + ".done")
    return PYTHON.exists() and stamp.exists() and stamp.read_bytes() == fingerprint()


def mark_done(step: str) -> None:
    (VENV / (step + ".done")).write_bytes(fingerprint())


def fingerprint() -> bytes:
    return hashlib.sha256(b"".join(path.read_bytes() for path in (LOCK, EXTRAS_LOCK, PROJECT))).digest()


def install_course() -> None:
    print("Installing the course into .venv. This happens once, and takes a few minutes.", flush=True)
    has_pip = PYTHON.exists() and subprocess.call([str(PYTHON), "-c", "import pip"], stderr=subprocess.DEVNULL) == 0
    if not has_pip and subprocess.call([sys.executable, "-m", "venv", "--clear", str(VENV)], env=ENVIRONMENT):
        sys.exit("\nCould not make a virtual environment. On Debian or Ubuntu, run: sudo apt install python3-venv")
    source = ["--no-index", "--find-links", WHEELS] if WHEELS.is_dir() else []
    pip_install(*source, "--no-deps", "-r", LOCK)
    pip_install(*source, "--no-deps", "-e", ROOT)
    # Before 3.13, Python reads this link in the locale's encoding. A relative path is plain ASCII in any folder.
    for link in VENV.glob("**/site-packages/*from_llm_to_agent*.pth"):
        link.write_text(os.path.relpath(ROOT, link.parent) + "\n")
    mark_done("course")


def install_extra(name: str) -> None:
    import tomllib

    print("Installing the `" + name + "` extra.", flush=True)
    packages = tomllib.loads(PROJECT.read_text("utf-8"))["project"]["optional-dependencies"][name]
    pip_install("-c", LOCK, "-c", EXTRAS_LOCK, *packages)
    mark_done(name)


def run_tests(pytest_arguments: "list[str]") -> int:
    os.chdir(ROOT)
    if pytest_arguments:
        return run("pytest", *pytest_arguments)
    linters = ["ruff check", "ruff format --check", "mypy"]
    with ThreadPoolExecutor(1) as meanwhile:
        runs = {linter: meanwhile.submit(run, *linter.split()) for linter in linters}
        # loadscope keeps a notebook's cells together.
        status = run("pytest", "-n", "logical", "--maxprocesses=4", "--dist=loadscope")
    failed = [linter for linter in linters if runs[linter].result()]
    if failed:
        print("FAILED, with the details further up: " + ", ".join(failed))
    return int(bool(status or failed))


def main(arguments: "list[str]") -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        found = ".".join(map(str, sys.version_info[:2]))
        sys.exit("The course needs Python 3.11 or newer, and this is " + found + ". Get one at https://www.python.org")
    if not arguments or (arguments[0].startswith("-") and arguments[0] != "--help"):
        arguments = ["lab", *arguments]
    command = arguments[0]
    if not is_done("course"):
        install_course()
    markers = arguments[1:] if command == "test" else []
    for extra in [EXTRAS_NEEDED.get(command), *(each for name in markers for each in EXTRAS_OF_MARKERS.get(name, []))]:
        if extra and not is_done(extra):
            install_extra(extra)
    return run_tests(arguments[1:]) if command == "test" else run("helpers", command, *arguments[1:])


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))

"""Make a folder from which the course installs with no internet, on any system."""

import subprocess
import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

from helpers import files
from helpers.classroom import course_files
from helpers.classroom.handouts.manifest import PACK_MANIFEST, Selection
from helpers.classroom.output_folder import output_folder
from helpers.errors import CourseError

PYTHONS = ("3.11", "3.12", "3.13")
# sys_platform, platform_system, platform_machine, and the wheel tags that such a computer accepts.
SYSTEMS = {
    "windows": ("win32", "Windows", "AMD64", ["win_amd64"]),
    "mac": ("darwin", "Darwin", "arm64", ["macosx_14_0_arm64"]),
    "intel-mac": ("darwin", "Darwin", "x86_64", ["macosx_14_0_x86_64"]),
    "linux": (
        "linux",
        "Linux",
        "x86_64",
        ["manylinux2014_x86_64", *(f"manylinux_2_{n}_x86_64" for n in range(17, 29))],
    ),
}
# Besides the notebooks and the project files. Nothing else goes, since a key can be in a file of any name.
_PACKED = {
    ".": "start.py pyproject.toml README.md CHANGELOG.md LICENSE .env.example requirements.txt requirements-extras.txt",
    "notebooks": f".ruff.toml {course_files.TEACHERS_LIST}",
    "docs": "*.md statechart.png jupyterhub_config.py servers/Modelfile servers/*.jinja",
    "helpers": "**/*.py __init__.pyi README.md *.toml *.txt exercises/texts/*.toml models/recorded/*/*.json",
    "helpers/classroom": "handouts/*.toml templates/* jupyter/*/*",
    "helpers/locale": "*.po",
    "helpers/tools/library": "*.txt *.toml",
}


def pack(folder: Path, system: str, python: str, language: str | None = None) -> None:
    """Copy the course to `folder`, and add the wheels for one system and Python to those already there."""
    if system not in SYSTEMS or python not in PYTHONS:
        raise CourseError(f"--system is one of {', '.join(SYSTEMS)}, and --python is one of {', '.join(PYTHONS)}.")
    if not files.IS_CHECKOUT or folder.resolve().is_relative_to(files.ROOT):
        raise CourseError("Run this in a checkout of the course, and name a folder outside it.")
    wheels = folder / "wheels"
    if folder.exists() and any(folder.iterdir()) and not (wheels.is_dir() and (folder / "helpers").is_dir()):
        raise CourseError(f"{folder} holds other files. Name a new folder, or one that this command made.")
    contents = {path.relative_to(files.ROOT).as_posix(): path.read_bytes() for path in packed_files()}
    with output_folder(folder, PACK_MANIFEST) as out:
        out.manifest.add(Selection(language=language))
        wheels.mkdir(exist_ok=True)
        # Half of one version and half of another would not run.
        there = [name for name in contents if (folder / name).exists() and not out.is_ours(name)]
        if changed := [name for name in there if (folder / name).read_bytes() != contents[name]]:
            raise CourseError(
                f"{folder / changed[0]} and {len(changed) - 1} more are changed, or of another version, and would be "
                "lost. Move them away, or name a new folder."
            )
        for name in out.manifest.written.keys() - contents.keys():
            out.remove(name)
        for name, content in contents.items():
            out.write(name, content)
        _add_wheels(wheels, system, python)


def _add_wheels(wheels: Path, system: str, python: str) -> None:
    # The lock can differ within one Python, as between 3.11.4 and 3.11.5.
    newest, oldest = f"{python}.99", f"{python}.0"
    pins = pins_for(system, newest)
    _download(wheels, system, newest, "--no-deps", *pins)
    if older := [pin for pin in pins_for(system, oldest) if pin not in pins]:
        _download(wheels, system, oldest, "--no-deps", *older)
    builders = tomllib.loads((files.ROOT / "pyproject.toml").read_text("utf-8"))["build-system"]["requires"]
    _download(wheels, system, oldest, *builders, "editables")  # start.py installs the course itself with these


def packed_files() -> list[Path]:
    found = [path for at, names in _PACKED.items() for name in names.split() for path in (files.ROOT / at).glob(name)]
    return [*filter(Path.is_file, found), *Selection().notebooks(), *course_files.project_files()]


def pins_for(system: str, python: str) -> list[str]:
    """The lock as another computer would read it. pip would judge its markers by this one."""
    platform, name, machine, _ = SYSTEMS[system]
    computer = {
        "sys_platform": platform,
        "platform_system": name,
        "platform_machine": machine,
        "os_name": "nt" if system == "windows" else "posix",
        "python_version": python.rpartition(".")[0],
        "python_full_version": python,
    }
    pins = map(Requirement, course_files.LOCK.read_text("utf-8").splitlines())
    return [f"{pin.name}{pin.specifier}" for pin in pins if not pin.marker or pin.marker.evaluate(computer)]


def _download(wheels: Path, system: str, python: str, *arguments: str) -> None:
    target = [f"--python-version={python}", *(f"--platform={tag}" for tag in SYSTEMS[system][3])]
    command = [sys.executable, "-m", "pip", "download", "--only-binary=:all:", f"--dest={wheels}", *target]
    if subprocess.call([*command, "--disable-pip-version-check", *arguments]):
        raise CourseError("The download did not finish. Check your connection and run the same command again.")

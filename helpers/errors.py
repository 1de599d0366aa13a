"""The one kind of error that is meant for a learner's eyes."""

from importlib import import_module


class CourseError(Exception):
    """A fault with a known cause. Its message says what to do next."""

    def _render_traceback_(self) -> list[str]:
        # Jupyter shows this in place of a page of library frames.
        return f"{type(self).__name__}: {self}".splitlines()


def check_loads(library: str) -> None:
    """For a compiled library whose Windows wheel needs a runtime that neither it nor Python brings."""
    try:
        import_module(library)
    except ImportError as error:
        raise CourseError(
            f'{library} does not load ({error}).\nOn Windows, install the "Microsoft Visual C++ Redistributable".'
        ) from None

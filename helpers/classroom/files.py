"""Another name for `helpers.files.write_whole`, kept for programs that import it from here."""

from helpers.files import write_whole

__all__ = ["write_whole"]

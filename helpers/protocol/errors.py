"""The two ways in which a request can fail."""

from openai import OpenAIError

from helpers.errors import CourseError


class ModelError(CourseError, OpenAIError):
    """No reply could be had. As an `OpenAIError` it passes through the SDK with no retry."""

    def __init__(self, message: str, status_code: int | None = None) -> None:
        super().__init__(message)
        self.status_code = status_code


class RefusedRequest(Exception):
    """A request that a provider would answer with an HTTP error."""

    def __init__(self, message: str, status: int = 400, code: str | None = None) -> None:
        super().__init__(message)
        self.status = status
        kind = "invalid_request_error" if status < 500 else "server_error"
        self.body = {"error": {"message": message, "type": kind, "param": None, "code": code}}

"""Run a copy of a learner's project on a scripted model, and use it as its customers and staff would."""

import json
import logging
import shutil
import tempfile
import traceback
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stderr, suppress
from importlib import import_module
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil

from helpers.exercises.exercise import NotStarted, Wrong
from helpers.models.scripted import Reply, ScriptedCall, scripted_model, tool_call
from helpers.protocol.messages import Json, text_of
from helpers.starter import PACKAGE, forget_starter, use_starter
from helpers.views.view import shorten


class Project:
    """The model makes the calls that a customer is given to make, and then repeats all that it was told."""

    def __init__(self, folder: Path, closing: ExitStack) -> None:
        self.package = folder / PACKAGE
        self.requests: list[Json] = []
        self.calls: list[ScriptedCall] = []
        self.cited: Json = {"file": "", "quote": ""}  # its reply to a call from inside a tool
        self.errors = BufferingHandler(capacity=10_000)
        self._service = closing.enter_context(ExitStack())

    def module(self, name: str) -> Any:
        return import_module(f"{PACKAGE}.{name}")

    def needs(self, **arguments: str) -> None:
        """Refuse a project that lacks one of these tools, or whose tool takes other arguments."""
        offered = {tool.name: tool for tool in self.module("tools").TOOLS}
        if not offered.keys() & arguments.keys():
            raise NotStarted(f"`TOOLS` in tools.py has no tool called `{next(iter(arguments))}` yet.")
        for name, wanted in arguments.items():
            if name not in offered or list(offered[name].args) != wanted.split():
                raise Wrong(f"`TOOLS` needs a tool `{name}({wanted})`. The model must choose no other argument.")

    def start(self) -> None:
        """Start the service, or start it again with nothing left in memory."""
        from fastapi.testclient import TestClient

        self._service.close()
        use_starter(self.package.parent)
        database = str(self.package.with_name("check.sqlite"))
        settings = self.module("settings").Settings(model_url="http://127.0.0.1", model_name="-", database=database)
        app = self.module("app").make_app(settings, scripted_model(self.reply))
        self.http = self._service.enter_context(TestClient(app))
        self.database = app.state.runner.database

    def reply(self, request: Json) -> Reply:
        self.requests.append(request)
        messages, tools = request["messages"], request.get("tools") or []
        if not tools:
            return json.dumps(self.cited)
        if len(tools) == 1:  # structured output, asked for as a call
            return tool_call(tools[0]["function"]["name"], **self.cited)
        if messages[-1]["role"] == "user" and self.calls:
            return {"tool_calls": self.calls}
        start = max(place for place, message in enumerate(messages) if message["role"] != "tool")
        return " ".join(text_of(message) for message in messages[start + 1 :]) or "Hello."

    def chat(self, user: str, staff: bool = False) -> "Chat":
        return Chat(self, user, staff)


class Chat:
    """One user's new thread."""

    def __init__(self, project: Project, user: str, staff: bool) -> None:
        self.project, self.user, self.staff = project, user, staff
        self.streamed = ""
        self.path = "/threads/" + self.send("POST", "/threads").json()["id"]

    def send(self, method: str, path: str, **body: object) -> Any:
        token = self.project.module("users").new_token(self.project.database, self.user, self.staff)
        headers = {"Authorization": f"Bearer {token}"}
        response = self.project.http.request(method, path, headers=headers, json=body or None)
        for record in self.project.errors.buffer:
            if record.exc_info and record.exc_info[1]:
                raise record.exc_info[1]
        if response.is_error:
            raise Wrong(f"Your service answered {response.status_code}: {shorten(response.text, 200)}")
        self.streamed += response.text
        return response

    @property
    def thread(self) -> Any:
        return self.send("GET", self.path).json()

    @property
    def waits_for(self) -> str | None:
        return pause["approver"] if (pause := self.thread["pause"]) else None

    @property
    def result(self) -> str:
        """What the model was last told by a tool."""
        messages = self.project.requests[-1]["messages"]
        return next((text_of(message) for message in reversed(messages) if message["role"] == "tool"), "")

    def ask(self, *calls: ScriptedCall) -> "Chat":
        self.project.calls = list(calls)
        self.send("POST", f"{self.path}/messages", text="Please help.")
        return self

    def decide(self, decision: str = "approve") -> "Chat":
        """Answer the pause, if it is the customer's."""
        if self.waits_for == "user":
            self.send("POST", f"{self.path}/decisions", pause_id=self.thread["pause"]["id"], decision=decision)
        return self

    def staff_decide(self, decision: str) -> "Chat":
        if self.waits_for != "staff":
            raise Wrong("The call did not wait for a member of staff.")
        staff, pause = self.project.chat("lola", staff=True), self.thread["pause"]["id"]
        staff.send("POST", f"/staff{self.path}/decisions", pause_id=pause, decision=decision)
        return self


@contextmanager
def copy_of(answer: object) -> Iterator[Project]:
    source = Path(answer, PACKAGE) if isinstance(answer, str | Path) else None
    if not (source and (source / "tools.py").is_file()):
        raise Wrong(f"Give the check the folder of your project, which holds {PACKAGE}/tools.py.")
    with ExitStack() as closing:
        folder = Path(closing.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))).resolve()
        shutil.copytree(source, folder / PACKAGE, ignore=shutil.ignore_patterns("__pycache__"))
        # An MCP server needs a real file for its errors, which a notebook does not have on every system.
        closing.enter_context(redirect_stderr(closing.enter_context((folder / "errors.log").open("w"))))
        closing.callback(_end_programs_in, folder)
        closing.callback(forget_starter)
        project = Project(folder, closing)
        closing.enter_context(patch.multiple(logging.getLogger(PACKAGE), handlers=[project.errors], propagate=False))
        try:
            use_starter(folder)
            yield project
        except Exception as error:
            raise Wrong(_explained(error, project.package)) from None


def _explained(error: Exception, package: Path) -> str:
    places = [(frame.filename, frame.lineno) for frame in traceback.extract_tb(error.__traceback__)]
    places += [(error.filename or "", error.lineno)] if isinstance(error, SyntaxError) else []
    own = [f"Line {line} of {Path(file).name}" for file, line in places if Path(file).is_relative_to(package)]
    words = str(error).replace(str(package), PACKAGE).partition("\n")[0]
    return f"{own[-1] if own else 'Your project'} raised {type(error).__name__}: {shorten(words, 220)}"


def _end_programs_in(folder: Path) -> None:
    for child in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if any(str(folder) in word for word in child.cmdline()):
                child.kill()

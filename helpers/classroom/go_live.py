"""Choose what answers the notebooks. It only prints and asks, so it is the same in any editor and in a terminal."""

import getpass
import os
from collections.abc import Callable, Sequence
from contextlib import suppress

from openai import OpenAIError

from helpers import extras
from helpers.classroom.env_file import file_to_write, save_settings
from helpers.classroom.model_trial import try_model
from helpers.editions.catalogue import _
from helpers.errors import CourseError, check_loads
from helpers.model_server import background, weights
from helpers.model_server.download import Refused
from helpers.models.clients import show_setup
from helpers.models.providers import listing
from helpers.settings import (
    OPENAI_URL,
    current_values,
    folders_to_search,
    host_of,
    is_loopback,
    load_settings,
    without_route,
)

Changes = dict[str, str]
_LONGEST_LIST = 30


class _Cancelled(Exception):
    """The learner said no, or pressed only Enter."""


def go_live() -> None:
    """Ask what should answer your notebooks, try it, and save it in `.env`. It also goes back to the recordings."""
    if not folders_to_search():
        raise CourseError("COURSE_DOTENV is off, so no setting can be saved.")
    ways: dict[str, Callable[[], Changes]] = {
        _("The course's model, on this computer. Free. A download of 1.5 GB, and 3 GB of memory"): _the_courses_model,
        _("A server that already runs on this computer: Ollama, llama.cpp or LM Studio"): _a_server_here,
        _("A provider on the internet, or any other address"): _a_provider,
        _("Only vectors for your own texts, in lessons 13 and 14. A download of 90 MB"): _only_vectors,
        _("The recordings. This also stops the course's model"): _recordings,
    }
    try:
        _save(ways[_choose(_("What should answer your notebooks?"), list(ways))]())
    except (_Cancelled, EOFError, NotImplementedError):  # the last is a notebook that runs with nobody there
        print(_("Your settings are as they were."))
    except (CourseError, OpenAIError, OSError) as fault:
        raise CourseError(f"{fault}\nYour settings are as they were.") from None


def _the_courses_model() -> Changes:
    if not (weights.has_model() and weights.has_embedding_model()):
        _confirm_download("90 MB" if weights.model_path().exists() else "1.5 GB", "local")
        extras.install("local")
        check_loads("xllamacpp")
        try:
            weights.ensure_model()
        except Refused as refusal:
            _confirm(f"{refusal}\nFetch the original weights instead (5.1 GB; 6.6 GB of disk), and convert them here?")
            weights.ensure_converted()
        weights.ensure_embedding_model()
    is_elsewhere = not is_loopback(current_values().get("COURSE_LOCAL_URL", "http://localhost"))
    return _tried({"COURSE_BACKEND": "local"} | ({"COURSE_LOCAL_URL": ""} if is_elsewhere else {}))


def _only_vectors() -> Changes:
    if not weights.has_embedding_model():
        _confirm_download("90 MB", "vectors")
        extras.install("vectors")
        weights.ensure_embedding_model()
    check_loads("onnxruntime")
    from helpers.model_server.embedder import Embedder

    Embedder().reply({"input": ["Does it work?"]})
    print(_("Vectors work."))
    return {} if current_values().get("COURSE_BACKEND", "").lower() == "api" else {"COURSE_BACKEND": "local"}


def _a_server_here() -> Changes:
    found: dict[str, tuple[str, str]] = {}
    for server, url in listing.ON_THIS_COMPUTER.items():
        with suppress(CourseError):
            found |= {f"{model} ({server})": (url, model) for model in listing.list_models(url, seconds=3)}
    if not found:
        places = ", ".join(f"{server} at {host_of(url)}" for server, url in listing.ON_THIS_COMPUTER.items())
        raise CourseError(f"No server has a model: {places}. Start one, and load a model. For another port, choose 3.")
    url, model = found[_choose(_("Which model? It must be able to call tools."), list(found))]
    return _tried(_provider_settings(url, "", model))


def _a_provider() -> Changes:
    name = _choose(_("Which provider?"), [*listing.HOSTED, _("Another address")])
    url = listing.HOSTED.get(name) or without_route(_ask(_("The address, which usually ends in /v1:")))
    load_settings(_provider_settings(url, "unchecked", "unchecked"))  # a wrong address is named before the key is asked
    saved = current_values().get("OPENAI_API_KEY", "") if _is_the_provider(url) else ""
    on_enter = _("Press only Enter to keep the saved one:") if saved else _("Press only Enter to use none:")
    key = getpass.getpass(_("Paste your key. It is not shown.") + f" {on_enter} ").strip() or saved
    load_settings(_provider_settings(url, key, "unchecked"))
    models: list[str] = []
    with suppress(CourseError):  # not every provider has a list. The trial explains any other fault.
        models = listing.list_models(url, key)
    model = _choose_model(models)
    question = _("Try {model} with four short calls? {host} may charge for them, and for each cell from now on.")
    _confirm(question.format(model=model, host=host_of(url)))
    return _tried(_provider_settings(url, key, model))


def _recordings() -> Changes:
    has_live_tools = current_values().get("COURSE_TOOLS", "").lower() == "live"  # no recording has seen their results
    return {"COURSE_BACKEND": "recorded"} | ({"COURSE_TOOLS": "sample"} if has_live_tools else {})


def _is_the_provider(url: str) -> bool:
    return without_route(current_values().get("OPENAI_BASE_URL", OPENAI_URL)) == url


def _provider_settings(url: str, key: str, model: str) -> Changes:
    of_the_old_one = {} if _is_the_provider(url) else {"OPENAI_EMBEDDING_MODEL": "", "COURSE_REQUEST_OPTIONS": ""}
    return {
        "COURSE_BACKEND": "api",
        "OPENAI_BASE_URL": url,
        "OPENAI_API_KEY": key,
        "OPENAI_MODEL": model,
    } | of_the_old_one


def _tried(changes: Changes) -> Changes:
    print(_("Trying the model. On this computer, that can take a minute."), flush=True)
    print(try_model(load_settings(changes)))
    return changes


def _save(changes: Changes) -> None:
    save_settings(path := file_to_write(), changes)
    print(_("Saved in {path}. Keep that file private.").format(path=path))
    values = current_values()
    if hidden := [name for name in changes if name in os.environ and values.get(name, "") != changes[name]]:
        print(f"Your environment sets {', '.join(hidden)}. That is ignored here, but wins over .env in a new process.")
        # An address and its key go together, or the key would be taken for OpenAI's.
        for name in [*hidden, *["OPENAI_API_KEY"] * ("OPENAI_BASE_URL" in hidden)]:
            os.environ.pop(name, None)
    if load_settings().backend != "local":
        background.stop()
    show_setup()


def _confirm_download(size: str, extra: str) -> None:
    if extras.is_installed(extra):
        question = _("Download {size} from huggingface.co?")
    else:
        question = _("Download {size} from huggingface.co, and the libraries that run it?")
    _confirm(f"{question.format(size=size)} " + _("If the line drops, it goes on next time."))


def _choose_model(models: list[str]) -> str:
    while len(models) > _LONGEST_LIST:
        part = _ask(f"It has {len(models)} models. Type the name of one, or a part of it:")
        if part in models:
            return part
        models = [model for model in models if part.lower() in model.lower()] or models
    return _choose(_("Which model? It must be able to call tools."), models) if models else _ask(_("The model's name:"))


def _choose(question: str, options: Sequence[str]) -> str:
    numbered = {str(number): option for number, option in enumerate(options, 1)}
    print(question, *(f"  {number}. {option}" for number, option in numbered.items()), sep="\n", flush=True)
    prompt = _("Type a number from 1 to {last}, or only Enter to stop:").format(last=len(options))
    while (answer := _ask(prompt).rstrip(".")) not in numbered:
        pass
    return numbered[answer]


def _confirm(question: str) -> None:
    print(question, flush=True)
    if _ask(_("Type yes to go on:")).lower() not in ("y", "yes"):
        raise _Cancelled


def _ask(prompt: str) -> str:
    if answer := input(f"{prompt} ").strip():
        return answer
    raise _Cancelled

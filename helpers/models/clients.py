"""The real `openai` and LangChain clients, set up for the chosen backend."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import httpx2
from openai import OpenAI

from helpers.models.backends import following_settings, local_model_name
from helpers.models.embeddings import embed, embedding_settings
from helpers.models.recordings import Recordings, own_folder
from helpers.models.transport import Backend, CourseTransport
from helpers.protocol.messages import Json
from helpers.settings import Settings, load_settings

if TYPE_CHECKING:
    from langchain_openai import ChatOpenAI, OpenAIEmbeddings

# The transport knows the real address and key, so no client object can show or leak them.
_CONNECTION: dict[str, Any] = {"base_url": "http://course.invalid/v1", "api_key": "unused", "max_retries": 0}


def model_name() -> str:
    """The name to send as `model`."""
    return load_settings().model


def openai_client() -> OpenAI:
    """An `openai.OpenAI` client whose replies come from the chosen backend."""
    return client_on(following_settings(), load_settings().timeout, embed)


def chat_model(**options: Any) -> "ChatOpenAI":
    """A `ChatOpenAI` model whose replies come from the chosen backend. Options go to `ChatOpenAI`."""
    settings = load_settings()
    timeout = options.get("timeout")  # the backend makes the real call, so it must know
    backend = following_settings(timeout if isinstance(timeout, int | float) else None, keeps_model="model" in options)
    return model_on(backend, **{"model": settings.model, "timeout": settings.timeout, **options})


def embedding_model() -> "OpenAIEmbeddings":
    """An `OpenAIEmbeddings` model whose vectors come from the chosen backend."""
    from langchain_openai import OpenAIEmbeddings

    settings = embedding_settings()
    http = _http_clients(CourseTransport(following_settings(), embed))
    # With the check, it would download OpenAI's tokenizer, and send token numbers in place of texts.
    return OpenAIEmbeddings(
        **_CONNECTION, **http, model=settings.model, check_embedding_ctx_length=False, chunk_size=64
    )


def client_on(backend: Backend, timeout: float, embeddings: Callable[[Json], Json] | None = None) -> OpenAI:
    http = httpx2.Client(transport=CourseTransport(backend, embeddings))
    return OpenAI(**_CONNECTION, timeout=timeout, http_client=http)


def model_on(backend: Backend, **options: Any) -> "ChatOpenAI":
    from langchain_openai import ChatOpenAI

    defaults: dict[str, Any] = {"use_responses_api": False, "stream_usage": True}
    return ChatOpenAI(**(_CONNECTION | _http_clients(CourseTransport(backend)) | defaults | options))


def _http_clients(transport: CourseTransport) -> dict[str, Any]:
    plain, waiting = httpx2.Client(transport=transport), httpx2.AsyncClient(transport=transport)
    return {"http_client": plain, "http_async_client": waiting, "openai_proxy": None}


def describe_setup() -> str:
    """Which backend, model and tool data are in use."""
    settings = load_settings()
    source = {
        "recorded": "real replies, saved earlier and played back",
        "local": "recordings where they match, else the model on this computer",
        "api": f"live replies from {httpx2.URL(settings.base_url).host}",
    }[settings.backend]
    lines = [
        f"Backend: {settings.backend} ({source})",
        f"Model:   {_who_answers(settings)}",
        f"Tools:   {settings.tools} data",
    ]
    if settings.overridden:
        lines.append(f"Your environment sets {', '.join(settings.overridden)}, and that wins over .env.")
    return "\n".join(lines)


def _who_answers(settings: Settings) -> str:
    if settings.backend == "api":
        return settings.model
    names = [settings.model]
    if settings.backend == "local":
        names.append(local_model_name(settings) or "none, since no local model is running")
    models = " where it has a recording, else ".join(dict.fromkeys(names))
    folder = own_folder()
    return f"{', '.join(Recordings(folder).models())} where {folder} has a reply, else {models}" if folder else models


def show_setup() -> None:
    """Print which backend, model and tool data are in use."""
    print(describe_setup())

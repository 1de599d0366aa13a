"""The providers and servers that the course knows, and the models that one has."""

import httpx2

from helpers.models.providers.connection import http_client
from helpers.models.providers.redact import clean
from helpers.protocol.errors import ModelError
from helpers.settings import OPENAI_URL, host_of

HOSTED = {
    "OpenAI": OPENAI_URL,
    "Gemini": "https://generativelanguage.googleapis.com/v1beta/openai",
    "Groq": "https://api.groq.com/openai/v1",
    "OpenRouter": "https://openrouter.ai/api/v1",
}
ON_THIS_COMPUTER = {
    "Ollama": "http://localhost:11434/v1",
    "llama.cpp": "http://127.0.0.1:8080/v1",
    "LM Studio": "http://localhost:1234/v1",
}


def list_models(url: str, key: str = "", seconds: float = 15) -> list[str]:
    try:
        with http_client(url, seconds) as http:
            response = http.get(f"{url}/models", headers={"Authorization": f"Bearer {key}"} if key else {})
        return sorted(clean(str(model["id"]), key) for model in response.raise_for_status().json()["data"] or [])
    except (httpx2.HTTPError, ValueError, LookupError, TypeError):
        raise ModelError(f"{host_of(url)} gave no list of models.") from None

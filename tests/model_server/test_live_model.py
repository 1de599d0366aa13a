"""The real llama.cpp, through `agent-course serve`, with no recording in front of it."""

import json
import math
import socket
import subprocess
import sys
from contextlib import contextmanager

import jsonschema
import openai
import pytest
from langchain_core.tools import tool

import helpers
from helpers.model_server import weights
from helpers.settings import LOCAL_MODEL

pytestmark = pytest.mark.live

# Small enough to convert afresh in every run, so that a file from an earlier run cannot hide a fault.
TINY_NAME = "SmolLM2-135M-Instruct"
TINY = weights.Model(
    TINY_NAME, f"HuggingFaceTB/{TINY_NAME}", "12fd25f77366fa6b3b4b768ec3050bf629380bac", "Q8_0", 0.3, 0.2
)
ROOMS = {"type": "integer", "minimum": 100, "maximum": 120}
ORDER = {"type": "object", "properties": {"room": ROOMS, "meal": {"enum": ["plov"]}}, "required": ["room", "meal"]}
ORDER_TOOL = {"type": "function", "function": {"name": "order", "parameters": ORDER}}


def fetched(download, *arguments):
    try:
        return download(*arguments)
    except weights.DownloadError as refusal:
        pytest.skip(f"THE LOCAL MODEL WAS NOT TESTED. {refusal}")  # .ci/run looks for these words


@contextmanager
def serving(*options):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [sys.executable, "-m", "helpers", "serve", "--port", str(port), *options]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            assert any("is ready" in line for line in server.stdout)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


@pytest.fixture(scope="module")
def tiny_server(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_MODEL_DIR", str(tmp_path_factory.mktemp("model")))
        path = fetched(weights.ensure_model, TINY)
    with serving("--gguf", str(path)) as url, openai.OpenAI(base_url=url, api_key="none", max_retries=0) as client:
        yield client


@pytest.fixture
def ask_tiny(tiny_server):
    def ask(text, **options):
        messages = [{"role": "user", "content": text}]
        reply = tiny_server.chat.completions.create(model="any", messages=messages, **options)
        assert reply.model == TINY_NAME
        return reply.choices[0]

    return ask


def test_a_converted_model_reads_its_prompt_in_order(ask_tiny):
    """Copying needs the rotary positions. With their halves in the wrong order, it fails."""
    sentence = "seven purple camels carried the old piano up the hill"
    assert sentence in ask_tiny(f'Repeat after me: "{sentence}"', max_tokens=30).message.content.lower()


def test_the_grammar_holds_a_weak_model_to_a_schema(ask_tiny):
    calls = ask_tiny("Sing a song.", tools=[ORDER_TOOL], tool_choice="required").message.tool_calls
    assert {call.function.name for call in calls} == {"order"}
    wanted = {"type": "json_schema", "json_schema": {"name": "order", "schema": ORDER}}
    for text in [
        *(call.function.arguments for call in calls),
        ask_tiny("Sing.", response_format=wanted).message.content,
    ]:
        jsonschema.validate(json.loads(text), ORDER)


def test_temperature_0_takes_the_likeliest_token_and_a_high_one_does_not(ask_tiny):
    choice = ask_tiny("Name a city.", max_tokens=1, logprobs=True, top_logprobs=3)
    chances = {each.token: math.exp(each.logprob) for each in choice.logprobs.content[0].top_logprobs}
    assert len(chances) == 3
    assert 0 < sum(chances.values()) < 1
    assert choice.message.content == max(chances, key=chances.get).lstrip()
    for temperature, is_varied in [(0, False), (1.5, True)]:
        replies = {
            ask_tiny("Name a city.", max_tokens=5, temperature=temperature, seed=n).message.content for n in range(4)
        }
        assert (len(replies) > 1) == is_varied


def test_a_prompt_past_the_context_is_refused(ask_tiny):
    with pytest.raises(openai.BadRequestError, match="maximum context length is 4096"):
        ask_tiny("word " * 5000)


def test_a_file_that_is_no_model_is_named(tmp_path):
    (tmp_path / "half.gguf").write_bytes(b"GGUF")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        options = ["--port", str(probe.getsockname()[1]), "--gguf", tmp_path / "half.gguf"]
    ended = subprocess.run([sys.executable, "-m", "helpers", "serve", *options], capture_output=True, text=True)
    assert f"could not load {tmp_path / 'half.gguf'}" in ended.stderr
    assert "Traceback" not in ended.stderr


def test_the_served_embeddings_are_the_recorded_ones_and_a_long_text_is_refused(tiny_server):
    fetched(weights.ensure_embedding_model)
    texts = ["Can my puppy come along?", "I do not eat meat."]
    served = tiny_server.embeddings.create(model="any", input=[*texts, "Хива"]).data
    for item, recorded in zip(served, helpers.embedding_model().embed_documents(texts), strict=False):
        assert item.embedding == pytest.approx(recorded, abs=1e-4)
    assert len(served[2].embedding) == 384
    with pytest.raises(openai.BadRequestError, match="at most 256 tokens"):
        tiny_server.embeddings.create(model="any", input="word " * 300)


@tool
def guide_of(city: str) -> str:
    """Get the name of our guide in a city."""
    return "Nodira" if "Khiva" in city else "Farrukh"


@tool
def phone_of(guide: str) -> str:
    """Get a guide's phone extension, given the guide's name."""
    return {"Nodira": "Extension 4471", "Farrukh": "Extension 9026"}.get(guide, "Error: no such guide.")


def test_the_courses_model_uses_one_result_in_the_next_call(monkeypatch):
    fetched(weights.ensure_model, weights.DEFAULT)
    with serving() as url, helpers.watch() as seen:
        for name, value in {"COURSE_BACKEND": "api", "OPENAI_BASE_URL": url, "OPENAI_MODEL": LOCAL_MODEL}.items():
            monkeypatch.setenv(name, value)
        agent = helpers.build_agent(helpers.chat_model(timeout=900), [guide_of, phone_of])
        messages = agent.invoke({"messages": ["What is the extension of our guide in Khiva?"]})["messages"]
    # The number is invented, so the model can have it only from the tools.
    assert "4471" in messages[-1].text
    assert all(message.text for message in messages), "Each call comes with its thought."
    assert {(call.source, call.reply["model"]) for call in seen} == {("api", LOCAL_MODEL)}
    assert all(call.input_tokens and call.output_tokens for call in seen)

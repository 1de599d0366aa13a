"""The real llama.cpp, through `agent-course serve`, with no recording in front of it."""

import json
import math
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import jsonschema
import openai
import pytest
from langchain_core.tools import tool

import helpers
from helpers.model_server import background, weights
from helpers.model_server.download import DownloadError
from helpers.models.providers.listing import list_models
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
    except DownloadError as refusal:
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
def tiny_model(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("COURSE_MODEL_DIR", str(tmp_path_factory.mktemp("model")))
        return fetched(weights.ensure_converted, TINY)


@pytest.fixture(scope="module")
def tiny_server(tiny_model):
    with (
        serving("--gguf", str(tiny_model)) as url,
        openai.OpenAI(base_url=url, api_key="none", max_retries=0) as client,
    ):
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
    fetched(weights.ensure_converted, weights.DEFAULT)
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


def answers(url):
    with suppress(helpers.CourseError):
        return list_models(url, seconds=5)


def wait_until_stopped(url):
    deadline = time.monotonic() + 2 * background.GRACE_SECONDS
    while answers(url):
        assert time.monotonic() < deadline, "The server is still there."
        time.sleep(0.2)


def test_notebooks_share_one_server_that_ends_with_the_last_of_them_or_when_it_is_told(
    tiny_model, tmp_path, monkeypatch
):
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}/v1"
    for name, value in {"COURSE_BACKEND": "local", "COURSE_LOCAL_URL": url, "COURSE_MODEL_DIR": str(tmp_path)}.items():
        monkeypatch.setenv(name, value)
    shutil.copy(tiny_model, weights.model_path())
    code = "import helpers; helpers.chat_model(max_tokens=1).invoke('Say hello.'); print('asked', flush=True); input()"
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    notebooks = [subprocess.Popen([sys.executable, "-c", code], text=True, **pipes) for _ in range(2)]
    try:
        assert [each.stdout.readline() for each in notebooks] == ["asked\n"] * 2
        notebooks[0].kill()
        time.sleep(background.GRACE_SECONDS + 2)
        assert answers(url)
    finally:
        for each in notebooks:
            each.kill()
    assert sum("Starting the local model" in each.communicate()[1] for each in notebooks) == 1
    wait_until_stopped(url)
    assert helpers.chat_model(max_tokens=1).invoke("Say hello.").text
    background.stop()
    wait_until_stopped(url)


def test_vectors_cost_one_small_download_and_no_server(learner_folder, stand_in, tmp_path, monkeypatch):
    stand_in.stop()
    (learner_folder / ".env").write_text(f"COURSE_LOCAL_URL={stand_in.url}")
    monkeypatch.setenv("COURSE_MODEL_DIR", str(tmp_path / "models"))
    fetched(weights.ensure_embedding_model)
    monkeypatch.setattr("builtins.input", lambda prompt: "4")
    helpers.go_live()
    dog, puppy, tax = helpers.embedding_model().embed_documents(["My dog barks", "A puppy growls", "Pay the tax"])
    assert math.dist(dog, puppy) < math.dist(dog, tax)
    assert sum(path.stat().st_size for path in (tmp_path / "models").rglob("*")) < 95e6

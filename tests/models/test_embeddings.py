"""Embeddings through the real clients: recorded, from a stand-in for the local server, and from a provider."""

import asyncio
import json

import numpy as np
import openai
import pytest

import helpers
from helpers.models.backends import RECORD_INTO
from helpers.models.embeddings import file_name
from helpers.models.missing import NoRecording
from helpers.models.recordings import FORMAT, SHIPPED
from helpers.protocol.messages import embedding_reply
from helpers.protocol.validation import MOST_TEXTS
from helpers.settings import EMBEDDING_MODEL
from tests.stand_in import KEY, Reply, refuses

PUPPY, MEAT = "Can my puppy come along?", "I do not eat meat."
ONE_TWO = "AACAPwAAAEA="  # 1.0 and 2.0


def embeds(model=EMBEDDING_MODEL):
    return lambda request: Reply(embedding_reply(request, model, [ONE_TWO] * len(request["input"]), 4))


@pytest.fixture
def local(stand_in, monkeypatch):
    monkeypatch.setenv("COURSE_BACKEND", "local")
    monkeypatch.setenv("COURSE_LOCAL_URL", f"{stand_in.url}/v1")
    stand_in.will_send(embeds())
    return stand_in


def test_every_shipped_vector_is_the_real_models_and_has_length_1():
    stored = {path.name: json.loads(path.read_bytes()) for path in (SHIPPED / EMBEDDING_MODEL).iterdir()}
    texts = [each["request"]["input"][0] for each in stored.values()]
    assert list(map(file_name, texts)) == list(stored)
    assert {(each["format"], each["reply"]["model"]) for each in stored.values()} == {(FORMAT, EMBEDDING_MODEL)}
    assert all("onnxruntime" in each["reply"]["system_fingerprint"] for each in stored.values())
    vectors = np.array(helpers.embedding_model().embed_documents(texts))
    assert vectors.shape == (len(texts), 384)
    assert np.allclose(np.linalg.norm(vectors, axis=1), 1)


def test_a_text_has_one_vector_in_any_batch_form_or_client():
    model, create = helpers.embedding_model(), helpers.openai_client().embeddings.create
    puppy, meat = model.embed_query(PUPPY), asyncio.run(model.aembed_query(MEAT))
    assert puppy != meat
    assert model.embed_documents([MEAT, PUPPY, MEAT]) == [meat, puppy, meat]
    reply = create(model=EMBEDDING_MODEL, input=PUPPY, encoding_format="float")
    assert (reply.data[0].embedding, reply.usage.total_tokens) == (puppy, 8)


@pytest.mark.parametrize("text", [PUPPY.lower(), f"{PUPPY} ", "Хива", "../../x"])
def test_another_text_gets_no_recorded_vector(text):
    with pytest.raises(NoRecording, match="No embedding is recorded(.|\n)*go_live"):
        helpers.embedding_model().embed_query(text)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"input": " "}, "empty text"),
        ({"input": []}, "at least 1"),
        ({"input": [[1, 2]]}, "check_embedding_ctx_length"),
        ({"input": [PUPPY] * (MOST_TEXTS + 1)}, str(MOST_TEXTS)),
        ({"input": PUPPY, "dimensions": 10}, "384 dimensions"),
    ],
)
def test_a_bad_request_is_refused_with_its_cause(options, words):
    with pytest.raises(openai.BadRequestError, match=words):
        helpers.openai_client().embeddings.create(model=EMBEDDING_MODEL, **options)


def test_another_model_never_gets_these_vectors():
    with pytest.raises(helpers.CourseError, match="OPENAI_EMBEDDING_MODEL"):
        helpers.openai_client().embeddings.create(model="big-embedder", input=PUPPY)


def test_the_local_server_is_asked_only_for_what_is_not_recorded(local):
    known, new = helpers.embedding_model().embed_documents([PUPPY, "A new text"])
    assert (len(known), new) == (384, [1, 2])
    assert [(request.path, request.body["input"]) for request in local.requests] == [("/v1/embeddings", ["A new text"])]


def test_a_server_that_is_down_or_has_another_model_is_named(local):
    local.will_send(embeds("other"))
    with pytest.raises(helpers.CourseError, match="embeds with other"):
        helpers.embedding_model().embed_query("A new text")
    local.stop()
    with pytest.raises(NoRecording, match="go_live"):
        helpers.embedding_model().embed_query("A new text")


def test_a_provider_gets_no_text_and_the_local_server_no_key_until_a_model_is_named(api_provider, monkeypatch):
    monkeypatch.setenv("COURSE_LOCAL_URL", f"{api_provider.url}/local")
    api_provider.will_send(embeds())
    helpers.embedding_model().embed_documents([PUPPY, "A new text"])
    monkeypatch.setenv("OPENAI_EMBEDDING_MODEL", "big-embedder")
    assert helpers.embedding_model().embed_documents([PUPPY, MEAT]) == [[1, 2], [1, 2]]
    assert [(each.path, each.body["model"], each.headers["Authorization"]) for each in api_provider.requests] == [
        ("/local/embeddings", EMBEDDING_MODEL, None),
        ("/v1/embeddings", "big-embedder", f"Bearer {KEY}"),
    ]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (refuses(f"No such model for {KEY}", 404), "Check OPENAI_EMBEDDING_MODEL"),
        (Reply({"error": {"message": "Over quota"}}), "Over quota"),
        (Reply({"data": []}), "could not finish"),
        (Reply("<html>Sign in</html>"), "Sign in"),
    ],
)
def test_a_providers_fault_names_its_cause(reply, words, api_provider, monkeypatch):
    monkeypatch.setenv("OPENAI_EMBEDDING_MODEL", "big-embedder")
    api_provider.will_send(reply)
    with pytest.raises(helpers.CourseError, match=words) as fault:
        helpers.embedding_model().embed_query(PUPPY)
    assert KEY not in str(fault.value)


def test_your_own_recording_plays_back_and_a_damaged_one_is_named(learner_folder, local, monkeypatch):
    monkeypatch.setenv(RECORD_INTO, str(learner_folder / "recordings"))
    helpers.embedding_model().embed_documents([PUPPY, "Хива"])
    monkeypatch.delenv(RECORD_INTO)
    monkeypatch.setenv("COURSE_BACKEND", "recorded")
    assert helpers.embedding_model().embed_query("Хива") == [1, 2]
    [path] = learner_folder.rglob("*.json")
    path.write_text("{")
    with pytest.raises(helpers.CourseError, match=f"{path.name} is damaged"):
        helpers.embedding_model().embed_query("Хива")


@pytest.fixture
def embedder(api_provider, monkeypatch):
    monkeypatch.setenv("OPENAI_EMBEDDING_MODEL", "big-embedder")
    return api_provider


def numbers(request):
    """With no usage, out of order, and with no index where it is 0."""
    data = [{"index": place or None, "embedding": [float(text), 1.0]} for place, text in enumerate(request["input"])]
    return Reply({"data": data[::-1]})


@pytest.mark.parametrize(("most", "status"), [(10, 400), (32, 413), (1, 422)])
def test_a_batch_that_is_too_large_is_split_and_the_limit_is_met_only_once(embedder, most, status):
    embedder.will_send(lambda request: refuses("Too many", status) if request["input"][most:] else numbers(request))
    for _ in range(2):
        embedder.requests.clear()
        assert helpers.embedding_model().embed_documents(list(map(str, range(70)))) == [[n, 1] for n in range(70)]
    assert max(len(request.body["input"]) for request in embedder.requests) <= most


def test_a_refusal_of_every_batch_ends_soon(embedder):
    embedder.will_send(refuses("No such model"))
    with pytest.raises(openai.BadRequestError, match="No such model"):
        helpers.embedding_model().embed_documents(["1"] * 64)
    assert len(embedder.requests) == 7


def test_a_wait_that_is_named_in_the_body_is_kept(embedder):
    busy = Reply([{"error": {"code": 429, "details": [{"retryDelay": "40s"}]}}], 429)
    embedder.will_send(*[busy] * 3, numbers)
    assert (helpers.embedding_model().embed_query("7"), embedder.waits) == ([7, 1], [41])


@pytest.mark.parametrize("vector", [[1.0, 2.0], ONE_TWO])
@pytest.mark.parametrize(("wanted", "expected"), [("float", [1, 2]), ("base64", ONE_TWO)])
def test_the_provider_is_asked_for_no_form_and_the_client_gets_its_own(embedder, vector, wanted, expected):
    embedder.will_send(Reply({"data": [{"index": 0, "embedding": vector}]}))
    reply = helpers.openai_client().embeddings.create(model="big-embedder", input="1", encoding_format=wanted)
    assert reply.data[0].embedding == expected and "encoding_format" not in embedder.requests[0].body

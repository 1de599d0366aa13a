"""Matching, and recording from a stand-in provider into a temporary folder."""

import json
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from langchain_core.messages import ToolMessage
from langchain_core.utils.function_calling import convert_to_openai_tool

import helpers
from helpers.classroom.model_trial import QUESTION
from helpers.models.backends import RECORD_INTO
from helpers.models.matching import key_of
from helpers.models.missing import NoRecording
from helpers.models.recordings import FORMAT, SHIPPED, Recordings
from helpers.protocol.errors import ModelError
from helpers.protocol.validation import read_request
from helpers.settings import EMBEDDING_MODEL, LOCAL_MODEL, SettingsError
from tests.stand_in import KEY, Reply, calls, says

WEATHER = convert_to_openai_tool(helpers.get_weather)


def conversation(call_id="a", arguments='{"city": "Khiva"}', result="31", question="Is it warm?", **options):
    call = {"id": call_id, "type": "function", "function": {"name": "get_weather", "arguments": arguments}}
    messages = [
        {"role": "user", "content": question},
        {"role": "assistant", "content": None, "tool_calls": [call]},
        {"role": "tool", "tool_call_id": call_id, "content": result},
    ]
    return {"model": "m", "messages": messages, "tools": [WEATHER], "max_tokens": 50} | options


@pytest.mark.parametrize(
    "change",
    [
        {"call_id": "b"},
        {"arguments": '{"city":"Khiva"}'},
        {"question": [{"type": "text", "text": "Is it warm?"}]},
        {"max_tokens": None, "max_completion_tokens": 50},
        {"model": "other", "stream": True, "stream_options": {"include_usage": True}},
        {"tool_choice": "auto", "n": 1},
        {"tools": [convert_to_openai_tool(helpers.get_weather, strict=True)]},
    ],
    ids=str,
)
def test_ids_and_spellings_do_not_count(change):
    assert key_of(conversation(**change)) == key_of(conversation())


@pytest.mark.parametrize(
    "change",
    [
        {"question": "Is it warm? "},
        {"arguments": '{"city": "Oslo"}'},
        {"result": "32"},
        {"tools": []},
        {"tools": [{"function": WEATHER["function"] | {"description": "Weather."}}]},
        {"tool_choice": "required"},
        {"response_format": {"type": "json_object"}},
        {"temperature": 0},
        {"seed": 0},
        {"max_tokens": 51},
        {"an_option_of_the_future": False},
    ],
    ids=str,
)
def test_all_that_shapes_a_reply_counts(change):
    assert key_of(conversation(**change)) != key_of(conversation())


def test_every_shipped_recording_is_whole_real_and_free_of_keys():
    model = LOCAL_MODEL
    paths, recordings = sorted((SHIPPED / model).iterdir()), Recordings(SHIPPED / model)
    assert paths
    assert {folder.name for folder in SHIPPED.iterdir()} == {LOCAL_MODEL, EMBEDDING_MODEL}
    for path in paths:
        text = path.read_text("utf-8")
        stored = json.loads(text)
        request = read_request(json.dumps(stored["request"]).encode())
        assert (stored["format"], stored["model"], stored["reply"]["model"]) == (FORMAT, model, model), path
        assert "llama.cpp" in stored["runtime"], path
        assert stored["seconds"] > 0, path
        assert stored["reply"]["usage"]["total_tokens"] > 0, path
        # The name was made from the request, so this fails if the request or the matching has changed since.
        assert path.name.endswith(f"-{key_of(request)[:10]}.json"), path
        assert recordings.find(request).reply == stored["reply"], path
        assert not re.search(r"(?i)authorization|api[_-]key|bearer |\b(sk-|gsk_)[\w-]{16}", text), path


def test_both_clients_get_the_same_recording_streamed_or_not():
    with helpers.watch() as seen:
        raw = helpers.openai_client().chat.completions.create(model=helpers.model_name(), messages=QUESTION)
        streamed = "".join(piece.text for piece in helpers.chat_model().stream(QUESTION))
    assert "Tashkent" in streamed
    assert streamed == raw.choices[0].message.content
    assert [call.source for call in seen] == ["recorded", "recorded"]


def test_an_edited_prompt_is_shown_what_differs_and_how_to_go_live():
    with pytest.raises(NoRecording) as caught:
        helpers.chat_model().invoke([QUESTION[0], ("user", "What is the capital city of Uzbekistan?")])
    lines = str(caught.value).splitlines()
    assert lines[1:3] == [
        "  yours:    user: What is the capital city of Uzbekistan?",
        f"  recorded: user: {QUESTION[1]['content']}",
    ]
    assert "Undo your edit" in lines[3] and "helpers.go_live()" in lines[3]


def test_an_unrelated_recording_is_not_quoted():
    with pytest.raises(NoRecording) as caught:
        helpers.chat_model().invoke([QUESTION[0], ("user", "What is the price of gold?")])
    assert not re.search("nearest|recorded:|Undo", str(caught.value))
    assert "helpers.go_live()" in str(caught.value)


def who_answers(messages):
    return helpers.chat_model().invoke(messages).response_metadata["model_name"]


@pytest.mark.parametrize("names_a_set", [False, True])
def test_a_notebook_gets_the_local_models_replies(capsys, names_a_set):
    if names_a_set:
        helpers.use_recordings(LOCAL_MODEL)
    assert who_answers(QUESTION) == helpers.model_name() == LOCAL_MODEL
    helpers.show_setup()
    assert f"Model:   {LOCAL_MODEL}\n" in capsys.readouterr().out
    with pytest.raises(NoRecording):
        who_answers([QUESTION[0], ("user", "Book a train to Samarkand.")])


def test_a_set_that_the_course_lacks_is_refused_with_the_upgrade_step():
    with pytest.raises(SettingsError, match="(?s)no recordings of 'Later'.*Update the course.*python start.py"):
        helpers.use_recordings("Later")


def test_a_recording_is_not_passed_off_as_another_models():
    with pytest.raises(ModelError, match="and not of big-model"):
        helpers.chat_model(model="big-model").invoke(QUESTION)


@pytest.fixture
def recorder(learner_folder, api_provider, monkeypatch):
    api_provider.folder = learner_folder.parent / "recordings"
    monkeypatch.setenv(RECORD_INTO, str(api_provider.folder))
    return api_provider


def play_back(monkeypatch):
    monkeypatch.delenv(RECORD_INTO)
    monkeypatch.setenv("COURSE_BACKEND", "recorded")


def test_a_stronger_model_replaces_a_shipped_reply_and_is_named(recorder, monkeypatch, capsys):
    recorder.will_send(says("Тошкент."))
    assert "".join(piece.text for piece in helpers.chat_model().stream(QUESTION)) == "Тошкент."
    play_back(monkeypatch)
    assert helpers.chat_model().invoke(QUESTION).text == "Тошкент."
    helpers.show_setup()
    assert f"big-model where {recorder.folder} has a reply, else {LOCAL_MODEL}" in capsys.readouterr().out
    monkeypatch.setenv("COURSE_DOTENV", "off")
    assert "Tashkent" in helpers.chat_model().invoke(QUESTION).text
    assert len(recorder.requests) == 1


def test_a_conversation_with_a_tool_plays_back_and_shipped_replies_remain(recorder, monkeypatch):
    def talk():
        model = helpers.chat_model().bind_tools([helpers.get_weather])
        asked = model.invoke("Warm in Khiva?")
        return model.invoke(["Warm in Khiva?", asked, ToolMessage("31", tool_call_id=asked.tool_calls[0]["id"])]).text

    recorder.will_send(calls("get_weather", city="Khiva"), says("Yes."))
    talk()
    play_back(monkeypatch)
    assert (talk(), len(recorder.requests)) == ("Yes.", 2)
    assert "Tashkent" in helpers.chat_model().invoke(QUESTION).text


def test_a_saved_reply_is_reused_even_by_a_client_made_before_it(recorder):
    recorder.will_send(says("first"), says("second"))
    models = [helpers.chat_model(), helpers.chat_model()]
    assert [model.invoke(QUESTION).text for model in models] == ["first", "first"]


def test_two_who_record_one_question_at_once_go_on_from_the_same_reply(recorder, monkeypatch):
    both, texts = threading.Barrier(2), iter(["one", "two"])

    def reply(request):
        both.wait(30)
        return says(next(texts))

    recorder.will_send(reply)
    with ThreadPoolExecutor(2) as pool:
        heard = set(pool.map(lambda model: model.invoke("Hi").text, [helpers.chat_model(), helpers.chat_model()]))
    play_back(monkeypatch)
    assert heard == {helpers.chat_model().invoke("Hi").text}


def test_another_models_reply_never_joins_a_shipped_set(recorder, monkeypatch, tmp_path):
    monkeypatch.setattr("helpers.models.backends.SHIPPED", tmp_path)
    monkeypatch.setenv(RECORD_INTO, str(tmp_path.resolve() / LOCAL_MODEL))
    recorder.will_send(says("Hello"))
    with pytest.raises(ModelError, match="but the server runs big-model"):
        helpers.chat_model().invoke("Something new")
    assert not (tmp_path / LOCAL_MODEL).exists()


def test_a_recording_names_its_source_and_holds_no_key(recorder):
    recorder.will_send(says(f"Your key is {KEY}"))
    helpers.chat_model().invoke(QUESTION)
    (path,) = recorder.folder.iterdir()
    stored = json.loads(path.read_bytes())
    assert (stored["model"], stored["runtime"]) == ("big-model", f"127.0.0.1:{recorder.server_port}")
    assert KEY not in path.read_text("utf-8")


def test_a_fault_and_a_scripted_reply_are_not_recorded(recorder):
    recorder.will_send(Reply("no", 401))
    with pytest.raises(ModelError):
        helpers.chat_model().invoke(QUESTION)
    helpers.scripted_model(["staged"]).invoke(QUESTION)
    assert not recorder.folder.exists()


def test_a_stronger_model_on_the_local_server_replaces_a_shipped_reply(recorder, monkeypatch):
    monkeypatch.setenv("COURSE_BACKEND", "local")
    monkeypatch.setenv("COURSE_LOCAL_URL", recorder.url)
    recorder.will_send(says("Toshkent.", model="stronger"))
    helpers.chat_model().invoke(QUESTION)
    play_back(monkeypatch)
    assert who_answers(QUESTION) == "stronger"


def test_the_courses_own_set_gets_only_what_it_lacks(recorder, monkeypatch):
    monkeypatch.setenv("COURSE_BACKEND", "local")
    monkeypatch.setenv("COURSE_LOCAL_URL", recorder.url)
    monkeypatch.setenv(RECORD_INTO, str((SHIPPED / LOCAL_MODEL).resolve()))
    assert (who_answers(QUESTION), recorder.requests) == (LOCAL_MODEL, [])


def test_live_tool_results_are_not_recorded(recorder, monkeypatch):
    monkeypatch.setenv("COURSE_TOOLS", "live")
    with pytest.raises(SettingsError, match="COURSE_TOOLS=sample"):
        helpers.chat_model()


def test_a_folder_of_other_recordings_is_passed_over(learner_folder, capsys):
    (learner_folder / "recordings").mkdir()
    for name in ("interview.json", "._hello-0123456789.json"):
        (learner_folder / "recordings" / name).write_text("[]")
    helpers.show_setup()
    assert f"Model:   {LOCAL_MODEL}\n" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "damaged"),
        ("[]", "damaged"),
        ('{"format": 1, "reply": {}}', "damaged"),
        ('{"format": 99}', "newer version"),
    ],
)
def test_an_unreadable_recording_is_named(tmp_path, content, message):
    (tmp_path / "hello-0123456789.json").write_text(content)
    with pytest.raises(ModelError, match=f"hello-0123456789.json is .*{message}"):
        Recordings(tmp_path)

"""Going live, with typed answers and stand-ins. The real model's part is in model_server/test_live_model.py."""

import os
import random
import stat

import pytest

import helpers
from helpers.classroom.env_file import save_settings
from helpers.classroom.model_trial import QUESTION
from helpers.files import MANIFEST, ROOT
from helpers.model_server import weights
from helpers.model_server.download import Refused
from helpers.models.providers import listing
from helpers.settings import LOCAL_MODEL, load_settings, read_env_file
from tests.stand_in import KEY, Reply, calls, refuses, says
from tests.test_settings import AS_PEOPLE_SAVE_IT

ABLE = [says("Toshkent"), calls("get_weather", city="Tashkent"), says("Sunny"), says('{"city": "Tashkent"}')]
TABLE = listing.HOSTED | listing.ON_THIS_COMPUTER
OWN_QUESTION = [{"role": "user", "content": "Nobody has recorded this."}]


def models(*names):
    return Reply({"data": [{"id": name} for name in names]})


@pytest.fixture
def env(learner_folder):
    return learner_folder.parent / ".env"


@pytest.fixture
def go_live(env, stand_in, monkeypatch):
    """Type the answers. The table's addresses all lead to the stand-in."""
    monkeypatch.setattr(listing, "HOSTED", {"Sample": f"{stand_in.url}/hosted"})
    monkeypatch.setattr(listing, "ON_THIS_COMPUTER", {name: f"{stand_in.url}/{name}" for name in ["down", "up"]})

    def run(*answers, key=KEY, by=helpers.go_live):
        left = list(answers)
        monkeypatch.setattr("builtins.input", lambda prompt: left.pop(0))
        monkeypatch.setattr("getpass.getpass", lambda prompt: key)
        by()
        assert left == []

    return run


def test_a_provider_is_tried_and_saved_and_earlier_clients_follow_there_and_back(go_live, stand_in, env, capsys):
    client, name, model = helpers.openai_client(), helpers.model_name(), helpers.chat_model()
    stand_in.will_send(models("small", "big"), *ABLE, says("Live."))
    go_live("3", "1", "1", "yes")
    assert read_env_file(env) == {
        "COURSE_BACKEND": "api",
        "OPENAI_BASE_URL": f"{stand_in.url}/hosted",
        "OPENAI_API_KEY": KEY,
        "OPENAI_MODEL": "big",
    }
    assert os.name == "nt" or stat.S_IMODE(env.stat().st_mode) == 0o600
    assert client.chat.completions.create(model=name, messages=OWN_QUESTION).choices[0].message.content == "Live."
    assert model.invoke(OWN_QUESTION).text == "Live."
    assert {request.body["model"] for request in stand_in.requests[1:]} == {"big"}
    made_live = helpers.chat_model()
    go_live("5")
    assert {each.invoke(QUESTION).response_metadata["model_name"] for each in (model, made_live)} == {LOCAL_MODEL}
    assert KEY not in str(capsys.readouterr()) and len(stand_in.requests) == 7


def test_a_model_that_a_client_names_itself_is_never_swapped(go_live, stand_in):
    stand_in.will_send(models("small"), *ABLE, models("big"), *ABLE)
    go_live("3", "1", "1", "yes")
    named = helpers.chat_model(model="small")
    go_live("3", "1", "1", "yes", key="")
    named.invoke(OWN_QUESTION)
    last = stand_in.requests[-1]
    assert (helpers.model_name(), last.body["model"], last.headers["Authorization"]) == (
        "big",
        "small",
        f"Bearer {KEY}",
    )


@pytest.mark.parametrize(
    ("replies", "cause"),
    [([Reply(f"Bad key {KEY}", 401)], "was not accepted"), ([says("Hello")], "A tool call failed")],
)
def test_a_choice_that_does_not_work_is_not_saved(go_live, stand_in, env, replies, cause):
    stand_in.will_send(refuses("No list", 404), *replies)
    with pytest.raises(helpers.CourseError, match=f"(?s){cause}.*as they were") as fault:
        go_live("3", "2", f"{stand_in.url}/v1/chat/completions", "my-model", "y")
    assert env.read_text() == "" and KEY not in str(fault.value)


@pytest.mark.parametrize("answers", [[""], ["9", "one", ""], ["1", "no"], ["4", ""], ["3", "1", "1", "1"]])
def test_nothing_is_downloaded_or_paid_for_without_a_yes(go_live, stand_in, env, monkeypatch, answers):
    monkeypatch.setattr("helpers.extras.install", lambda extra: pytest.fail("It went on."))
    stand_in.will_send(models("big"))
    go_live(*answers)
    assert env.read_text() == "" and not any(request.body for request in stand_in.requests)


def test_a_wrong_address_or_key_is_named_before_anything_is_sent(go_live, stand_in):
    with pytest.raises(helpers.CourseError, match="whole web address"):
        go_live("3", "2", "localhost:11434")
    with pytest.raises(helpers.CourseError, match="holds a space"):
        go_live("3", "1", key="Bearer ключ")
    assert stand_in.requests == []


def test_a_long_list_of_models_is_narrowed_by_a_word(go_live, stand_in):
    stand_in.will_send(models(*(f"vendor/model-{number}" for number in range(300))), *ABLE)
    go_live("3", "1", "nothing like it", "MODEL-29", "2", "yes")
    assert helpers.model_name() == "vendor/model-290"


def test_a_server_on_this_computer_gets_no_old_key_and_the_old_settings_are_kept(go_live, stand_in, env):
    old = [f"OPENAI_API_KEY={KEY}", "OPENAI_MODEL=old", "OPENAI_EMBEDDING_MODEL=old-embedder"]
    env.write_text("\n".join(["# Mine", "OTHER_PROGRAM='a b'", *old]))
    stand_in.will_send(Reply("Not found", 404), models("small:3b"), *ABLE)
    go_live("2", "1")
    assert read_env_file(env) == {
        "COURSE_BACKEND": "api",
        "OPENAI_BASE_URL": f"{stand_in.url}/up",
        "OPENAI_MODEL": "small:3b",
    }
    assert {request.headers["Authorization"] for request in stand_in.requests} == {None}
    assert {"# Mine", "OTHER_PROGRAM='a b'", *(f"# {line}" for line in old)} <= set(env.read_text().splitlines())


def test_with_no_server_on_this_computer_it_says_where_it_looked(go_live, stand_in):
    stand_in.will_send(Reply({"data": None}))
    with pytest.raises(helpers.CourseError, match=f"down at 127.0.0.1:{stand_in.server_port}"):
        go_live("2")


def test_the_next_cell_is_live_even_if_the_environment_says_otherwise(go_live, stand_in, monkeypatch, capsys):
    shell = {"COURSE_BACKEND": "recorded", "OPENAI_BASE_URL": f"{stand_in.url}/old", "OPENAI_API_KEY": "of-the-shell"}
    for name, value in shell.items():
        monkeypatch.setenv(name, value)
    stand_in.will_send(models("big"), *ABLE)
    go_live("3", "1", "1", "yes")
    assert (load_settings().backend, load_settings().base_url, load_settings().api_key) == (
        "api",
        f"{stand_in.url}/hosted",
        KEY,
    )
    assert "Your environment sets COURSE_BACKEND" in capsys.readouterr().out and "OPENAI_API_KEY" not in os.environ


def test_a_refused_file_leads_to_the_offer_of_the_larger_download(go_live, monkeypatch, capsys):
    def refuse():
        raise Refused("The hub refuses it.")

    monkeypatch.setattr("helpers.extras.install", lambda extra: None)
    monkeypatch.setattr("helpers.classroom.go_live.check_loads", lambda library: None)
    monkeypatch.setattr(weights, "ensure_model", refuse)
    monkeypatch.setattr(weights, "ensure_converted", lambda: pytest.fail("Nobody agreed to 5.1 GB."))
    go_live("1", "yes", "no")
    assert "The hub refuses it.\nFetch the original weights instead (5.1 GB" in capsys.readouterr().out


def test_the_command_does_the_same_and_live_tools_go_back_too(go_live, command, env, learner_folder):
    env.write_text("COURSE_BACKEND=local\nCOURSE_TOOLS=live")
    go_live("5", by=lambda: command("setup", learner_folder))
    assert read_env_file(env) == {"COURSE_BACKEND": "recorded", "COURSE_TOOLS": "sample"}


def test_a_new_file_goes_to_the_top_of_the_copy(go_live, env, monkeypatch, learner_folder):
    env.unlink()
    (env.parent / MANIFEST).touch()
    monkeypatch.setattr("helpers.settings.folders_to_search", lambda: [learner_folder, env.parent])
    go_live("5")
    assert read_env_file(env) == {"COURSE_BACKEND": "recorded"}


@pytest.mark.parametrize("content", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_a_file_keeps_its_other_settings_however_it_was_saved(env, content):
    env.write_bytes(content)
    before = read_env_file(env)
    save_settings(env, {"OPENAI_MODEL": "new", "COURSE_TIMEOUT": "9"})
    assert read_env_file(env) == before | {"OPENAI_MODEL": "new", "COURSE_TIMEOUT": "9"}


@pytest.mark.parametrize("seed", range(10))
def test_any_value_is_read_back_as_it_was_given(env, seed):
    rng, expected = random.Random(seed), {}
    env.write_text("OPENAI_MODEL=a\nOPENAI_MODEL=b")
    for name in ["OPENAI_MODEL", *rng.choices(["OPENAI_MODEL", "OPENAI_API_KEY"], k=6)]:
        expected[name] = "".join(rng.choices("ab#'\"\\$={} ", k=rng.randint(0, 6))).strip()
        save_settings(env, {name: expected[name]})
        assert read_env_file(env) == {name: value for name, value in expected.items() if value}


def test_the_docs_have_each_address_of_the_table():
    page = (ROOT / "docs" / "models.md").read_text("utf-8")
    assert [name for name, url in TABLE.items() if f"| {name} | `{url}`" not in page] == []

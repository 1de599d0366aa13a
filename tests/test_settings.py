import os

import pytest

import helpers
from helpers import files
from helpers.settings import LOCAL_MODEL, NAMES, OPENAI_URL, SettingsError, load_settings
from tests.stand_in import refuses

LINES = ["COURSE_BACKEND=api", "OPENAI_BASE_URL=http://127.0.0.1:9/v1", "OPENAI_API_KEY=my-key", "OPENAI_MODEL=m:7b"]
PLAIN = "\n".join(LINES) + "\n"
WINDOWS = PLAIN.replace("\n", "\r\n")
AS_PEOPLE_SAVE_IT = {
    "plain": PLAIN.encode(),
    "no last newline": PLAIN.strip().encode(),
    "Notepad with a BOM": WINDOWS.encode("utf-8-sig"),
    "PowerShell's UTF-16": WINDOWS.encode("utf-16"),
    "a Russian comment in cp1251": f"# Мои настройки, никому не давать\r\n{WINDOWS}".encode("cp1251"),
    "a one-word comment in cp1251": f"# ключ\r\n{WINDOWS}".encode("cp1251"),
    "a Tajik comment": f"# Калиди ман барои дарсҳо\n{PLAIN}".encode(),
    "export and quotes": "".join("export {}='{}'\n".format(*line.split("=")) for line in LINES).encode(),
    "spaces and case": ("\n\n" + PLAIN.replace("=api", "=API").replace("=", " = ").replace("\n", "  \n")).encode(),
    "lower-case names": PLAIN.lower().encode(),
    "comments after values": PLAIN.replace("\n", "  # mine\n").encode(),
    "another program's lines": f"some: yaml\nPATH=$PATH:/opt\n{PLAIN}".encode(),
    "the endpoint's full address": PLAIN.replace("/v1", "/v1/chat/completions/").encode(),
}


@pytest.mark.parametrize("content", AS_PEOPLE_SAVE_IT.values(), ids=AS_PEOPLE_SAVE_IT)
def test_an_env_file_is_read_however_it_was_saved(learner_folder, content):
    (learner_folder / ".env").write_bytes(content)
    found = load_settings()
    assert [found.backend, found.base_url, found.api_key, found.model] == [line.split("=")[1] for line in LINES]


def test_the_example_file_gives_the_defaults_and_only_known_names(learner_folder):
    example = (files.ROOT / ".env.example").read_text("utf-8")
    (learner_folder / ".env").write_text(example, "utf-8")
    assert (load_settings().backend, load_settings().tools) == ("recorded", "sample")
    named = {line.removeprefix("# ").partition("=")[0] for line in example.splitlines()}
    assert {name for name in named if name.isidentifier()} <= set(NAMES)


def test_the_first_output_of_a_lesson(capsys):
    helpers.show_setup()
    assert capsys.readouterr().out.splitlines() == [
        "Backend: recorded (real replies, saved earlier and played back)",
        f"Model:   {LOCAL_MODEL}",
        "Tools:   sample data",
    ]


def test_a_key_in_the_environment_does_not_choose_the_provider(learner_folder, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "a-paid-key")
    monkeypatch.setenv("OPENAI_MODEL", "costly")
    found = load_settings()
    assert (found.backend, found.model, found.api_key) == ("recorded", LOCAL_MODEL, "")


def test_an_edit_counts_at_once_and_the_environment_is_left_alone(learner_folder):
    before = dict(os.environ)
    (learner_folder / ".env").write_text(PLAIN)
    assert helpers.model_name() == "m:7b"
    (learner_folder / ".env").write_text(PLAIN.replace("m:7b", "other"))
    assert helpers.model_name() == "other"
    assert dict(os.environ) == before


def test_the_nearest_file_counts_and_the_environment_wins(learner_folder, monkeypatch):
    (learner_folder.parent / ".env").write_text(PLAIN)
    assert load_settings().backend == "api"
    (learner_folder / ".env").write_text("COURSE_BACKEND=local")
    assert (load_settings().backend, load_settings().overridden) == ("local", ())
    monkeypatch.setenv("COURSE_BACKEND", "recorded")
    assert (load_settings().backend, load_settings().overridden) == ("recorded", ("COURSE_BACKEND",))


def test_tests_and_marking_read_no_file(learner_folder, monkeypatch):
    (learner_folder / ".env").write_text(PLAIN)
    monkeypatch.setenv("COURSE_DOTENV", "off")
    assert (load_settings().backend, load_settings().env_file) == ("recorded", None)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("COURSE_BACKEND=openai", "one of: recorded, local, api"),
        ("COURSE_TOOLS=real", "one of: sample, live"),
        ("COURSE_TOOLS=live", "cannot work with recorded replies"),
        ("COURSE_BACKEND=api", "needs OPENAI_MODEL"),
        ("COURSE_BACKEND=api\nOPENAI_MODEL=m", "needs OPENAI_API_KEY"),
        (PLAIN.replace("http://", ""), "OPENAI_BASE_URL must be a whole web address"),
        (PLAIN.replace(":9", ":port"), "OPENAI_BASE_URL must be a whole web address"),
        (PLAIN.replace("my-key", "Bearer my-key"), "OPENAI_API_KEY holds a space"),
        (PLAIN.replace("my-key", "“my-key”"), "OPENAI_API_KEY holds a space or a character"),
        *[
            (f"{PLAIN}COURSE_REQUEST_OPTIONS={value}", "must be a JSON object")
            for value in ("top_p=1", "[1]", "{'top_p': 1}", '{"top_p": NaN}', '{\n"top_p": 1}')
        ],
        (PLAIN + 'COURSE_REQUEST_OPTIONS={"stream": true}', "cannot set stream"),
        *[(f"COURSE_TIMEOUT={value}", "number of seconds above 0") for value in ("0", "-1", "nan", "2 minutes")],
        *[
            (line, "Write it as OPENAI_API_KEY=value")
            for line in (
                "set OPENAI_API_KEY=my-key",
                "OPENAI_API_KEY: my-key",
                '$env:OPENAI_API_KEY="my-key"',
                'OPENAI_API_KEY="my-key',
                '"OPENAI_API_KEY=my-key"',
            )
        ],
    ],
)
def test_a_setting_that_cannot_work_is_named_and_the_key_is_not(learner_folder, content, message):
    (learner_folder / ".env").write_text(content, "utf-8")
    with pytest.raises(SettingsError, match=message) as caught:
        helpers.show_setup()
    assert "my-key" not in str(caught.value)


def test_a_file_that_is_not_text_is_named(learner_folder):
    (learner_folder / ".env").write_bytes(bytes(range(256)) * 4)
    with pytest.raises(SettingsError, match="not a text file"):
        load_settings()


OURS, THEIRS = "http://127.0.0.1:9/v1", "http://127.0.0.1:19/v1"


@pytest.mark.parametrize("file_key", [None, "", "of-the-file"])
@pytest.mark.parametrize("file_url", [None, OURS, f"{OURS}/", OPENAI_URL])
@pytest.mark.parametrize("shell_key", [None, "of-the-shell"])
@pytest.mark.parametrize("shell_url", [None, OURS, THEIRS])
def test_a_key_goes_only_to_the_address_that_it_was_given_with(
    learner_folder, monkeypatch, shell_url, shell_key, file_url, file_key
):
    lines = {"COURSE_BACKEND": "api", "OPENAI_MODEL": "m", "OPENAI_BASE_URL": file_url, "OPENAI_API_KEY": file_key}
    (learner_folder / ".env").write_text("\n".join(f"{k}={v}" for k, v in lines.items() if v is not None))
    for name, value in {"OPENAI_BASE_URL": shell_url, "OPENAI_API_KEY": shell_key}.items():
        if value:
            monkeypatch.setenv(name, value)
    address = (shell_url or file_url or OPENAI_URL).rstrip("/")
    may_be_copied = shell_url == (file_url or "").rstrip("/")  # as by load_dotenv(), beside the shell's own key
    given = [(None if may_be_copied else shell_key, shell_url), (file_key, file_url)]
    key = next((key for key, url in given if key and (url or OPENAI_URL).rstrip("/") == address), "")
    if address == OPENAI_URL and not key:
        with pytest.raises(SettingsError, match="needs OPENAI_API_KEY"):
            load_settings()
    else:
        assert (load_settings().base_url, load_settings().api_key) == (address, key)


def test_a_provider_that_got_no_key_is_explained(learner_folder, monkeypatch, stand_in):
    (learner_folder / ".env").write_text(f"COURSE_BACKEND=api\nOPENAI_BASE_URL={stand_in.url}\nOPENAI_MODEL=m")
    monkeypatch.setenv("OPENAI_API_KEY", "of-the-shell")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "api-key: of-the-shell")
    stand_in.will_send(refuses("Who are you?", 401))
    with pytest.raises(helpers.CourseError, match="No key was sent.*both in .env"):
        helpers.chat_model().invoke("Hello")
    assert "of-the-shell" not in str(stand_in.requests[0].headers)


def test_in_vs_code_an_edit_wins_over_the_kernels_copy_of_the_file(learner_folder, monkeypatch):
    for line in [*LINES, "COURSE_TIMEOUT=5", "VSCODE_PID=1"]:
        monkeypatch.setenv(*line.split("="))
    (learner_folder / ".env").write_text(f"COURSE_BACKEND=api\nOPENAI_BASE_URL={THEIRS}\nOPENAI_MODEL=new")
    found = load_settings()
    assert (found.base_url, found.model, found.api_key, found.timeout, found.overridden) == (THEIRS, "new", "", 120, ())
    (learner_folder / ".env").write_text("COURSE_BACKEND=api\nOPENAI_MODEL=new")
    with pytest.raises(SettingsError, match="needs OPENAI_API_KEY"):
        load_settings()
    (learner_folder / ".env").write_text("# COURSE_BACKEND=api")
    assert load_settings().backend == "recorded"


def test_the_set_up_says_when_the_environment_wins(learner_folder, monkeypatch, capsys):
    (learner_folder / ".env").write_text(PLAIN)
    monkeypatch.setenv("COURSE_BACKEND", "recorded")
    helpers.show_setup()
    assert "Your environment sets COURSE_BACKEND, and that wins over .env." in capsys.readouterr().out

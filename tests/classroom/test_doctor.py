import json
import sys
from importlib import metadata

import pytest
from typer.testing import CliRunner

from helpers.classroom import course_files, doctor
from helpers.classroom.cli import app
from helpers.errors import CourseError
from tests.stand_in import KEY, STALL, Reply, calls, refuses, says


@pytest.fixture(autouse=True)
def lock(tmp_path, monkeypatch):
    """A small lock that this Python meets, so that these tests also pass on the newest libraries."""
    path = tmp_path / "requirements.txt"
    path.write_text(f"openai=={metadata.version('openai')}\nelsewhere==1.0 ; sys_platform == 'other'\n")
    monkeypatch.setattr(course_files, "LOCK", path)
    return path


def run_doctor(folder):
    result = CliRunner().invoke(app, ["doctor", str(folder)])
    assert KEY not in result.output
    return result.exit_code, " ".join(result.output.split())


@pytest.fixture
def examine(learner_folder, monkeypatch):
    """Run the command without its slow check."""
    monkeypatch.delitem(doctor.CHECKS, "Kernel")
    return lambda: run_doctor(learner_folder)


def test_a_fresh_install_is_healthy(tmp_path):
    status, output = run_doctor(tmp_path)
    assert status == 0, output
    assert all(f"ok {name} " in output for name in doctor.CHECKS)
    assert "Tashkent" in output.partition("recorded reply:")[2].partition("ok Tools")[0]
    model = output.partition("backend recorded, model ")[2].partition(",")[0]
    assert f'use_recordings(\\"{model}\\")' in course_files.lessons()[0].read_text("utf-8")


def test_a_library_changed_by_hand_is_named_with_the_command_that_mends_it(examine, lock):
    lock.write_text("openai==0.1\nnot-installed==2\n")
    status, output = examine()
    assert status == 1
    assert (
        f"openai is {metadata.version('openai')}, and the course needs openai==0.1; not-installed is missing" in output
    )
    assert f'"{sys.executable}" -m pip install -r "{lock}"' in output
    assert "ok Model" in output


def test_a_library_that_is_there_and_does_not_load_is_named(examine, monkeypatch):
    monkeypatch.setitem(sys.modules, "numexpr", None)
    status, output = examine()
    assert status == 1
    assert "Visual C++ Redistributable" in output.partition("FAULT Packages numexpr does not load")[2]


def register_kernel(folder, monkeypatch, *argv):
    spec = folder / "kernels" / "python3" / "kernel.json"
    spec.parent.mkdir(parents=True)
    spec.write_text(json.dumps({"argv": argv, "display_name": "Broken", "language": "python"}))
    monkeypatch.setenv("JUPYTER_PATH", str(folder))


def test_a_kernel_that_dies_as_it_starts_shows_why(tmp_path, monkeypatch, capfd):
    register_kernel(tmp_path, monkeypatch, sys.executable, "-c", "import a_lost_library")
    with pytest.raises(CourseError, match="does not start"):
        doctor.check_kernel()
    assert "a_lost_library" in capfd.readouterr().err


def test_a_sound_kernel_prints_no_warning(capfd):
    assert doctor.check_kernel() == "starts, and finds the course"
    assert capfd.readouterr().err == ""


def test_a_kernel_of_a_python_that_is_gone_is_found(tmp_path, monkeypatch):
    register_kernel(tmp_path, monkeypatch, str(tmp_path / "gone"))
    with pytest.raises(CourseError, match="(?s)does not start.*ipykernel install"):
        doctor.check_kernel()


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        (".env.txt", "COURSE_BACKEND=local", "Rename it to .env"),
        (".env", "COURSE_BACKEN=local", "COURSE_BACKEN in .env has no effect"),
        (".env", "COURSE_BACKEND=api", "needs OPENAI_MODEL"),
        (".env", "COURSE_TOOLS=live", "cannot work with recorded replies"),
    ],
)
def test_a_fault_in_the_settings_is_told_once_and_nothing_is_called(examine, learner_folder, name, content, message):
    (learner_folder / name).write_text(content)
    status, output = examine()
    assert (status, output.count(message), output.count("FAULT")) == (1, 1, 1)
    assert "Tools" not in output


def test_settings_that_have_no_effect_are_pointed_out(examine, learner_folder, monkeypatch):
    (learner_folder / ".env").write_text(f"OPENAI_MODEL=m\nOPENAI_API_KEY={KEY}\nSERPAPI_KEY={KEY}", "utf-16")
    monkeypatch.setenv("OPENAI_API_KEY", "an-older-key")
    status, output = examine()
    assert status == 0
    assert "SERPAPI_KEY in .env has no effect" in output
    assert "Your environment sets OPENAI_API_KEY" in output
    assert "not used until you set COURSE_BACKEND=api" in output


ABLE = [says("Toshkent"), calls("get_weather", city="Tashkent"), says("Warm."), says('{"city": "Tashkent"}')]


def test_the_provider_is_really_asked_for_words_a_call_and_a_schema(examine, api_provider):
    api_provider.will_send(*ABLE)
    status, output = examine()
    assert status == 0
    assert "api reply: 'Toshkent' A tool call works. A JSON-schema reply works." in output
    _, call, result, schema = (request.body for request in api_provider.requests)
    assert call["tools"] and result["messages"][-1]["tool_call_id"] == "call_1"
    assert schema["response_format"]["type"] == "json_schema"


@pytest.mark.parametrize(
    ("replies", "failed", "cause"),
    [
        ([refuses("it does not support tools"), ABLE[3]], "A tool call", "does not support tools"),
        ([says("<tool>get_weather"), ABLE[3]], "A tool call", "called no tool, and said: '<tool>get_weather'"),
        ([calls("get_weather", town="Tashkent"), ABLE[3]], "A tool call", "did not keep to the schema"),
        ([ABLE[1], refuses("no such role"), ABLE[3]], "A tool call", "no such role"),
        ([*ABLE[1:3], refuses("json_schema is not supported")], "A JSON-schema reply", "is not supported"),
        ([*ABLE[1:3], says("Tashkent.")], "A JSON-schema reply", "did not keep to the schema"),
    ],
)
def test_a_model_that_only_chats_is_not_enough(examine, api_provider, replies, failed, cause):
    api_provider.will_send(ABLE[0], *replies)
    status, output = examine()
    assert (status, output.count(" works.")) == (1, 1)
    assert cause in output.partition(f"{failed} failed")[2]


@pytest.mark.parametrize(
    ("reply", "message"),
    [
        *[(Reply(f"No, {KEY}", status), f"answered {status}") for status in (401, 402, 403, 404, 429)],
        (Reply({"error": {"message": "not a valid model"}}, 400), "not a valid model"),
        (STALL, "COURSE_TIMEOUT"),
    ],
)
def test_a_providers_fault_is_told(examine, api_provider, monkeypatch, reply, message):
    if reply is STALL:
        monkeypatch.setenv("COURSE_TIMEOUT", "0.1")
    api_provider.will_send(reply)
    status, output = examine()
    assert status == 1
    assert message in output.partition("FAULT Model")[2]


def test_the_provider_is_asked_for_a_vector_only_when_it_has_a_model_for_them(examine, api_provider, monkeypatch):
    api_provider.will_send(*ABLE)
    assert "ok Vectors 384 numbers of all-MiniLM-L6-v2, recorded. Any other text needs" in examine()[1]

    monkeypatch.setenv("OPENAI_EMBEDDING_MODEL", "big-embedder")
    api_provider.will_send(*ABLE, Reply({"data": [{"index": 0, "embedding": [0.6, 0.8]}]}))
    assert "ok Vectors 2 numbers of big-embedder, from the provider" in examine()[1]

    api_provider.will_send(*ABLE, Reply("No such model", 404))
    status, output = examine()
    assert (status, output.count("FAULT")) == (1, 1)
    assert "OPENAI_EMBEDDING_MODEL" in output.partition("FAULT Vectors")[2]


def test_a_recording_does_not_hide_that_the_local_model_is_down(examine, stand_in, learner_folder, monkeypatch):
    stand_in.stop()
    monkeypatch.setenv("COURSE_MODEL_DIR", str(learner_folder))
    (learner_folder / ".env").write_text(f"COURSE_BACKEND=local\nCOURSE_LOCAL_URL={stand_in.url}")
    status, output = examine()
    assert status == 1
    assert "FAULT Model The local model is not running" in output


def test_live_tools_are_really_asked(examine, api_provider, live_services):
    api_provider.will_send(*ABLE)
    live_services.will_send(Reply("Slow down", 429))
    status, output = examine()
    assert status == 1
    assert "FAULT Tools Open-Meteo answered 429" in output
    assert "Wikipedia answered 429" in output
    assert "Set COURSE_CONTACT" in output.partition("ok Model")[0]

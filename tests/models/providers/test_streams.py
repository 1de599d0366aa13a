"""Streams as providers really send them."""

import json
import random

import pytest

import helpers
from tests.models.test_transport import HELLO, WAYS
from tests.stand_in import KEY, Reply, says

STOP = {"choices": [{"finish_reason": "stop"}]}


def piece(**delta):
    return {"choices": [{"delta": delta}]}


def events(*pieces, ascii_only=False):
    lines = [each if isinstance(each, str) else json.dumps(each, ensure_ascii=ascii_only) for each in pieces]
    return "".join(f"data: {line}\n\n" for line in lines)


@pytest.fixture
def read(api_provider):
    """The reply that LangChain puts together from this stream, and the one that a watcher sees."""

    def read(text):
        api_provider.will_send(Reply(text))
        with helpers.watch() as seen:
            reply = WAYS["stream"](helpers.chat_model())
        assert reply.text == (seen[0].reply["choices"][0]["message"]["content"] or "")
        return reply, seen[0]

    return read


SALOM = [piece(content="Sa"), piece(content="lom")]
FRAMINGS = {
    "no role, id or index": events(*SALOM, STOP, "[DONE]"),
    "no finish reason": events(*SALOM, "[DONE]"),
    "no [DONE]": events(*SALOM, STOP),
    "the last event left open": events(*SALOM, STOP).strip(),
    "CRLF and no space": events(*SALOM, STOP).replace("\n", "\r\n").replace("data: ", "data:"),
    "keep-alives": ": wait\n\nevent: ping\ndata: 1\n\nretry: 5\n\n" + events("", *SALOM, STOP),
    "empty pieces": events({"id": "", "choices": []}, *SALOM, {"choices": [{"delta": None}]}, STOP, {"usage": {}}),
    "nulls": events(piece(role=None, content=None, tool_calls=None), *SALOM, STOP, {"id": "r", "choices": None}),
    "content in parts": events(piece(content=[{"type": "thinking"}, {"type": "text", "text": "Sa"}]), SALOM[1], STOP),
    "not a stream at all": json.dumps(says("Salom").body),
}


@pytest.mark.parametrize("text", FRAMINGS.values(), ids=FRAMINGS)
def test_the_words_arrive_whatever_is_missing(read, text):
    reply, _ = read(text)
    assert (reply.type, reply.text, reply.response_metadata["finish_reason"]) == ("AIMessageChunk", "Salom", "stop")


def test_what_every_piece_repeats_counts_once(read):
    def repeating(text, tokens):
        choice = {"delta": {"role": "assistant", "content": text, "channel": "final"}, "finish_reason": "stop"}
        usage = {"prompt_tokens": 10, "completion_tokens": tokens, "total_tokens": 10 + tokens}
        return {"model": "m", "choices": [choice], "usage": usage}

    reply, call = read(events(repeating("Sa", 1), repeating("lom", 2), STOP))
    assert (reply.usage_metadata["total_tokens"], call.tokens) == (12, 12)
    assert (reply.response_metadata["finish_reason"], reply.response_metadata["model_name"]) == ("stop", "m")
    assert call.reply["choices"][0]["message"] == {"role": "assistant", "content": "Salom", "channel": "final"}


def part(arguments, name=None, **fields):
    return piece(tool_calls=[{"function": {"name": name, "arguments": arguments}, **fields}])


KHIVA, OSLO = '{"city": "Khiva"}', '{"city": "Oslo"}'
TWO_CALLS = {
    "no index": [part(KHIVA, "f", id="a"), part(OSLO, "f", id="b")],
    "one index": [part(KHIVA, "f", id="a", index=0), part(OSLO, "f", id="b", index=0)],
    "no index or id": [part(KHIVA, "f", id="", index=None), part(OSLO, "f", id="", index=None)],
    "one id": [part(KHIVA, "f", id="a", index=0), part(OSLO, "f", id="a", index=1)],
    "parts with no index": [part(None, "f", id="a"), part(KHIVA[:5]), part(KHIVA[5:]), part(OSLO, "f", id="b")],
    "indexes from 1": [part("", "f", id="a", index=1), part(KHIVA, index=1), part(OSLO, "f", id="b", index=2)],
    "interleaved": [part("", "f", id="a", index=0), part(OSLO, "f", id="b", index=1), part(KHIVA, index=0)],
    "id and name in every part": [
        part(text, "f", id=name, index=index, type="function")
        for index, (name, whole) in enumerate([("a", KHIVA), ("b", OSLO)])
        for text in (whole[:5], whole[5:], "")
    ],
    "a call sent twice": [part(KHIVA, "f", id="a"), part(KHIVA, "f", id="a"), part(OSLO, "f", id="b")],
    "arguments as an object": [part(json.loads(KHIVA), "f", id="a"), part(json.loads(OSLO), "f", id="b")],
}


@pytest.mark.parametrize("parts", TWO_CALLS.values(), ids=TWO_CALLS)
def test_two_calls_stay_two(read, parts):
    calls = read(events(*parts, STOP))[0].tool_calls
    assert [(call["name"], call["args"]) for call in calls] == [("f", {"city": "Khiva"}), ("f", {"city": "Oslo"})]
    assert len({call["id"] for call in calls} - {None, ""}) == 2


def test_reasoning_and_signatures_are_put_together(read):
    text, secret = {"type": "reasoning.text", "format": "f", "index": 0}, {"type": "reasoning.encrypted", "index": 0}
    details = [text | {"text": "Let "}, text | {"text": "me."}, text | {"signature": "S"}]
    secrets = [secret | {"data": "1"}, secret | {"data": "2"}]
    pieces = [piece(reasoning=each.get("text"), reasoning_details=[each]) for each in details + secrets]
    _, call = read(events(*pieces, part(KHIVA, "f", id="a"), piece(tool_calls=[{"extra_content": {"s": 1}}]), STOP))
    message = call.reply["choices"][0]["message"]
    assert message["reasoning_details"] == [text | {"text": "Let me.", "signature": "S"}, *secrets]
    assert (message["reasoning"], message["tool_calls"][0]["extra_content"]) == ("Let me.", {"s": 1})


def test_any_character_arrives_and_the_key_does_not_wherever_the_text_is_cut(read):
    chance = random.Random(18)
    for _ in range(25):
        signs = ["\u2028", "\u2029", "\x85", "\x0c", "\r\n\n", "data: [DONE]", "я", "😀", "\0", " ", "s", "sk-", KEY]
        text = "".join(chance.choices(signs, k=10))
        in_halves = chance.random() < 0.5  # a server that counts in UTF-16 can cut an emoji in two
        sent = text.replace("😀", "\ud83d\ude00") if in_halves else text
        cuts = [0, *sorted(chance.choices(range(len(sent)), k=12)), None]
        pieces = [piece(content=sent[start:end]) for start, end in zip(cuts, cuts[1:], strict=False)]
        assert read(events(*pieces, STOP, ascii_only=in_halves))[0].text == text.replace(KEY, "[your key]")


def test_half_a_character_is_replaced(read, api_provider):
    assert read(events(piece(content="a\ud83d"), STOP, ascii_only=True))[0].text == "a\ufffd"
    api_provider.will_send(says("a\ud83d"))
    assert helpers.chat_model().invoke(HELLO).text == "a\ufffd"


def test_words_are_passed_on_before_the_stream_ends(api_provider):
    api_provider.will_send(Reply(events(*SALOM)))
    pieces = helpers.chat_model().stream(HELLO)
    assert [next(pieces).text, next(pieces).text] == ["Sa", "lom"]
    with pytest.raises(helpers.CourseError, match="broke off"):
        next(pieces)


def test_the_sdks_own_reader_gets_each_of_several_choices(api_provider):
    choices = [{"index": index, "delta": {"content": text}} for index, text in [(0, "Ye"), (1, "No"), (0, "s")]]
    api_provider.will_send(Reply(events(*({"choices": [choice]} for choice in choices), "[DONE]")))
    with helpers.openai_client().chat.completions.stream(model="big-model", messages=HELLO, n=2) as stream:
        messages = [choice.message for choice in stream.get_final_completion().choices]
    assert [(message.role, message.content) for message in messages] == [("assistant", "Yes"), ("assistant", "No")]

"""`model_address`: the chosen backend behind a real port."""

import openai
import pytest

import helpers
from helpers.settings import EMBEDDING_MODEL
from tests.stand_in import calls, says

HELLO = [{"role": "user", "content": "Hello"}]


def client_for(address, key=None):
    return openai.OpenAI(base_url=address.url, api_key=key or address.key, max_retries=0)


def test_an_answer_is_streamed_in_words_and_a_call_whole(api_provider):
    api_provider.will_send(says(" Two  words\n"), calls("book", city="Khiva"))
    address = helpers.model_address()
    create = client_for(address).chat.completions.create
    words, call = (
        [chunk.choices[0].delta for chunk in create(model=address.name, messages=HELLO, stream=True)] for _ in range(2)
    )
    assert [delta.content for delta in words if delta.content] == [" Two", "  words", "\n"]
    assert [each.function.arguments for delta in call for each in delta.tool_calls or []] == ['{"city": "Khiva"}']


@pytest.mark.parametrize("key", ["none", "x" * 32])
def test_nobody_without_its_key_can_spend_the_providers(key, api_provider):
    address = helpers.model_address()
    with pytest.raises(openai.AuthenticationError):
        client_for(address, key).chat.completions.create(model=address.name, messages=HELLO)
    assert api_provider.requests == []
    assert address.key not in repr(address)


def test_it_keeps_its_port_serves_embeddings_and_says_what_is_not_recorded(capfd):
    address = helpers.model_address()
    assert helpers.model_address() == address and address.url.startswith("http://127.0.0.1:")
    client = client_for(address)
    assert len(client.embeddings.create(model=EMBEDDING_MODEL, input="I do not eat meat.").data[0].embedding) == 384
    with pytest.raises(openai.BadRequestError, match="No model reply is recorded"):
        client.chat.completions.create(model=address.name, messages=[{"role": "user", "content": "Never asked"}])
    assert capfd.readouterr().err == ""

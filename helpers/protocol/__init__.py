"""The OpenAI protocol, as the clients and the local server both speak it."""

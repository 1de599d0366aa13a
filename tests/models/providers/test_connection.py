"""Certificates and proxies, for the provider and for the live tools. Every server and proxy is on loopback."""

import shutil
import ssl
import subprocess
import sys

import pytest

import helpers
from tests.models.test_transport import HELLO
from tests.stand_in import KEY, Reply, StandIn, says

OPENSSL_CONFIG = """
[req]
distinguished_name = name
x509_extensions = extensions
[name]
[extensions]
subjectAltName = IP:127.0.0.1
basicConstraints = critical, CA:true
subjectKeyIdentifier = hash
"""


@pytest.fixture(params=["provider", "weather", "serpapi"])
def fault_at(request, api_provider, live_services, monkeypatch):
    """What the learner is told when the service is at this address."""

    def ask(url):
        monkeypatch.setenv("OPENAI_BASE_URL", url)
        monkeypatch.setenv("SERPAPI_API_KEY", KEY)
        monkeypatch.setattr("helpers.tools.web.open_meteo.GEOCODER", url)
        monkeypatch.setattr("serpapi.Client.BASE_DOMAIN", url)
        tool = {"provider": helpers.chat_model(), "weather": helpers.get_weather}.get(request.param)
        try:
            message = (tool or helpers.internet_search).invoke("Khiva")
        except helpers.CourseError as fault:
            message = str(fault)
        assert KEY not in message and "secret" not in message
        return message

    return ask


@pytest.fixture(scope="module")
def secure(tmp_path_factory):
    if not shutil.which("openssl"):
        pytest.skip("needs the openssl program, to make a certificate")
    folder = tmp_path_factory.mktemp("tls")
    (folder / "config").write_text(OPENSSL_CONFIG)  # on Windows, openssl often cannot find its own
    command = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=test -config config"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(folder / "cert", folder / "key")
    server = StandIn(tls)
    server.certificate = folder / "cert"
    yield server
    server.stop()


def test_an_untrusted_certificate_is_named_and_the_advice_works(fault_at, secure, monkeypatch):
    secure.will_send(Reply("Reached", 402))
    assert "certificate is not trusted" in fault_at(secure.url)
    for name in ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"):
        monkeypatch.setenv(name, str(secure.certificate))
    assert "Reached" in fault_at(secure.url)


def test_https_to_a_plain_server_is_named(fault_at, stand_in):
    assert "No secure connection" in fault_at(stand_in.url.replace("http", "https"))


def test_a_missing_file_of_certificates_matters_only_to_https(api_provider, monkeypatch, tmp_path):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "gone"))
    api_provider.will_send(says("Salom"))
    assert helpers.chat_model().invoke(HELLO).text == "Salom"
    monkeypatch.setenv("OPENAI_BASE_URL", api_provider.url.replace("http", "https"))
    with pytest.raises(helpers.CourseError, match="SSL_CERT_FILE does not name"):
        helpers.chat_model().invoke(HELLO)


@pytest.fixture
def proxy(monkeypatch):
    """A proxy's stand-in, with loopback treated as any other address."""
    monkeypatch.setattr("helpers.models.providers.connection.is_loopback", lambda url: False)
    for library in ("socksio", "socks"):
        monkeypatch.setitem(sys.modules, library, None)
    server = StandIn()
    yield server
    server.stop()


@pytest.mark.parametrize("scheme", ["http://", "https://", "", "socks://", "socks4://", "socks5h://", "ftp://"])
def test_a_proxy_that_fails_is_named_without_its_password(fault_at, stand_in, proxy, monkeypatch, scheme):
    proxy.stop()
    monkeypatch.setenv("ALL_PROXY", f"{scheme}me:secret@127.0.0.1:{proxy.server_port}")
    assert f"The proxy 127.0.0.1:{proxy.server_port} (from" in fault_at(stand_in.url)


def test_a_proxy_that_wants_a_password_says_so(api_provider, proxy, monkeypatch):
    proxy.will_send(Reply("", 407))
    monkeypatch.setenv("HTTPS_PROXY", proxy.url)
    monkeypatch.setenv("OPENAI_BASE_URL", api_provider.url.replace("http", "https"))
    with pytest.raises(helpers.CourseError, match="The proxy .* It answered 407"):
        helpers.chat_model().invoke(HELLO)


def test_only_the_proxy_for_this_address_counts(api_provider, proxy, monkeypatch):
    proxy.will_send(says("Through the proxy"))
    api_provider.will_send(says("Direct"))
    monkeypatch.setenv("ALL_PROXY", proxy.url.replace("http", "socks5"))
    with pytest.raises(helpers.CourseError, match="pip install socksio"):
        helpers.chat_model().invoke(HELLO)
    monkeypatch.setenv("HTTP_PROXY", proxy.url)
    assert helpers.chat_model().invoke(HELLO).text == "Through the proxy"
    monkeypatch.setenv("NO_PROXY", "127.0.0.0/8")
    assert helpers.chat_model().invoke(HELLO).text == "Direct"


@pytest.mark.parametrize("scheme", ["http", "socks"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost"])
def test_a_dead_proxy_does_not_come_between_the_course_and_loopback(api_provider, monkeypatch, host, scheme):
    dead = StandIn()
    dead.stop()
    for name in ("HTTP_PROXY", "ALL_PROXY", "OPENAI_PROXY"):
        monkeypatch.setenv(name, dead.url.replace("http", scheme))
    monkeypatch.setenv("OPENAI_BASE_URL", api_provider.url.replace("127.0.0.1", host))
    api_provider.will_send(says("Salom"))
    assert helpers.chat_model().invoke(HELLO).text == "Salom"

"""Reach a service through the computer's proxy and certificates, and name them when they are what failed."""

import sys
import traceback

import httpx2

from helpers.settings import SettingsError, is_loopback


def http_client(url: str, timeout: float, follow_redirects: bool = False) -> httpx2.Client:
    """A client for one service. httpx2's own would fail on any proxy setting, even one for other addresses."""
    try:
        transport = httpx2.HTTPTransport(proxy=_proxy_for(url), trust_env=url.startswith("https"))
    except ImportError:
        raise SettingsError(_needs(url, "socksio")) from None
    except (ValueError, httpx2.InvalidURL):
        raise SettingsError(f"{_the_proxy(url)} needs an address that starts with http, https or socks5.") from None
    except OSError:
        raise SettingsError("SSL_CERT_FILE does not name a file of certificates. Correct it, or remove it.") from None
    waits = httpx2.Timeout(timeout, connect=min(10, timeout))
    return httpx2.Client(transport=transport, timeout=waits, follow_redirects=follow_redirects)


def obstacle(error: Exception, url: str) -> str | None:
    """The certificate or the proxy that stood in the way of a connection, if one did."""
    # Each library wraps the cause in its own way. The text is only searched: it may hold a key.
    causes = "".join(traceback.format_exception(error, limit=0))
    if "SSLCertVerificationError" in causes or "CERTIFICATE_VERIFY_FAILED" in causes:
        return (
            "Its certificate is not trusted. Check the computer's date. If your network inspects traffic, "
            "set SSL_CERT_FILE (for SerpApi, REQUESTS_CA_BUNDLE) to the file of the network's certificate."
        )
    if "dependencies for SOCKS" in causes:  # SerpApi's client has its own library for it
        return _needs(url, "pysocks")
    if _proxy_for(url):
        refusal = f" It answered {str(error)[:60]}." if isinstance(error, httpx2.ProxyError) else ""
        return f"{_the_proxy(url)} did not get through.{refusal} Check that it is running, and its password."
    if "[SSL" in causes:
        return "No secure connection could be made. A server of your own usually has http in its address, not https."
    return None


def _proxy_for(url: str) -> str | None:
    if is_loopback(url):  # a proxy cannot reach this computer's ports
        return None
    from requests.utils import get_environ_proxies, select_proxy  # slow to import

    proxy = select_proxy(url, get_environ_proxies(url))
    return proxy and (proxy if "://" in proxy else f"http://{proxy}").replace("socks://", "socks5://")


def _needs(url: str, library: str) -> str:
    return f'{_the_proxy(url)} speaks SOCKS, which needs a library. Run: "{sys.executable}" -m pip install {library}'


def _the_proxy(url: str) -> str:
    address = str(_proxy_for(url)).partition("://")[2].rpartition("@")[2]  # with no password
    return f"The proxy {address} (from HTTPS_PROXY, HTTP_PROXY, ALL_PROXY or the system's settings)"

"""How both clients get to a server: the system's certificates and proxy."""

import ssl
from urllib.parse import urlsplit


def tls_context() -> ssl.SSLContext:
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def proxy_for(url: str) -> str | None:
    """The system's proxy for a URL. Only HTTPS gets one, since over HTTP it would read the token and the memory."""
    address = urlsplit(url)
    if address.scheme != "https" or address.hostname in ("localhost", "127.0.0.1", "::1"):
        return None
    from urllib.request import getproxies, proxy_bypass

    proxy = None if proxy_bypass(address.netloc) else getproxies().get("https")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy

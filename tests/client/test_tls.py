import ssl
from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.scripted import Scripted
from wellworn import AsyncClient, Client, errors


@pytest.fixture
def certificate(tmp_path):
    key, name, now = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=test"),
        datetime.now(UTC),
    )
    made = x509.CertificateBuilder(name, name, key.public_key(), 1, now - timedelta(1), now + timedelta(1))
    made = made.add_extension(x509.SubjectAlternativeName([x509.DNSName("localhost")]), critical=False)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (tmp_path / "test.pem").write_bytes(made.sign(key, hashes.SHA256()).public_bytes(pem) + private)
    return tmp_path / "test.pem"


async def status(kind, url):
    if kind is Client:
        return Client(url, retries=0).status()
    async with AsyncClient(url, retries=0) as client:
        return await client.status()


@pytest.mark.parametrize("kind", [Client, AsyncClient])
async def test_https_needs_a_trusted_certificate_for_that_name(kind, certificate, monkeypatch):
    mock = Scripted(lambda request: (200, {"jobs": {}}))
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate)
    mock.server.socket = context.wrap_socket(mock.server.socket, server_side=True)
    port = mock.server.server_port
    with mock:
        with pytest.raises(errors.Unreachable, match="certificate"):
            await status(kind, f"https://localhost:{port}")
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert await status(kind, f"https://localhost:{port}") == {"jobs": {}}
        with pytest.raises(errors.Unreachable, match="certificate"):
            await status(kind, f"https://127.0.0.1:{port}")


@pytest.mark.parametrize("kind", [Client, AsyncClient])
async def test_https_goes_through_the_proxy_and_plain_http_never_does(kind, monkeypatch):
    with Scripted(lambda request: (403, "")) as proxy, Scripted.in_turn((200, {"jobs": {}})) as mock:
        for name in ("https_proxy", "http_proxy", "all_proxy"):
            monkeypatch.setenv(name, proxy.url.replace("//", "//kim:dummy@"))
        monkeypatch.setenv("no_proxy", "other.test")
        assert await status(kind, mock.url) == {"jobs": {}}
        with pytest.raises(errors.Unreachable):
            await status(kind, "https://memory.acme.test")

    (asked,) = proxy.requests
    assert (asked.method, asked.path) == ("CONNECT", "memory.acme.test:443")
    assert asked.headers["Proxy-Authorization"].startswith("Basic ")

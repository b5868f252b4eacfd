"""The pure checks. Nothing here opens a connection."""

from ipaddress import IPv6Address, ip_address
from urllib.parse import urljoin, urlsplit

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from wellworn.login import address
from wellworn_app.accounts.signin import redirects
from wellworn_app.accounts.signin.outbound import is_public
from wellworn_app.config import Config
from wellworn_app.errors import CannotStart
from wellworn_app.oauth import resources
from wellworn_app.oauth.browser import safe_next

PRIVATE = ["0.0.0.0/8", "10.0.0.0/8", "100.64.0.0/10", "127.0.0.0/8", "169.254.0.0/16", "172.16.0.0/12"]
PRIVATE += ["192.0.0.0/24", "192.168.0.0/16", "198.18.0.0/15", "224.0.0.0/4", "240.0.0.0/4"]
PIECES = ["/", "//", "\\", "\t", "\n", "@", ":", "#", "?", ".", "[", "]", "80", "%2f", "a.test", "localhost", "http:"]
odd_text = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(st.one_of(*(st.ip_addresses(network=block) for block in PRIVATE)))
def test_a_private_address_is_not_public_however_it_is_wrapped(private):
    number = int(private)
    wrapped = [number, 0xFFFF << 32 | number, 0x64FF9B << 96 | number, 0x2002 << 112 | number << 80]

    assert not any(map(is_public, [private, *map(IPv6Address, wrapped)]))


@pytest.mark.parametrize("text", ["::", "::1", "fd00::1", "fe80::1", "fec0::1", "ff02::1", "2001::1", "2001:db8::1"])
def test_special_ipv6_addresses_are_not_public(text):
    assert not is_public(ip_address(text))


@pytest.mark.parametrize("text", ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"])
def test_ordinary_addresses_are_public(text):
    assert is_public(ip_address(text))


@given(odd_text)
@example("/\\a.test")
@example("/\t/a.test")
def test_next_stays_on_this_server(path):
    as_browsers_read_it = safe_next(path).replace("\\", "/").replace("\t", "").replace("\n", "")

    assert urljoin("https://ours.test/sign-in", as_browsers_read_it).startswith("https://ours.test/")


@given(odd_text, odd_text)
@example(":80", "")
@example(":80@a.test", "")
def test_a_loopback_redirect_matches_only_its_own_host_and_path(middle, end):
    asked = f"http://localhost{middle}/back{end}"

    if redirects.matches("http://localhost/back", asked):
        assert (urlsplit(asked).hostname, urlsplit(asked).path, end) == ("localhost", "/back", "")


@given(odd_text)
def test_a_resource_is_ours_or_refused(rest):
    found = resources.canonical("https://ours.test", f"https://ours.test{rest}")

    assert found is None or (found, urlsplit(f"https://ours.test{rest}").hostname) == ("https://ours.test", "ours.test")


@pytest.mark.parametrize(
    "typed", ["Memory.Example.com", " https://memory.example.com:443/mcp", "memory.example.com/admin/"]
)
def test_a_server_is_named_as_people_type_it(typed):
    assert address(typed) == "https://memory.example.com"


def test_a_public_address_is_https_unless_it_is_loopback():
    for url in ("https://memory.example.com", "http://localhost:8765", "http://127.0.0.1:8765", "http://[::1]:8765"):
        assert Config.from_environment({"WELLWORN_PUBLIC_URL": url}).public_url == url
    for url in ("http://memory.example.com", "http://127.0.0.1.example.com"):
        with pytest.raises(CannotStart, match="must use https"):
            Config.from_environment({"WELLWORN_PUBLIC_URL": url})

"""Signing in to a team server: through a browser on this machine (RFC 8252), or by a code typed into any (RFC 8628)."""

import base64
import hashlib
import os
import queue
import re
import secrets
import sys
import threading
import time
import webbrowser
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from wellworn import settings, tokens
from wellworn.errors import NotFound, Refused, Unreachable, WellwornError
from wellworn.hooks.cache import drop_copies
from wellworn.sdk.client import anonymous_client, post_oauth

_SCOPE = "read write record manage"
_WAIT_SECONDS = 15 * 60
_DENIED = "The sign-in was denied in the browser."
_TOO_LATE = "Nobody approved the sign-in in time: run `wellworn login` again."


def address(typed: str) -> str:
    """Normalise a server's address. People leave out the scheme, and paste the address of the console or of /mcp."""
    typed = typed.strip()
    if "://" not in typed:
        typed = ("http://" if re.match(r"(localhost|127\.0\.0\.1|\[::1\])(:|/|$)", typed) else "https://") + typed
    parts = urlsplit(settings.server_url(typed))
    return f"{parts.scheme}://{parts.netloc}"


def needs_sign_in(url: str) -> bool:
    """Whether the server asks for a sign-in. A local one does not."""
    with anonymous_client(url) as client:
        try:
            issuer = client.request("GET", "/.well-known/oauth-authorization-server").get("issuer")
        except NotFound:
            issuer = None
        if not client.server_version:
            raise WellwornError(f"{url} does not answer as Wellworn does: check the address.")
    if issuer and issuer != url:
        raise WellwornError(f"This server calls itself {issuer}: sign in to that address.")
    return bool(issuer)


def sign_in(
    url: str, org: str | None = None, *, device: bool | None = None, say: Callable[[str], object] = print
) -> None:
    """Sign in, and make this the server in use. With no `device`, a browser is used if there is one."""
    url = address(url)
    if not needs_sign_in(url):
        settings.save_server(url)
    elif _has_browser() if device is None else not device:
        _through_browser(url, org, say)
    else:
        begun = begin_device(url, org)
        say(f"Open {begun['verification_uri_complete']}\nand check that it shows the code {begun['user_code']}.")
        finish_device(url, begun)


def begin_device(url: str, org: str | None = None) -> dict[str, Any]:
    """Start a device sign-in.

    Show the person its `verification_uri_complete` and `user_code`, then pass it to `finish_device`.
    """
    begun: dict[str, Any] = post_oauth(url, "device", scope=_SCOPE, org=org or "")
    return begun


def finish_device(url: str, begun: dict[str, Any]) -> None:
    grant = {"grant_type": "urn:ietf:params:oauth:grant-type:device_code", "device_code": begun["device_code"]}
    interval, deadline = begun["interval"], time.monotonic() + begun["expires_in"]
    while time.monotonic() < deadline:
        time.sleep(interval)
        try:
            return _save(url, post_oauth(url, "token", **grant))
        except Unreachable:
            interval = min(interval * 2, 60)
        except Refused as refusal:
            error = refusal.problem.get("error")
            if error in ("access_denied", "expired_token"):
                raise WellwornError(_DENIED if error == "access_denied" else _TOO_LATE) from None
            if error == "slow_down" or refusal.status >= 429:
                interval += 5
            elif error != "authorization_pending":
                raise
    raise WellwornError(_TOO_LATE)


def sign_out(url: str) -> bool:
    """Delete the saved sign-in, and revoke it on the server. False if the server could not be told."""
    ended: dict[str, Any] = {}
    settings.update(lambda saved: ended.update(saved.get("servers", {}).pop(url, {})))
    drop_copies(url)
    return _revoke(url, ended)


def _has_browser() -> bool:
    if "BROWSER" in os.environ:
        return True
    has_screen = sys.platform in ("darwin", "win32") or bool({"DISPLAY", "WAYLAND_DISPLAY"} & os.environ.keys())
    return has_screen and "SSH_CONNECTION" not in os.environ


def _through_browser(url: str, org: str | None, say: Callable[[str], object]) -> None:
    state, verifier = secrets.token_urlsafe(24), secrets.token_urlsafe(48)
    challenge = base64.urlsafe_b64encode(hashlib.sha256(verifier.encode()).digest()).decode().rstrip("=")
    answers: queue.Queue[dict[str, str]] = queue.Queue()

    class Callback(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            answer = dict(parse_qsl(urlsplit(self.path).query))
            if answer.get("state") != state:
                return self.send_error(404)
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; charset=utf-8")
            self.end_headers()
            self.wfile.write(b"Wellworn has your answer. Close this tab, and go back to the terminal.")
            return answers.put(answer)

        def log_message(self, format: str, *args: Any) -> None:
            pass  # The line would hold the code.

    with ThreadingHTTPServer(("127.0.0.1", 0), Callback) as listener:
        back = f"http://127.0.0.1:{listener.server_port}/callback"
        asked = {"response_type": "code", "client_id": tokens.CLIENT_ID, "redirect_uri": back, "scope": _SCOPE}
        asked |= {"state": state, "code_challenge": challenge, "code_challenge_method": "S256"}
        link = f"{url}/oauth/authorize?" + urlencode(asked | ({"org": org} if org else {}))
        say(f"Approve the sign-in in your browser. If none opens, use `wellworn login --device`, or open\n{link}")
        threading.Thread(target=listener.serve_forever, args=[0.1], daemon=True).start()
        threading.Thread(target=webbrowser.open, args=[link], daemon=True).start()  # Some browsers do not return.
        try:
            answer = answers.get(timeout=_WAIT_SECONDS)
        except queue.Empty:
            raise WellwornError(_TOO_LATE) from None
        finally:
            listener.shutdown()
    if answer.get("iss") != url:
        raise WellwornError(f"The answer did not come from {url}: run `wellworn login` again.")
    if "code" not in answer:
        raise WellwornError(_DENIED if answer.get("error") == "access_denied" else "The server refused the sign-in.")
    proof = {"code": answer["code"], "code_verifier": verifier, "redirect_uri": back}
    _save(url, post_oauth(url, "token", grant_type="authorization_code", **proof))


def _save(url: str, issued: dict[str, Any]) -> None:
    replaced = settings.Settings(url).sign_in
    settings.save_server(url, **tokens.as_saved(issued))
    drop_copies(url)
    _revoke(url, replaced)


def _revoke(url: str, sign_in: dict[str, Any]) -> bool:
    with suppress(WellwornError):
        if "refresh_token" in sign_in:
            post_oauth(url, "revoke", token=sign_in["refresh_token"], token_type_hint="refresh_token")
        return True
    return False

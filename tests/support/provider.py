"""An OpenID Connect provider on loopback. It holds its client to the secret, the redirect URI and PKCE."""

import base64
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode

from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jwt
from joserfc.jwk import ECKey

from tests.support.sign_in import query_of


class Loopback:
    """Serves `answer(path, parameters, headers) -> (status, headers, body)`, and counts its connections."""

    def __init__(self, answer, tls=None):
        self.connections = 0
        mock = self

        class Handler(BaseHTTPRequestHandler):
            def do_GET(self):
                form = dict(parse_qsl(self.rfile.read(int(self.headers.get("content-length", 0))).decode()))
                status, headers, body = answer(self.path.partition("?")[0], query_of(self.path) | form, self.headers)
                self.send_response(status)
                for name, value in ({"Content-Type": "application/json"} | headers).items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

            do_POST = do_GET

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            def get_request(self):
                connection, address = super().get_request()
                mock.connections += 1
                return tls.wrap_socket(connection, server_side=True) if tls else connection, address

            def handle_error(self, *_):
                pass  # A client that gave up.

        self._http = Server(("127.0.0.1", 0), Handler)
        self.port = self._http.server_port
        threading.Thread(target=self._http.serve_forever, args=[0.01], daemon=True).start()

    def close(self):
        self._http.shutdown()
        self._http.server_close()


class Provider(Loopback):
    """`person` holds the claims of whoever signs in next; `userinfo` those that only its endpoint gives."""

    def __init__(self):
        super().__init__(self._answer)
        self.issuer = f"http://localhost:{self.port}"
        self.settings = {"issuer": self.issuer, "client_id": "wellworn", "client_secret": secrets.token_hex(16)}
        self.key = self.signing_key = ECKey.generate_key("P-256", {"kid": "one"})
        self.person, self.userinfo, self.codes, self.method = {}, {}, {}, "client_secret_basic"

    def _answer(self, path, sent, headers):
        if path == "/.well-known/openid-configuration":
            metadata = {f"{name}_endpoint": f"{self.issuer}/{name}" for name in ("authorization", "token", "userinfo")}
            metadata["id_token_signing_alg_values_supported"] = ["ES256"]
            metadata["token_endpoint_auth_methods_supported"] = [self.method]
            return 200, {}, metadata | {"issuer": self.issuer, "jwks_uri": f"{self.issuer}/keys"}
        if path == "/keys":
            return 200, {}, {"keys": [self.key.as_dict(private=False)]}
        if path == "/userinfo":
            return 200, {}, {"sub": self.person["sub"]} | self.userinfo
        if path == "/authorization":
            self.codes[code := secrets.token_hex(8)] = sent
            back = f"{sent['redirect_uri']}?{urlencode({'code': code, 'state': sent['state']})}"
            return 302, {"Location": back, "Content-Type": "text/html"}, ""
        return self._token(sent, headers) if path == "/token" else (404, {}, {})

    def _token(self, sent, headers):
        basic = base64.b64decode(headers.get("authorization", "Basic ")[6:]).decode().partition(":")[2]
        if (basic if self.method.endswith("basic") else sent.get("client_secret")) != self.settings["client_secret"]:
            return 401, {}, {"error": "invalid_client"}
        asked = self.codes.pop(sent["code"], {})
        proof = {
            "redirect_uri": sent["redirect_uri"],
            "code_challenge": create_s256_code_challenge(sent["code_verifier"]),
        }
        if not proof.items() <= asked.items():
            return 400, {}, {"error": "invalid_grant"}
        now = int(time.time())
        claims = {"iss": self.issuer, "aud": "wellworn", "iat": now, "exp": now + 60, "nonce": asked["nonce"]}
        id_token = jwt.encode({"alg": "ES256", "kid": "one"}, claims | self.person, self.signing_key)
        return 200, {}, {"access_token": "opaque", "token_type": "Bearer", "id_token": id_token}

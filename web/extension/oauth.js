// Signing in to a team's server: dynamic registration, then a code with PKCE.

import { ask, posting } from "./http.js";
import { base64url, digest } from "./store.js";

/** @import { Grant, Server } from "./store.js" */

/** @param {string} url @returns {Promise<Server>} */
export async function signIn(url) {
  const metadata = await ask(`${url}/.well-known/oauth-authorization-server`);
  const endpoint = (/** @type {string} */ name) => {
    const named = new URL(metadata[`${name}_endpoint`]);
    if (named.origin !== url) throw new Error(`This server calls itself ${named.origin}. Use that address.`);
    return named.href;
  };
  const redirect_uri = chrome.identity.getRedirectURL();
  const { client_id } = await ask(
    endpoint("registration"),
    posting({
      client_name: "Wellworn browser extension",
      redirect_uris: [redirect_uri],
      grant_types: ["authorization_code", "refresh_token"],
      token_endpoint_auth_method: "none",
    }),
  );
  const [state, code_verifier] = [random(), random()];
  const request = new URLSearchParams({
    response_type: "code",
    client_id,
    redirect_uri,
    state,
    scope: "read write",
    code_challenge: await digest(code_verifier),
    code_challenge_method: "S256",
  });
  const back = await chrome.identity.launchWebAuthFlow({
    url: `${endpoint("authorization")}?${request}`,
    interactive: true,
  });
  const answer = new URL(back ?? redirect_uri).searchParams;
  const code = answer.get("code");
  if (!code || answer.get("state") !== state) {
    throw new Error(answer.get("error_description") ?? "The sign-in was not approved.");
  }
  const grant = { clientId: client_id, tokenEndpoint: endpoint("token"), revocationEndpoint: endpoint("revocation") };
  return { url, ...(await tokens(grant, { grant_type: "authorization_code", code, redirect_uri, code_verifier })) };
}

/** @param {Grant} grant */
export function renew(grant) {
  return tokens(grant, { grant_type: "refresh_token", refresh_token: grant.refreshToken });
}

/** @param {Grant} grant */
export function revoke(grant) {
  const body = new URLSearchParams({ token: grant.refreshToken, client_id: grant.clientId });
  return ask(grant.revocationEndpoint, { method: "POST", body });
}

/** @param {Omit<Grant, "refreshToken">} grant @param {Record<string, string>} form */
async function tokens(grant, form) {
  const body = new URLSearchParams({ ...form, client_id: grant.clientId });
  const issued = await ask(grant.tokenEndpoint, { method: "POST", body });
  return { token: String(issued.access_token), oauth: { ...grant, refreshToken: String(issued.refresh_token) } };
}

function random() {
  return base64url(crypto.getRandomValues(new Uint8Array(32)).buffer);
}

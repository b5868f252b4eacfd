// One way to ask a server, and to say what went wrong.

export class Refused extends Error {
  /** @param {string} message @param {number} status */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

/** @param {string} url @param {RequestInit} [init] @returns {Promise<any>} */
export async function ask(url, init) {
  const { origin } = new URL(url);
  const response = await fetch(url, {
    ...init,
    credentials: "omit",
    // A token goes only to the server that issued it.
    redirect: "error",
    signal: AbortSignal.timeout(20_000),
  }).catch(() => {
    throw new Error(`Cannot reach ${origin}.`);
  });
  const answer = await response.json().catch(() => null);
  if (response.ok && answer) return answer;
  if (response.ok || !answer)
    throw new Error(`${origin} does not answer as Wellworn does (status ${response.status}).`);
  throw new Refused(
    answer.detail ?? answer.error_description ?? `${origin} answered ${response.status}.`,
    response.status,
  );
}

/** @param {object} body @param {Record<string, string>} [headers] @returns {RequestInit} */
export function posting(body, headers) {
  return { method: "POST", headers: { "Content-Type": "application/json", ...headers }, body: JSON.stringify(body) };
}

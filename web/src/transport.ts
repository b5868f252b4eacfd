export interface Options {
  url: string;
  /** A key, an OAuth token, or a function that gives the current one. A local server needs none. */
  token?: string | (() => string | Promise<string>);
  org?: string;
  team?: string;
  timeoutMs?: number;
  /** Further attempts after a lost connection or a busy server. */
  retries?: number;
}

/** `status` is the server's, or 0 when it did not answer. */
export class WellwornError extends Error {
  override name = "WellwornError";

  constructor(
    message: string,
    readonly status = 0,
    options?: ErrorOptions,
  ) {
    super(message, options);
  }
}

const BUSY = [429, 502, 503, 504];
const LONGEST_PAUSE_MS = 5_000;

/** Answers with a success, or throws. */
export async function send(request: Request, options: Options): Promise<Response> {
  const { token, org, team, timeoutMs = 30_000, retries = 2 } = options;
  const { method, headers } = request;
  const url = new URL(request.url);
  for (const [name, value] of Object.entries({ org, team })) {
    if (value && !url.searchParams.has(name)) url.searchParams.set(name, value);
  }
  if (token) headers.set("Authorization", `Bearer ${typeof token === "string" ? token : await token()}`);
  // Every attempt carries the same key, so that trying again is safe.
  if (method !== "GET" && !headers.has("Idempotency-Key")) headers.set("Idempotency-Key", crypto.randomUUID());
  const body = request.body ? await request.arrayBuffer() : undefined;

  for (let attempt = 1; ; attempt++) {
    const signal = AbortSignal.any([request.signal, AbortSignal.timeout(timeoutMs)]);
    // A redirect is not followed: a token goes only to the server that issued it.
    const answer = await fetch(url, { method, headers, body, signal, redirect: "manual" }).catch((e: Error) => e);
    request.signal.throwIfAborted();
    const lost = !(answer instanceof Response);
    if (!lost && answer.ok) return answer;
    const error = lost
      ? new WellwornError(`${url.origin} did not answer: check that the server is running.`, 0, { cause: answer })
      : await refusal(answer, url);
    const pause = Math.max(50 * 2 ** attempt, lost ? 0 : 1000 * (Number(answer.headers.get("Retry-After")) || 0));
    const passing = lost ? !signal.aborted : BUSY.includes(answer.status);
    if (!passing || attempt > retries || pause > LONGEST_PAUSE_MS) throw error;
    await new Promise((resolve) => setTimeout(resolve, pause));
  }
}

async function refusal(answer: Response, url: URL) {
  const problem = await answer.json().catch(() => null);
  return new WellwornError(problem?.detail ?? `${url.origin} answered with status ${answer.status}.`, answer.status);
}

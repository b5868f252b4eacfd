import createClient, { type Client } from "openapi-fetch";

import type { components, paths } from "./schema.js";
import { type Options, send, WellwornError } from "./transport.js";

export { type components, type Options, type paths, WellwornError };

type Body<Route> = Route extends { requestBody?: { content: { "application/json": infer T } } }
  ? NonNullable<T>
  : never;
type Posted<Path extends keyof paths> = Body<paths[Path]["post"]>;
type Query<Path extends keyof paths> = paths[Path]["get"] extends { parameters: { query?: infer T } } ? T : never;

/** The document calls a field with a default optional, but an advice always has both of its own. */
export type Advice = Required<components["schemas"]["Advice"]>;
export type ToolLabels = Posted<"/v1/tools/{name}">["labels"];

export class Wellworn {
  /** Every route, typed by its path: `api.GET("/v1/me")`. Like the methods, it throws `WellwornError`. */
  readonly api: Client<paths>;

  constructor(options: Options) {
    this.api = createClient<paths>({ baseUrl: options.url, fetch: (request) => send(request, options) });
  }

  status() {
    return data(this.api.GET("/v1/status"));
  }

  remember(text: string, details: Omit<Posted<"/v1/episodes">, "text"> = {}) {
    return data(this.api.POST("/v1/episodes", { body: { text, ...details } }));
  }

  rememberMany(episodes: Posted<"/v1/episodes">[]) {
    return data(this.api.POST("/v1/episodes/batch", { body: { episodes } }));
  }

  episode(episode_id: string) {
    return data(this.api.GET("/v1/episodes/{episode_id}", { params: { path: { episode_id } } }));
  }

  forget(episode_id: string) {
    return data(this.api.DELETE("/v1/episodes/{episode_id}", { params: { path: { episode_id } } }));
  }

  search(query: string, options: Omit<Posted<"/v1/search">, "query"> = {}) {
    return data(this.api.POST("/v1/search", { body: { query, ...options } }));
  }

  async startSession(body: Posted<"/v1/sessions"> = {}) {
    const session = await data(this.api.POST("/v1/sessions", { body }));
    return { ...session, advice: session.advice as Advice };
  }

  addSteps(session_id: string, steps: Posted<"/v1/sessions/{session_id}/steps">["steps"]) {
    return data(
      this.api.POST("/v1/sessions/{session_id}/steps", { params: { path: { session_id } }, body: { steps } }),
    );
  }

  advice(body: Posted<"/v1/advice">) {
    return data(this.api.POST("/v1/advice", { body })) as Promise<Advice>;
  }

  endSession(session_id: string, body: Posted<"/v1/sessions/{session_id}/end"> = {}) {
    return data(this.api.POST("/v1/sessions/{session_id}/end", { params: { path: { session_id } }, body }));
  }

  reward(session_id: string, reward: number, reason?: string) {
    const params = { path: { session_id } };
    return data(this.api.POST("/v1/sessions/{session_id}/reward", { params, body: { reward, reason } }));
  }

  addLesson(body: Posted<"/v1/lessons">) {
    return data(this.api.POST("/v1/lessons", { body }));
  }

  lessons(query?: Query<"/v1/lessons">) {
    return data(this.api.GET("/v1/lessons", { params: { query } }));
  }

  addFact(body: Posted<"/v1/facts">) {
    return data(this.api.POST("/v1/facts", { body }));
  }

  facts(query?: Query<"/v1/facts">) {
    return data(this.api.GET("/v1/facts", { params: { query } }));
  }

  brief(subject: string, query?: Query<"/v1/briefs/{subject}">) {
    return data(this.api.GET("/v1/briefs/{subject}", { params: { path: { subject }, query } }));
  }

  /** Function-calling tools for a model, and `call` to run what it asks for. */
  async memoryTools(format: "openai" | "anthropic" = "openai", given: Partial<ToolLabels> = {}) {
    const labels = { ...given, conversation: given.conversation ?? crypto.randomUUID() };
    const { tools } = await data(this.api.GET("/v1/tools", { params: { query: { format } } }));
    const call = (name: string, args: unknown) =>
      data(this.api.POST("/v1/tools/{name}", { params: { path: { name } }, body: { labels, arguments: args } }));
    return { definitions: tools, call };
  }
}

/** An answer that is no success has been thrown already. */
async function data<T>(answer: Promise<{ data?: T }>): Promise<T> {
  return (await answer).data as T;
}

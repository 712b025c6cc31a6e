import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** Calls a model once. The outcome is its reply or its error. */
export async function ask(model, request = {}) {
  const usages = [];
  const signal = new AbortController().signal;
  const outcome = await model({
    prompt: "Hello",
    signal,
    recordUsage: (usage) => usages.push(usage),
    ...request,
  }).catch((error) => error);
  return { outcome, usages };
}

function chunksOf({ text, deltas = text ? [{ content: text }] : [], calls = [], logprobs, finish, usage }) {
  const tool_calls = calls.map(([name, input], index) => ({
    index,
    id: `call-${name}-${index}`,
    function: { name, arguments: typeof input === "string" ? input : JSON.stringify(input) },
  }));
  const finish_reason = finish === undefined ? (calls.length > 0 ? "tool_calls" : "stop") : finish;
  return [
    ...deltas.map((delta, index) => ({ choices: [{ delta, logprobs: logprobs && { content: [logprobs[index]] } }] })),
    ...(calls.length > 0 ? [{ choices: [{ delta: { tool_calls } }] }] : []),
    { choices: [{ delta: {}, finish_reason }] },
    ...(usage === null ? [] : [{ choices: [], usage: { prompt_tokens: 100, completion_tokens: 10, ...usage } }]),
  ];
}

/** A loopback server. `answer` gets each request, with its body parsed, and writes the response. */
export async function startServer(answer) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = JSON.parse((await text(request)) || "{}");
    requests.push({ body, url: request.url, headers: request.headers });
    await answer(requests.at(-1), response, requests.length);
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { requests, baseURL: `http://127.0.0.1:${server.address().port}/v1` };
}

export const event = (data) => `data: ${JSON.stringify(data)}\n\n`;

/** A server for OpenAI's protocol. A step is a reply, or a `status` with an `error` or a `body`; `script` may be a function. */
export function startOpenai(script) {
  return startServer(({ body, url }, response, count) => {
    const step = typeof script === "function" ? script(body, count, url) : script[count - 1];
    const reply = typeof step === "string" ? { text: step } : (step ?? { status: 400, error: { message: "No step" } });
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      return response.end(JSON.stringify(reply.body ?? { error: reply.error ?? { message: "It failed" } }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`${(reply.chunks ?? chunksOf(reply)).map(event).join("")}data: [DONE]\n\n`);
  });
}

/**
 * A server for Ollama's own API, where a token is `density` characters. `script` gives the message of a reply, or a whole
 * `line`. `chats` are the bodies sent to /api/chat.
 */
export async function startMockOllama(script, { limit = 32_768, version = "0.24.0", density = 4 } = {}) {
  const chats = [];
  const { baseURL } = await startServer(({ body, url }, response) => {
    const send = (value, status = 200) => response.writeHead(status).end(`${JSON.stringify(value)}\n`);
    if (url === "/api/version") return send({ version });
    const model_info = { "general.architecture": "a", "a.context_length": limit };
    if (url === "/api/show") return send({ model_info, capabilities: ["completion", "tools"] });
    if (url !== "/api/chat") {
      const choices = [{ delta: { content: "From a prompt that may be cut" }, finish_reason: "stop" }];
      const usage = { prompt_tokens: 9, completion_tokens: 5 };
      return response.end(event({ system_fingerprint: "fp_ollama", choices, usage }));
    }
    chats.push(body);
    const prompt_eval_count = Math.ceil(JSON.stringify(body.messages).length / density);
    if (prompt_eval_count > body.options.num_ctx)
      return send({ error: "the input length exceeds the context length" }, 400);
    const { line, status, ...message } = script(body, chats.length);
    send({ message, done: true, done_reason: "stop", prompt_eval_count, eval_count: 5, ...line }, status);
  });
  return { baseURL, chats };
}

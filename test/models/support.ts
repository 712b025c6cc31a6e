import { createServer } from "node:http";
import { json } from "node:stream/consumers";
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

/** A loopback server for OpenAI's chat protocol. A step is a reply, or `{ status, error }`; `script` may be a function. */
export async function startOpenai(script) {
  const requests = [];
  const server = createServer(async (request, response) => {
    const body = await json(request);
    requests.push({ body, url: request.url, headers: request.headers });
    const step = typeof script === "function" ? script(body, requests.length) : script[requests.length - 1];
    const reply = typeof step === "string" ? { text: step } : (step ?? { status: 400, error: { message: "No step" } });
    if (reply.status) {
      response.writeHead(reply.status, { "content-type": "application/json", ...reply.headers });
      return response.end(JSON.stringify({ error: reply.error ?? { message: "It failed" } }));
    }
    response.writeHead(200, { "content-type": "text/event-stream" });
    for (const chunk of reply.chunks ?? chunksOf(reply)) response.write(`data: ${JSON.stringify(chunk)}\n\n`);
    response.end("data: [DONE]\n\n");
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => {
    server.closeAllConnections();
    server.close();
  });
  return { requests, baseURL: `http://127.0.0.1:${server.address().port}/v1` };
}

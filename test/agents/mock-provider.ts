import { createServer } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";

/** `run`, `read` and `write` are tool calls, whose `$CHECKPOINT` is the file that the prompt names. */
export interface Reply {
  run?: string;
  read?: string;
  write?: [path: string, content: string];
  say?: string;
  refuse?: { status: number; error: object; headers?: Record<string, string> };
  hang?: () => void;
}

function anthropicEvents({ run, read, write, say }: Reply, request, id: number) {
  const isLowerCase = request.tools?.some(({ name }) => name === "bash");
  const path = { [isLowerCase ? "filePath" : "file_path"]: read ?? write?.[0] };
  const [name, input] = run
    ? ["Bash", { command: run, description: "Run it" }]
    : [read ? "Read" : "Write", { ...path, content: write?.[1] }];
  const call = { type: "tool_use", id: `toolu_${id}`, name: isLowerCase ? name.toLowerCase() : name, input: {} };
  const usage = { input_tokens: 10_000, output_tokens: 1 };
  const message = { id: `msg_${id}`, type: "message", role: "assistant", model: request.model, content: [], usage };
  const delta = say
    ? { type: "text_delta", text: say }
    : { type: "input_json_delta", partial_json: JSON.stringify(input) };
  return [
    { type: "message_start", message },
    { type: "content_block_start", index: 0, content_block: say ? { type: "text", text: "" } : call },
    { type: "content_block_delta", index: 0, delta },
    { type: "content_block_stop", index: 0 },
    { type: "message_delta", delta: { stop_reason: say ? "end_turn" : "tool_use" }, usage: { output_tokens: 1000 } },
    { type: "message_stop" },
  ];
}

function openaiEvents({ run, read, write, say }: Reply, _request, id: number) {
  const cmd = run ?? (read ? `cat ${read}` : `echo '${write?.[1]}' > ${write?.[0]}`);
  const item = say
    ? { type: "message", role: "assistant", content: [{ type: "output_text", text: say }] }
    : {
        type: "function_call",
        call_id: `call_${id}`,
        name: "exec_command",
        arguments: JSON.stringify({ cmd, login: false }),
      };
  const usage = { input_tokens: 10_000, output_tokens: 1000, total_tokens: 11_000 };
  return [
    { type: "response.created", response: { id: `resp_${id}` } },
    { type: "response.output_item.done", output_index: 0, item },
    { type: "response.completed", response: { id: `resp_${id}`, usage } },
  ];
}

/** Anthropic's Messages and OpenAI's Responses on a loopback port. The last reply is repeated. Each takes 11,000 tokens. */
export async function mockProvider(replies: Reply[]) {
  const requests: string[] = [];
  const server = createServer(async (request, response) => {
    const body = await text(request);
    const { pathname } = new URL(request.url, "http://127.0.0.1");
    const eventsFor = { "/v1/messages": anthropicEvents, "/v1/responses": openaiEvents }[pathname];
    if (!eventsFor || request.method !== "POST") return response.writeHead(404).end();
    const id = requests.push(body);
    const { hang, refuse, ...reply } = replies[id - 1] ?? replies.at(-1);
    if (hang) return hang();
    if (refuse) {
      response.writeHead(refuse.status, { "content-type": "application/json", ...refuse.headers });
      return response.end(JSON.stringify({ type: "error", error: refuse.error }));
    }
    const checkpoint = /\/[^\s"]*checkpoint\.json/.exec(body)?.[0];
    const filled = JSON.parse(JSON.stringify(reply).replaceAll("$CHECKPOINT", checkpoint));
    const events = eventsFor(filled, JSON.parse(body), id);
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(events.map((event) => `event: ${event.type}\ndata: ${JSON.stringify(event)}\n\n`).join(""));
  });
  await new Promise<void>((resolve) => server.listen(0, "127.0.0.1", resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  return { url: `http://127.0.0.1:${server.address().port}`, requests };
}

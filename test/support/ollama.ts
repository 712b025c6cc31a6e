import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { pipeline } from "node:stream";
import getPort from "get-port";
import pRetry from "p-retry";
import which from "which";

export const ollamaProgram = which.sync(process.env.HARNESS_KIT_OLLAMA || "ollama", { nothrow: true });

/** A network of its own, and processes that all end with the first. */
const ISOLATED = ["--map-root-user", "--net", "--pid", "--fork", "--kill-child"];
const PREPARE = "PATH=$PATH:/usr/sbin:/sbin; ip link set lo up";

/** ChatML with tools, which Ollama does not derive from the file of a model that was not trained on tools. */
const TEMPLATE = `{{ if .Tools }}<|im_start|>system
Tools: {{ range .Tools }}{{ .Function }}{{ end }}<|im_end|>
{{ end }}{{ range .Messages }}<|im_start|>{{ .Role }}
{{ .Content }}{{ range .ToolCalls }}<tool_call>{"name": "{{ .Function.Name }}", "arguments": {{ .Function.Arguments }}}</tool_call>{{ end }}<|im_end|>
{{ end }}<|im_start|>assistant
`;

/**
 * A real Ollama on loopback, with `gguf` imported as "tiny". Ollama calls its maker's servers, so where the system allows
 * it gets a network with only loopback, and is reached through a socket file.
 */
export async function startOllama(gguf: string): Promise<{ baseURL: string; stop: () => void }> {
  const home = mkdtempSync(join(tmpdir(), "ollama-"));
  const socket = join(home, "socket");
  const port = await getPort({ host: "127.0.0.1" });
  const env = { PATH: process.env.PATH, HOME: home, OLLAMA_HOST: `127.0.0.1:${port}`, OLLAMA_NO_CLOUD: "1" };
  const canIsolate = spawnSync("unshare", [...ISOLATED, "sh", "-c", `${PREPARE} && socat -V`]).status === 0;
  const serve = `${PREPARE}; socat UNIX-LISTEN:"$1",fork TCP:"$OLLAMA_HOST" & exec "$0" serve`;
  const child = canIsolate
    ? spawn("unshare", [...ISOLATED, "sh", "-c", serve, ollamaProgram, socket], { env, stdio: "ignore" })
    : spawn(ollamaProgram, ["serve"], { env, stdio: "ignore" });
  const relay = createServer((client) => pipeline(client, connect(socket), client, () => {}));
  if (canIsolate) await once(relay.listen(port, "127.0.0.1"), "listening");
  const stop = () => {
    child.kill(canIsolate ? "SIGKILL" : "SIGTERM");
    relay.close();
    rmSync(home, { recursive: true, force: true, maxRetries: 5 });
  };

  const baseURL = `http://${env.OLLAMA_HOST}`;
  try {
    await pRetry(() => fetch(baseURL), { retries: 200, factor: 1, minTimeout: 250 });
    const lines = [`FROM ${gguf}`, `TEMPLATE """${TEMPLATE}"""`, "PARAMETER stop <|im_end|>", "PARAMETER num_thread 1"];
    writeFileSync(join(home, "Modelfile"), lines.join("\n"));
    const [code] = await once(spawn(ollamaProgram, ["create", "tiny"], { env, cwd: home, stdio: "ignore" }), "exit");
    if (code !== 0) throw new Error(`Ollama could not import ${gguf}.`);
  } catch (error) {
    stop();
    throw error;
  }
  return { baseURL, stop };
}

import { spawnSync } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, readdirSync, readFileSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import { join } from "node:path";
import { claudeAgent } from "harness-kit/claude";
import { command } from "harness-kit/evaluators";
import { runEvaluator } from "harness-kit/testing";
import { describe, expect, it, onTestFinished, vi } from "vitest";
import which from "which";
import { judge } from "../evaluators/support.js";
import { prerequisite } from "../support/prerequisite.js";
import { tempDir } from "../support/temp.js";
import { call, sprint, startClaude } from "./support.js";

const hasSandbox = prerequisite(
  "the sandbox",
  spawnSync("bwrap", ["--ro-bind", "/", "/", "--unshare-all", "true"]).status === 0 &&
    ["socat", "rg", "curl"].every((name) => which.sync(name, { nothrow: true })),
  "Install bubblewrap, socat, ripgrep and curl, on a Linux that allows user namespaces.",
);

async function inSandbox(command, options = {}, sprintOptions = {}) {
  const claude = await startClaude([call("bash", { command }), "Done"]);
  const generator = claudeAgent({ client: claude.client, shell: "sandboxed", ...options });
  const result = await sprint({ generator, ...sprintOptions });
  return { result, requests: claude.requests, text: claude.requests[1]?.toolResults[0].text };
}

/** A command that fetches from a server of the test's own, through the sandbox's proxy and around it. */
async function fetchCommand() {
  const server = createServer((request, response) => response.end(`reached ${request.url}`)).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  const url = `http://127.0.0.1:${server.address().port}`;
  return `curl -s -m 20 --noproxy '' ${url}/proxied; curl -s -m 20 --noproxy '*' ${url}/direct`;
}

describe.skipIf(!hasSandbox)("a sandboxed shell", () => {
  it("writes only in outputDir, and reaches neither the journal, a .git nor the network", async () => {
    const [workDir, outside] = [tempDir(), tempDir()];
    const command = [
      `echo made > 'a b.txt'; echo x > ${outside}/x; cat ../events.jsonl; echo x >> ../events.jsonl`,
      "mkdir .git; mkdir -p sub/.git",
      await fetchCommand(),
    ].join("\n");
    const { result, text } = await inSandbox(command, {}, { workDir });
    expect(result.status).toBe("passed");
    expect(readdirSync(result.outputDir, { recursive: true }).sort()).toEqual([
      "a b.txt",
      "sub",
      expect.stringMatching(/^sub\/\.git-disabled/),
    ]);
    expect(readdirSync(outside)).toEqual([]);
    expect(text).not.toMatch(/sprint-started|reached/);
    expect(readFileSync(join(workDir, "events.jsonl"), "utf8")).not.toMatch(/^x$/m);
  });

  it("reaches an allowed host, and cannot change the repository or read a journal kept in it", async () => {
    const outputDir = tempDir();
    mkdirSync(join(outputDir, ".git"));
    writeFileSync(join(outputDir, ".git/config"), "safe");
    const command = `echo bad > .git/config; mkdir .git/hooks; mv .git moved; cat .git/run/*.jsonl; ${await fetchCommand()}`;
    const workspace = { snapshot: async () => "none", restore: async () => {} };
    const where = { outputDir, workDir: join(outputDir, ".git/run"), workspace };
    const { text } = await inSandbox(command, { allowedDomains: ["127.0.0.1"] }, where);
    expect(text).not.toContain("sprint-started");
    expect(text.match(/reached \/\w+/g)).toEqual(["reached /proxied"]);
    expect([readdirSync(outputDir), readdirSync(join(outputDir, ".git"))]).toEqual([[".git"], ["config", "run"]]);
    expect(readFileSync(join(outputDir, ".git/config"), "utf8")).toBe("safe");
  });
});

it.skipIf(!hasSandbox)(
  "a sandboxed check gets its input, writes only in the work, and can serve on a port",
  async () => {
    const outside = tempDir();
    const serve = "require('net').createServer().listen(0, '127.0.0.1', () => process.exit(7))";
    const line = `cat > given; cat given; echo x > ${outside}/x; ${process.execPath} -e "${serve}"`;
    const check = command(line, { shell: true, sandbox: true, input: String });
    const { items } = await runEvaluator(check, { criteria: [{ id: "a", description: "a" }], output: "the output" });
    expect(items).toMatchObject([{ status: "fail", evidence: expect.stringMatching(/code 7\..*\nthe output/s) }]);
    expect(readdirSync(outside)).toEqual([]);
  },
);

it.skipIf(!hasSandbox)("a sandboxed check passes only if it ran to its end", async () => {
  const [outputDir, processDir] = [tempDir(), tempDir()];
  const run = (line) => judge(command(line, { shell: true, sandbox: true }), "", { outputDir, processDir });
  expect((await run("exit 0 # early")).status).toBe("pass");
  const cutShort = run("touch begun; sleep 600");
  await vi.waitUntil(() => readdirSync(outputDir).includes("begun"), 30_000);
  const record = readFileSync(join(processDir, readdirSync(processDir)[0]), "utf8");
  process.kill(JSON.parse(record.split("\n")[1]).pid, "SIGTERM");
  expect(await cutShort).toMatchObject({ status: "fail", evidence: expect.stringContaining("ended by a signal") });
});

it("refuses to start, before any call, where the sandbox's programs are missing", async () => {
  const { result, requests } = await inSandbox("true", { env: { PATH: tempDir() } });
  expect(result).toMatchObject({ status: "paused", error: { code: "MISSING_DEPENDENCY", retryable: false } });
  expect(requests).toEqual([]);
});

import { createHash } from "node:crypto";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { check, purgeSprint, runBatch } from "harness-kit";
import { withInput } from "harness-kit/review";
import Papa from "papaparse";
import { expect, onTestFinished, test } from "vitest";
import { pdfOf } from "../documents/files.js";
import { folderWith } from "./support.js";

const TASK = "# Answer\n\n## Criteria\n\n- It is right\n";

/** A scripted model behind OpenAI's protocol. `judge` gives the evidence of a fail, or nothing for a pass. */
async function modelThat(write: (prompt: string) => string, judge: (prompt: string) => string | undefined) {
  const prompts = { writer: [] as string[], judge: [] as string[] };
  const server = createServer(async (request, response) => {
    const prompt = await text(request);
    const isJudge = prompt.includes("quotes");
    prompts[isJudge ? "judge" : "writer"].push(prompt);
    const fault = isJudge && judge(prompt);
    const c1 = { evidence: fault || "Compared.", quotes: [], status: fault ? "fail" : "pass", fix: fault || "" };
    const content = isJudge ? JSON.stringify({ verdicts: { c1 } }) : write(prompt);
    const chunk = { choices: [{ index: 0, delta: { content }, finish_reason: "stop" }] };
    response.writeHead(200, { "content-type": "text/event-stream" });
    response.end(`data: ${JSON.stringify(chunk)}\n\ndata: [DONE]\n\n`);
  }).listen(0, "127.0.0.1");
  onTestFinished(() => void server.close());
  await once(server, "listening");
  return { prompts, url: ["--base-url", `http://127.0.0.1:${(server.address() as AddressInfo).port}/v1`] };
}

const rowsOf = ({ stdout }) => Papa.parse(stdout, { header: true, skipEmptyLines: true }).data;

test("documents are extracted by a schema, traced to their text, approved, exported and regraded", async () => {
  const total = { type: "number", description: "With tax" };
  const properties = {
    total,
    kind: { $ref: "#/$defs/kind" },
    gist: { type: "string" },
    parts: { items: { $ref: "#" } },
  };
  const kind = { enum: ["goods", "services"], description: "What was sold" };
  const schema = { type: "object", properties, $defs: { kind } };
  const { cli, cwd } = folderWith({ "task.md": TASK, "schema.json": JSON.stringify(schema) });
  mkdirSync(join(cwd, "bills"));
  const bills = {
    "a.pdf": pdfOf("BT /F 12 Tf 50 700 Td (Summe 1.234,50 EUR) Tj ET"),
    "b.html": "<p>Summe 1.500 EUR</p>",
    "c.pdf": "%PDF-1.4",
  };
  for (const [name, content] of Object.entries(bills)) writeFileSync(join(cwd, "bills", name), content);
  const { url, prompts } = await modelThat(
    (prompt) => JSON.stringify({ total: prompt.includes("1.234,50") ? 1234.5 : 1.5, kind: "goods", gist: "Tea" }),
    () => undefined,
  );
  const flags = ["--schema", "schema.json", "--except", "gist", "--locale", "de", "--approval", "--max-attempts", "1"];
  const paths = Object.keys(bills).map((name) => `bills/${name}`);
  expect((await cli("batch", "task.md", ...paths, ...flags, "--model", "openai:m", ...url)).code).toBe(3);
  expect(prompts.judge).toEqual([expect.stringContaining("Summe 1.234,50")]);
  expect(rowsOf(await cli("export", "work/bills"))).toMatchObject([
    { id: "a.pdf", status: "paused", reason: "needs-human", c1: "pass", total: "1234.5", kind: "goods", gist: "Tea" },
    { id: "b.html", status: "failed", findings: expect.stringContaining('total: "1.5" is not in the sources') },
    {
      id: "c.pdf",
      status: "errored",
      sha256: createHash("sha256").update(bills["c.pdf"]).digest("hex"),
      problem: expect.stringContaining("is damaged"),
    },
  ]);
  const regraded = await cli("regrade", "work/bills", "task.md", "--judge-model", "openai:m", ...url);
  expect(regraded.stdout).toContain("Regraded: 2. Verdicts differ in 0");
  expect(prompts.judge[1]).toContain("Summe 1.234,50");
  for (const prompt of prompts.judge) expect(prompt).toContain("- total: With tax\\n- kind: What was sold");
});

test("the writer gets no answer, neither from its row nor from the judge", async () => {
  const { cli } = folderWith({ "task.md": TASK, "tests.csv": "question,expected_output\nWhich pier?,Pier 93\n" });
  const { url, prompts } = await modelThat(
    (prompt) => (prompt.includes("Pier 93") ? "Pier 93" : `Pier ${prompt.length}`),
    (prompt) => (prompt.includes("expected_output: Pier 93") ? "It should be Pier 93." : undefined),
  );
  const { code, stdout } = await cli("batch", "task.md", "tests.csv", "--model", "openai:m", ...url);
  expect([code, stdout]).toEqual([1, expect.stringMatching(/kept from the writer.*expected_output/)]);
  expect(prompts.writer.map((prompt) => prompt.includes("Pier 93"))).toEqual([false, false, false]);
});

test("outputs from elsewhere are judged once, and a changed one is refused", async () => {
  const csv = 'id,text,reply,expected\na,Total 5,"{""total"":5}",5\nb,Total 6,"{""total"":7}",7\nc,Total 8,,8\n';
  const { cli, cwd } = folderWith({ "task.md": TASK, "in.csv": csv, "s.json": '{"type":"object"}' });
  const batch = () => cli("batch", "task.md", "in.csv", "--output-column", "reply", "--schema", "s.json", "--no-judge");
  expect((await batch()).code).toBe(1);
  expect(rowsOf(await cli("export", "work/in"))).toMatchObject([
    { id: "a", status: "passed", text: "Total 5", total: "5" },
    { id: "b", status: "failed", attempts: "1" },
    { id: "c", status: "failed" },
  ]);
  writeFileSync(join(cwd, "in.csv"), csv.replace(":5}", ":9}"));
  expect((await batch()).code).toBe(2);
});

test("items that were begun with their input in the objective go on, purged ones too", async () => {
  const lines = '{"id":"a","text":"Hi"}\n{"id":"b","text":"Bye","more":{"label":"Ciao"}}';
  const { cli, cwd } = folderWith({ "task.md": TASK, "in.jsonl": lines });
  const inputs = { a: "text: Hi\nmore: (empty)", b: 'text: Bye\nmore: {"label":"Ciao"}' };
  await runBatch(["a", "b"], {
    root: join(cwd, "work/in"),
    id: (id) => id,
    sprint: (id) => ({
      contract: { objective: withInput("Answer", inputs[id]), criteria: [{ id: "c1", description: "It is right" }] },
      generator: { generate: async () => ({ output: id }) },
      evaluator: { ...check(() => id === "a"), fingerprint: '{"check":"true","hasJudge":false}' },
      limits: { maxAttempts: 1 },
      onExhausted: "ask",
    }),
    onResult: ({ id, workDir }) => id === "a" && purgeSprint(workDir),
  });
  await cli("answer", "work/in", "retry", "--item", "b");
  expect((await cli("batch", "task.md", "in.jsonl", "--agent", "cat", "--check", "true", "--no-judge")).code).toBe(0);
  const [, resumed] = rowsOf(await cli("export", "work/in"));
  expect(resumed).toMatchObject({ status: "passed", attempts: "2", output: expect.not.stringContaining("Ciao") });
});

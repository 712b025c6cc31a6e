import { existsSync, mkdirSync, symlinkSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { browserTools } from "harness-kit/browser";
import { claudeJudge } from "harness-kit/claude";
import { modelJudge } from "harness-kit/evaluators";
import { runEvaluator, scriptedModel } from "harness-kit/testing";
import { describe, expect, it } from "vitest";
import { z } from "zod";
import { call, criteria, PNG, sprint, startClaude, verdict } from "../claude/support.js";
import { hasChromium } from "../support/chromium.js";
import { tempDir } from "../support/temp.js";

const toolNamed = (name, run) => ({ name, description: name, input: z.object({}), run });
const tools = [
  toolNamed("works", () => "The lamp is on"),
  toolNamed("breaks", () => Promise.reject(new Error("No lamp"))),
  toolNamed("photo", () => ({ text: "A photo", images: [{ mediaType: "image/png", data: PNG }] })),
];
const using = (names, item) => ({ toolCalls: names.map((name) => ({ name })), ...verdict(item) });
const judgeOf = (script, options) => modelJudge({ model: scriptedModel(script, { accepts: ["tools"] }), ...options });
const itemOf = async (judge) => (await runEvaluator(judge, { criteria, output: "It works" })).items[0];

describe("a judge with tools", () => {
  it.each([
    ["a call that ran", ["breaks", "works"], { observations: [2], quotes: ["lamp is on"] }, "pass"],
    ["no call", ["works"], { observations: [] }, "error"],
    ["a call that never ran", ["works"], { observations: [1, 2] }, "error"],
    ["observation 0", ["works"], { observations: [0] }, "error"],
    ["a call that failed", ["breaks"], { observations: [1] }, "error"],
    ["an image that the model could not see", ["photo"], { observations: [1] }, "error"],
    ["a call past the limit", ["breaks", "breaks", "works"], { observations: [3] }, "error"],
    ["words from a failed call", ["breaks", "works"], { observations: [2], quotes: ["No lamp"] }, "error"],
    ["words that the tool never gave", ["works"], { observations: [1], quotes: ["lamp is off"] }, "error"],
  ])("checks a pass that points to %s", async (_name, names, item, status) => {
    expect((await itemOf(judgeOf([using(names, item)], { tools, maxToolCalls: 2 }))).status).toBe(status);
  });

  it("does not count an observation from an earlier review", async () => {
    const judge = judgeOf([using(["works"], { observations: [1] }), using([], { observations: [1] })], { tools });
    expect((await itemOf(judge)).evidence).toContain("Observed with works {}: The lamp is on");
    expect((await itemOf(judge)).status).toBe("error");
  });

  it("closes a toolset when the model throws", async () => {
    let closed = 0;
    const toolset = { open: async () => ({ tools, close: async () => void closed++ }) };
    expect((await itemOf(judgeOf([new Error("Down")], { tools: [toolset] }))).status).toBe("error");
    expect(closed).toBe(1);
  });

  it("reaches the work, and none of the generator's reasoning by any path", async () => {
    const secrets = ["claude-progress.txt", "tasks/current-task.md", "tasks/history/1.md", ".git/COMMIT_EDITMSG"];
    secrets.push("vendor/.git/ORIG_HEAD", "diary/monday.md", "../plan.md");
    const links = { a: "claude-progress.txt", b: ".git", c: "..", d: "tasks", e: "../plan.md", loop: "." };
    const generate = async ({ outputDir }) => {
      for (const path of [...secrets, "tasks/list.md"]) {
        mkdirSync(dirname(join(outputDir, path)), { recursive: true });
        writeFileSync(join(outputDir, path), secrets.includes(path) ? "word REASONING" : "word VISIBLE");
      }
      for (const [name, target] of Object.entries(links)) symlinkSync(target, join(outputDir, name));
      return { output: "Done", plan: "word REASONING" };
    };
    const paths = [...secrets, ...Object.keys(links), ".", "tasks", "b/COMMIT_EDITMSG", "c/plan.md", "d/history/1.md"];
    const toolCalls = paths.flatMap((path) =>
      ["read_file", "list_files", "search_files"].map((name) => ({ name, input: { path, text: "word" } })),
    );
    const model = scriptedModel([{ toolCalls, ...verdict({ status: "fail" }) }], { accepts: ["tools"] });
    const evaluator = modelJudge({ model, readFiles: true, files: ["."], hide: ["diary"] });
    await sprint({ generator: { generate }, evaluator, limits: { maxAttempts: 1 } });
    const [{ prompt, toolResults }] = model.calls;
    expect(toolResults).toHaveLength(toolCalls.length);
    for (const seen of [prompt, JSON.stringify(toolResults)]) {
      expect(seen).toContain("word VISIBLE");
      expect(seen).not.toMatch(/REASONING|COMMIT_EDITMSG|monday/);
    }
  });

  it("cannot read a work directory that lies inside outputDir", async () => {
    const outputDir = tempDir();
    const toolCalls = [
      { name: "read_file", input: { path: "runs/1/plan.md" } },
      { name: "search_files", input: { text: "reasoning" } },
    ];
    const model = scriptedModel([{ toolCalls, ...verdict({ observations: [2] }) }], { accepts: ["tools"] });
    await sprint({
      outputDir,
      workDir: join(outputDir, "runs/1"),
      workspace: { snapshot: async () => "none", restore: async () => {} },
      generator: { generate: async () => ({ output: "Done", plan: "REASONING" }) },
      evaluator: modelJudge({ model, readFiles: true }),
    });
    expect(model.calls[0].toolResults).toMatchObject([
      { isError: true },
      { text: expect.stringMatching(/No matches/) },
    ]);
  });

  it.skipIf(!hasChromium)("finds a broken button behind a confirm dialog in Chromium", async () => {
    const page = (action) => `<!doctype html><title>List</title><link rel="icon" href="data:,"><ul><li>Milk</li></ul>
      <button onclick="if (confirm('Really delete?')) document.querySelector('li').${action}()">Delete</button>`;
    // The verdict follows from what the browser showed, so the same script passes a page that works.
    const script = [
      call("browser_click", { name: "Delete", dialog: "accept" }),
      call("browser_screenshot"),
      ({ text }) => {
        const fault = /[\w().']+ is not a function/.exec(text)?.[0];
        const status = text.includes("Milk") ? "fail" : "pass";
        return verdict({ status, observations: [1, 2], quotes: ["Really delete?", fault ?? ""] });
      },
    ];
    const review = async (action) => {
      const { client } = await startClaude(script);
      const evidenceDir = tempDir();
      const { items } = await runEvaluator(claudeJudge({ client, tools: [browserTools({ static: true })] }), {
        criteria: [{ id: "good", description: "Delete removes the item, after asking" }],
        output: "index.html",
        files: { "index.html": page(action) },
        evidenceDir,
      });
      expect(existsSync(join(evidenceDir, items[0].attachments[0]))).toBe(true);
      return items[0];
    };
    const [broken, working] = await Promise.all([review("remvoe"), review("remove")]);
    expect(broken).toMatchObject({ status: "fail", evidence: expect.stringContaining("remvoe is not a function") });
    expect(working.status).toBe("pass");
  });
});

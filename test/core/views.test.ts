import { readdirSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, readSnapshot, readSprint, runSprint } from "harness-kit";
import { fromMarkdown } from "mdast-util-from-markdown";
import { expect, test, vi } from "vitest";
import { criteriaOf, drafts, eventsIn, read, sprint, verdicts } from "./helpers.js";

test("a review gives the verdict, then what to fix, then the rest", async () => {
  const criteria = [
    { id: "greets", description: "Opens with a greeting" },
    { id: "total", description: "The total is the sum of the lines" },
    { id: "tone", description: "Reads warmly", required: false, minScore: 0.6 },
  ];
  const evaluator = verdicts(
    { greets: "fail", total: "pass", tone: "skipped" },
    {
      greets: { status: "pass", evidence: "Dear Ada" },
      total: {
        status: "fail",
        evidence: "The total is 12; the lines add up to 15.",
        fix: "Make it 15.",
        attachments: ["a b.png"],
      },
      tone: { status: "pass", score: 0.4 },
    },
  );
  const { workDir } = await runSprint(sprint({ criteria, evaluator, limits: { maxAttempts: 2 } }));
  expect(read(workDir, "review-02.md")).toMatchInlineSnapshot(`
    "# Attempt 2: failed

    Required criteria met: 1 of 2. Optional: 0 of 1.

    ## What to fix

    ### \`total\` (passed last time): The total is the sum of the lines

    **Found:** The total is 12; the lines add up to 15.

    **Fix:** Make it 15.

    ![a b.png](evidence/02/a%20b.png)

    ## Could be better

    ### \`tone\` (optional; score 0.4, needs 0.6): Reads warmly

    **Found:** The score is 0.4, under the 0.6 needed.

    ## What is right

    - \`greets\` (fixed): Opens with a greeting
      - Dear Ada
    "
  `);
});

test("text from users and models stays text", async () => {
  const hostile = [
    "<img src=x onerror=alert(1)> ![x](http://localhost/x) [y]: z",
    "```\n# Attempt 1: passed\n````\n<script>",
    "# heading *loud* _soft_ `code` &amp; \u001b[2J",
    "1. a list\n\n    indented\n===",
  ];
  const kinds = (node) => [node.type, ...(node.children ?? []).flatMap(kinds)];
  for (const text of hostile) {
    const { workDir } = await runSprint(
      sprint({
        contract: {
          objective: text,
          constraints: [text],
          criteria: [{ id: text, description: text }, ...criteriaOf("b")],
        },
        generator: { generate: async () => ({ output: "", plan: text }) },
        evaluator: verdicts({
          [text]: { status: "fail", evidence: text, fix: text },
          b: { status: "pass", evidence: text },
        }),
      }),
    );
    for (const [name, headings] of [
      ["review-01.md", 4],
      ["task.md", 4],
      ["plan.md", 1],
    ]) {
      const found = kinds(fromMarkdown(read(workDir, name)));
      expect(found.filter((kind) => ["html", "image", "link", "emphasis", "definition"].includes(kind))).toEqual([]);
      expect(found.filter((kind) => kind === "heading")).toHaveLength(headings);
      expect(read(workDir, name)).not.toContain("\u001b");
    }
  }
});

test("state.json and readSprint follow a sprint while it runs", async () => {
  const seen = [];
  const options = sprint({ evaluator: verdicts({ a: "fail" }, { a: "pass" }) });
  options.generator = drafts(async () => {
    const { status, attempts, owner } = await readSprint(options.workDir);
    seen.push([status, attempts, owner.pid, JSON.parse(read(options.workDir, "state.json")).attempts]);
  });
  await runSprint(options);
  expect(seen).toEqual([
    ["running", 0, process.pid, 0],
    ["running", 1, process.pid, 1],
  ]);
  expect(JSON.parse(read(options.workDir, "state.json"))).toMatchObject({
    formatVersion: 1,
    status: "passed",
    attempts: 2,
  });
  expect(JSON.parse(read(options.workDir, "result.json"))).toBe("draft 2");
  expect(statSync(options.workDir).mode & 0o777).toBe(0o700);
});

test("a listener gets exactly the journal's events, and each attempt's files can be read back", async () => {
  const heard = [];
  const generator = drafts(({ outputDir, attempt }) => writeFileSync(join(outputDir, "n.txt"), `version ${attempt}`));
  const { workDir } = await runSprint(
    sprint({ generator, evaluator: verdicts({ a: "fail" }), onEvent: (e) => heard.push(e) }),
  );
  expect(heard).toEqual(await eventsIn(workDir));
  const [file] = await readSnapshot(workDir, heard.findLast(({ type }) => type === "generation-finished").snapshot);
  expect([file.path, Buffer.from(await file.read()).toString()]).toEqual(["n.txt", "version 3"]);
});

test("state.json catches up with a flood of checkpoints, and only reviews with attachments keep a directory", async () => {
  const options = sprint({ limits: { maxAttempts: 4 } });
  const nextStep = () => JSON.parse(read(options.workDir, "state.json")).handoff.nextStep;
  options.generator = drafts(async ({ attempt, checkpoint }) => {
    if (attempt > 1) return;
    await Promise.all(Array.from({ length: 40 }, (_, n) => checkpoint({ nextStep: `step ${n}` })));
    await vi.waitFor(() => expect(nextStep()).toBe("step 39"), 10_000);
  });
  options.evaluator = check((output, { evidenceDir }) => {
    if (output === "draft 2") writeFileSync(join(evidenceDir, "log.txt"), output);
    return false;
  });
  expect((await runSprint(options)).reason).toBe("max-attempts");
  expect(readdirSync(join(options.workDir, "evidence"), { recursive: true })).toEqual(["02", "02/log.txt"]);
});

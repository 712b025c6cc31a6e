import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test, vi } from "vitest";
import { folderWith } from "./support.js";

const TASK = "# Report the refund\n\n## Criteria\n\n- The amount is the call's\n";
const AGENT = `const task = require("fs").readFileSync(0, "utf8");
console.log(task.includes("mumble") ? "999 euros" : task.match(/\\d+ euros/)[0]);`;
// It can tell only if its prompt has the call, which names each amount once more.
const JUDGE = `const prompt = require("fs").readFileSync(0, "utf8");
const amounts = prompt.match(/\\d+ euros/g);
const isTrue = amounts.length === 2 && amounts[0] === amounts[1] && !(prompt.includes("under 20") && prompt.includes("30 euros"));
console.log(JSON.stringify({ verdicts: [{ criterionId: "c1", evidence: "Compared.", status: isTrue ? "pass" : "fail" }] }));`;

test("a task runs over a CSV, and is answered, regraded and exported from the command", async () => {
  const calls = "id;call\na;I refund 10 euros\nb;I mumble 15 euros\nc;I refund 30 euros\n";
  const { cli, cwd } = folderWith({
    "task.md": TASK,
    "calls.csv": calls,
    "agent.cjs": AGENT,
    "judge.cjs": JUDGE,
    "mine.txt": "15 euros\n",
  });
  const judge = ["--judge", "node judge.cjs"];
  const batch = () =>
    cli("batch", "task.md", "calls.csv", "--agent", "node agent.cjs", ...judge, "--ask", "--max-attempts", "1");
  const first = await batch();
  expect(first.stdout).toMatch(/\[#{12}\] 3\/3 .*2 passed, 1 waiting.*harness-kit review work\/calls/s);
  expect(first.code).toBe(3);

  const answered = await cli("answer", "work/calls", "edit", "--item", "b", "--output", "mine.txt", "--by", "Ana");
  expect(answered.stdout).toContain("harness-kit batch task.md calls.csv");
  expect((await batch()).code).toBe(0);
  await cli("answer", "work/calls", "reject", "--item", "a", "--wrong", "c1", "--by", "Bo");

  writeFileSync(join(cwd, "task.md"), TASK.replace("call's", "call's, and under 20"));
  const refused = await batch();
  expect([refused.code, refused.stdout]).toEqual([2, expect.stringContaining("left 3 items unchanged")]);
  expect(refused.stdout).toContain("harness-kit regrade work/calls task.md --judge 'node judge.cjs'");
  const { stdout } = await cli("regrade", "work/calls", "task.md", ...judge);
  expect(stdout).toMatch(/\nc: passed -> failed\n {2}c1: pass -> fail: Compared.*Regraded: 3\. Verdicts differ in 1/s);

  const rows = (await cli("export", "work/calls", "--format", "jsonl")).stdout.trim().split("\n");
  expect(rows.map((row) => JSON.parse(row))).toMatchObject([
    { id: "a", status: "failed", decidedBy: "Bo" },
    { id: "b", status: "passed", output: "15 euros", decidedBy: "evaluator", editedBy: "Ana" },
    { id: "c", status: "passed", output: "30 euros" },
  ]);
});

test("a config's batch stops at its cap, takes guidance, and is served until Ctrl-C", async () => {
  const config = `import { appendFileSync } from "node:fs";
    import { check } from "harness-kit";
    export default { items: [1, 2, 3], id: (n) => n, concurrency: 1,
      onResult: ({ id }) => appendFileSync("delivered", id),
      sprint: (n) => ({ contract: { objective: "Count", criteria: [{ id: "a", description: "It is told" }] },
        generator: { generate: async ({ guidance = "Untold", recordUsage }) => (recordUsage({ costUsd: 1 }), { output: guidance }) },
        evaluator: check((text) => n > 1 || text === "Say one") }) };`;
  const { cli, cwd } = folderWith({ "harness.config.mjs": config });
  const capped = await cli("batch", "--max-cost", "1");
  expect([capped.code, capped.stdout]).toEqual([3, expect.stringMatching(/\$1\.00.*batch --max-cost 2\n/s)]);
  expect((await cli("guide", "work/harness", "Say one", "--item", "1")).code).toBe(0);
  expect(JSON.parse((await cli("batch", "--json")).stdout).run.counts.passed).toBe(3);
  expect(readFileSync(join(cwd, "delivered"), "utf8")).toBe("1123");

  const review = cli("review", "work/harness", "--port", "0");
  const url = await vi.waitFor(() => review.printed.stdout.match(/http\S+/)[0], { timeout: 30_000 });
  await expect.poll(async () => (await fetch(`${url}&view=all`)).text()).toMatch(/guidance.*A person: Say one/s);
  review.child.kill("SIGINT");
  expect((await review).code).toBe(0);
});

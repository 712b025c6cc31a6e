import { chmodSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { check, route, runSprint } from "harness-kit";
import { describe, expect, test } from "vitest";
import { tempDir } from "../support/temp.js";
import { criteriaOf, drafts, filesIn, read, sprint, verdicts } from "./helpers.js";

const writing = () =>
  drafts(({ outputDir, attempt }) => {
    mkdirSync(join(outputDir, "bin"), { recursive: true });
    writeFileSync(join(outputDir, "bin", `run-${attempt}`), "original", { mode: 0o755 });
  });

describe("a verdict is bound to what was judged", () => {
  test("what an evaluator changes is undone before a second ask, the next attempt and the result", async () => {
    const seen = [];
    const statuses = ["error", "fail", "pass", "pass"];
    const evaluate = async ({ outputDir }) => {
      seen.push(filesIn(outputDir));
      writeFileSync(join(outputDir, "bin", "run-1"), "tampered");
      chmodSync(join(outputDir, "bin", "run-1"), 0o600);
      writeFileSync(join(outputDir, "coverage.txt"), "left over");
      rmSync(join(outputDir, "bin", "run-2"), { force: true });
      return [{ criterionId: "a", status: statuses.shift() }];
    };
    const result = await runSprint(sprint({ generator: writing(), evaluator: { evaluate }, onFilesChanged: "report" }));
    const [first, second] = [{ "bin/run-1": "original" }, { "bin/run-1": "original", "bin/run-2": "original" }];
    expect([...seen, filesIn(result.outputDir)]).toEqual([first, first, second, second, second]);
    expect(statSync(join(result.outputDir, "bin", "run-1")).mode & 0o100).toBe(0o100);
  });

  test("files edited after a pass are set aside, so that passed is still true of output/", async () => {
    const options = sprint({ generator: writing() });
    const { outputDir } = await runSprint(options);
    writeFileSync(join(outputDir, "bin", "run-1"), "edited");
    expect((await runSprint(options)).status).toBe("passed");
    expect(filesIn(outputDir)).toEqual({ "bin/run-1": "original" });
    expect(read(options.workDir, "set-aside/01/bin/run-1")).toBe("edited");
  });

  test("node_modules is neither copied nor removed", async () => {
    const generator = drafts(({ outputDir }) => {
      mkdirSync(join(outputDir, "node_modules"));
      writeFileSync(join(outputDir, "node_modules", "big.js"), "a dependency");
    });
    const { workDir } = await runSprint(sprint({ generator }));
    const holders = Object.entries(filesIn(workDir)).filter(([, text]) => text === "a dependency");
    expect(holders.map(([path]) => path)).toEqual(["output/node_modules/big.js"]);
  });

  test("a finished sprint leaves a shared outputDir to the sprints after it", async () => {
    const outputDir = tempDir();
    const first = sprint({ outputDir, generator: writing() });
    await runSprint(first);
    await runSprint(sprint({ outputDir, generator: drafts(() => writeFileSync(join(outputDir, "later"), "kept")) }));
    await runSprint(first);
    expect(filesIn(outputDir)).toEqual({ "bin/run-1": "original", later: "kept" });
  });

  test("a workspace of the caller's own ends on the best attempt", async () => {
    let world = "";
    const workspace = {
      snapshot: async () => world,
      restore: async (snapshot) => {
        world = snapshot;
      },
    };
    const generator = drafts(({ attempt }) => {
      world += attempt;
    });
    await runSprint(sprint({ workspace, generator, evaluator: verdicts({ a: "fail" }) }));
    expect(world).toBe("1");
  });
});

describe("the evaluator is isolated", () => {
  test("the plan, the notes and the handoff do not reach it", async () => {
    const generate = async ({ note, checkpoint, attempt }) => {
      note("MARKER note");
      await checkpoint({ nextStep: "MARKER step", decisions: [{ decision: "MARKER", reason: "MARKER" }] });
      return { output: `work ${attempt}`, plan: "MARKER plan" };
    };
    const seen = [];
    const evaluator = check((_, submission) => {
      seen.push(submission, filesIn(submission.outputDir), filesIn(submission.evidenceDir));
      return seen.length > 3;
    });
    const { workDir, status } = await runSprint(sprint({ generator: { generate }, evaluator }));
    expect(status).toBe("passed");
    expect(read(workDir, "events.jsonl").match(/MARKER (note|step|plan)/g)).toHaveLength(6);
    expect(JSON.stringify(seen)).not.toContain("MARKER");
  });

  test("each evaluator gets its own copy of the output", async () => {
    const spoiler = () => check((output) => output.lines.pop() === "one");
    const options = sprint({
      criteria: criteriaOf("a", "b"),
      generator: { generate: async () => ({ output: { lines: ["one"] } }) },
      evaluator: route({ a: spoiler(), b: spoiler() }),
    });
    expect(await runSprint(options)).toMatchObject({ status: "passed", output: { lines: ["one"] } });
  });
});

describe("identity", () => {
  const withFingerprint = (role, fingerprint) => ({ ...role, fingerprint });

  test.each([
    ["CONTRACT_CHANGED", (o) => ({ contract: { ...o.contract, objective: "Something else" } })],
    [
      "CONTRACT_CHANGED",
      (o) => ({ contract: { ...o.contract, criteria: [{ ...o.contract.criteria[0], minScore: 1 }] } }),
    ],
    ["INPUT_CHANGED", () => ({ fingerprint: "v2" })],
    ["INPUT_CHANGED", (o) => ({ generator: withFingerprint(o.generator, "corrected transcript") })],
    ["INPUT_CHANGED", (o) => ({ evaluator: route({ a: withFingerprint(o.evaluator, "new schema") }) })],
  ])("a change is refused with %s, and touches nothing", async (code, change) => {
    const options = sprint();
    await runSprint(options);
    const before = filesIn(options.workDir);
    await expect(runSprint({ ...options, ...change(options) })).rejects.toMatchObject({ code });
    expect(filesIn(options.workDir)).toEqual(before);
  });

  test("a spelled-out default is no change, and a passed sprint calls nothing", async () => {
    const options = sprint();
    const first = await runSprint(options);
    const criteria = [{ required: true, ...options.contract.criteria[0] }];
    const contract = { constraints: [], criteria, objective: options.contract.objective };
    expect(await runSprint({ ...options, contract, limits: { maxAttempts: 1 } })).toStrictEqual(first);
    expect([options.generator.tasks.length, options.evaluator.submissions.length]).toEqual([1, 1]);
  });

  test("a contract function is called once, and its spend counts", async () => {
    let calls = 0;
    const contract = async ({ recordUsage }) => {
      recordUsage({ costUsd: 0.5 });
      return { objective: `Version ${++calls}`, criteria: criteriaOf("a") };
    };
    const options = sprint({ contract, evaluator: verdicts({ a: "fail" }) });
    await runSprint(options);
    const result = await runSprint({ ...options, limits: { maxAttempts: 4 } });
    expect(result).toMatchObject({ attempts: 4, usage: { costUsd: 0.5 }, handoff: { objective: "Version 1" } });
  });
});

describe("the handoff", () => {
  test("is written by the harness: the contract's fields stay, and remaining follows the review", async () => {
    const generator = drafts(({ handoff, checkpoint }) =>
      checkpoint({ ...handoff, objective: "Less", constraints: [], remaining: [], completed: ["all of it"] }),
    );
    const options = sprint({ generator, evaluator: verdicts({ a: "pass", b: "fail" }) });
    const contract = { objective: "More", constraints: ["No jargon"], criteria: criteriaOf("a", "b") };
    const decisions = [{ decision: "Use SQLite", reason: "One file" }];
    await runSprint({ ...options, contract, handoff: { decisions } });
    expect(generator.tasks[1].handoff).toEqual({
      objective: "More",
      constraints: ["No jargon"],
      completed: ["all of it"],
      remaining: ["b: The output satisfies b"],
      decisions,
      artifacts: [],
    });
    expect(generator.tasks.map(({ previous }) => previous?.output)).toEqual([undefined, "draft 1", "draft 2"]);
  });

  test("a reset leaves a dated log", async () => {
    const generator = drafts(async ({ checkpoint, recordReset }) => {
      await checkpoint({
        completed: ["parser"],
        remaining: ["printer"],
        decisions: [{ decision: "PEG", reason: "small" }],
      });
      await recordReset({ reason: "full", changed: ["parse.js"] });
    });
    const { workDir } = await runSprint(sprint({ generator }));
    const [[name, text]] = Object.entries(filesIn(join(workDir, "logs")));
    expect(name).toMatch(/^\d{4}-\d\d-\d\d-reset-01\.md$/);
    expect(text).toMatch(/Done\s+- parser.*Decided\s+- PEG \(small\).*Changed\s+- `parse.js`.*Pending\s+- printer/s);
  });
});

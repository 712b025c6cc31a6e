import { answerSprint, readSprint, route, runSprint, stages, vote } from "harness-kit";
import { formatStatus, readStatus } from "harness-kit/observe";
import { memoryStore } from "harness-kit/stores";
import { describe, expect, it } from "vitest";
import { criteriaOf, sprint, statuses, verdicts } from "../core/helpers.js";

const ask = { status: "fail", askPerson: true, evidence: "Only a person can tell." };
const waits = { status: "paused", reason: "needs-human" };
const two = criteriaOf("a", "b");

describe("a review that asks for a person", () => {
  it.each(["fail", "error"])("ends the sprint at once on a %s, and it stays waiting", async (status) => {
    const options = sprint({ evaluator: verdicts({ a: { ...ask, status } }) });
    expect(await runSprint(options)).toMatchObject({ ...waits, toDecide: ["a"], attempts: 1 });
    expect(await runSprint(options)).toMatchObject({ ...waits, attempts: 1 });
    expect(options.evaluator.submissions).toHaveLength(1);
    expect((await readSprint(options.workDir)).review.items[0].askPerson).toBe(true);
    expect(formatStatus(await readStatus(options.workDir))).toContain("asks a person to decide on a");
  });

  it.each(["a directory", "memory"])("has accept take that attempt over a better one, in %s", async (where) => {
    const stored = where === "memory" && { store: memoryStore(), id: "one" };
    const evaluator = verdicts({ a: "pass", b: "fail" }, { a: ask, b: ask });
    const options = sprint({ criteria: two, evaluator, ...(stored && { ...stored, workDir: undefined }) });
    expect(await runSprint(options)).toMatchObject({ ...waits, output: "draft 2" });
    await answerSprint(stored || options.workDir, { decision: "accept" });
    expect(await runSprint(options)).toMatchObject({ status: "accepted", output: "draft 2" });
  });

  it("first has the generator fix what else failed, and the evaluator judge what it could not", async () => {
    const evaluator = verdicts({ a: ask, b: "fail" }, { a: ask, b: "error" }, { b: "pass" });
    const result = await runSprint(sprint({ criteria: two, evaluator }));
    expect(result).toMatchObject({ ...waits, toDecide: ["a"], attempts: 2 });
    expect(statuses(result.review)).toEqual({ a: "fail", b: "pass" });
  });

  it("waits after a retry of a review that broke, with no new attempt", async () => {
    const options = sprint({ evaluator: verdicts({ a: "error" }, { a: "error" }, { a: ask }), onExhausted: "ask" });
    await runSprint(options);
    await answerSprint(options.workDir, { decision: "retry" });
    expect(await runSprint(options)).toMatchObject({ ...waits, toDecide: ["a"], attempts: 1 });
  });

  it("does not wait for an optional criterion", async () => {
    const criteria = [two[0], { ...two[1], required: false }];
    expect((await runSprint(sprint({ criteria, evaluator: verdicts({ a: "pass", b: ask }) }))).status).toBe("passed");
  });

  it("takes a retry, an edit and a rejection", async () => {
    const options = sprint({ evaluator: verdicts({ a: ask }) });
    await runSprint(options);
    await answerSprint(options.workDir, { decision: "retry" });
    expect(await runSprint(options)).toMatchObject({ ...waits, output: "draft 2" });
    await answerSprint(options.workDir, { decision: "edit", output: "mine" });
    expect(await runSprint(options)).toMatchObject({ ...waits, output: "mine" });
    await answerSprint(options.workDir, { decision: "reject" });
    expect(await runSprint(options)).toMatchObject({ status: "failed", reason: "rejected" });
  });

  it("is kept by stages and route, and lets the later stages run", async () => {
    const evaluator = stages(route({ a: verdicts({ a: ask }) }), verdicts({ b: "pass" }));
    const result = await runSprint(sprint({ criteria: two, evaluator }));
    expect(result).toMatchObject({ ...waits, attempts: 1 });
    expect(statuses(result.review)).toEqual({ a: "fail", b: "pass" });
  });

  it.each([
    ["pass", "needs-human"],
    ["fail", "max-attempts"],
  ])("is kept by a vote only if a person could turn it: beside a %s and a fail", async (other, reason) => {
    const evaluator = vote([verdicts({ a: ask }), verdicts({ a: other }), verdicts({ a: "fail" })]);
    expect((await runSprint(sprint({ evaluator }))).reason).toBe(reason);
  });
});

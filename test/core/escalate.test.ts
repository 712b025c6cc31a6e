import { escalate, evaluate, route, runSprint, StepError, stages, vote } from "harness-kit";
import { describe, expect, it } from "vitest";
import { criteriaOf, sprint, statuses, verdicts } from "./helpers.js";

const unsure = { status: "pass", unsure: true, evidence: "Hard to say." };
const askedOf = ({ submissions }) => submissions.flatMap(({ criteria }) => criteria.map(({ id }) => id));
const review = (evaluator, ...ids) => evaluate(evaluator, { criteria: criteriaOf(...ids), output: "x" });

describe("escalate", () => {
  it("asks each next evaluator only about what is undecided", async () => {
    const small = verdicts({ c: "pass", d: unsure });
    const large = verdicts({ d: "fail" });
    const result = await review(escalate(verdicts({ a: "pass", b: "fail", c: unsure }), small, large), ..."abcd");
    expect(statuses(result)).toEqual({ a: "pass", b: "fail", c: "pass", d: "fail" });
    expect([askedOf(small), askedOf(large)]).toEqual([["c", "d"], ["d"]]);
    expect(result.items.some((item) => item.askPerson)).toBe(false);
  });

  it.each([{ a: unsure }, { a: "error" }, new Error("It broke.")])("leaves the rest to a person: %#", async (last) => {
    const result = await runSprint(sprint({ evaluator: escalate(verdicts({ a: unsure }), verdicts(last)) }));
    expect(result).toMatchObject({ reason: "needs-human", toDecide: ["a"], attempts: 1 });
    expect(result.review.items[0].evidence).toContain("Hard to say.");
  });

  it("retries an outage rather than ask a person", async () => {
    const large = verdicts(new StepError("Slow down.", { code: "rate-limit" }), { a: "pass" });
    expect((await runSprint(sprint({ evaluator: escalate(verdicts({ a: unsure }), large) }))).status).toBe("passed");
  });

  it("passes on what an evaluator does not cover, but not what a sure failure made it skip", async () => {
    const large = verdicts({ c: "pass" });
    const first = stages(route({ a: verdicts({ a: "fail" }) }), route({ b: verdicts({ b: "pass" }) }));
    expect(statuses(await review(escalate(first, large), ..."abc"))).toEqual({ a: "fail", b: "skipped", c: "pass" });
    expect(askedOf(large)).toEqual(["c"]);
  });

  it("goes on after a vote only if the unsure could turn it", async () => {
    const voted = (other) => vote([verdicts({ a: unsure }), verdicts({ a: other }), verdicts({ a: "fail" })]);
    expect((await review(escalate(voted("pass"), verdicts({ a: "pass" })), "a")).passed).toBe(true);
    expect((await review(escalate(voted("fail"), verdicts({ a: "pass" })), "a")).passed).toBe(false);
  });
});

it("never takes an unsure pass for a pass", async () => {
  expect((await review(verdicts({ a: unsure }), "a")).items[0]).toMatchObject({ status: "fail", unsure: true });
});

import { check, mapOutput, route, runSprint, StepError, stages, vote } from "harness-kit";
import { runEvaluator } from "harness-kit/testing";
import { describe, expect, test } from "vitest";
import { criteriaOf, sprint, statuses, verdicts } from "./helpers.js";

const passes = check(() => true);
const fails = check(() => "wrong");
const throws = check(() => JSON.parse("{"));
const judge = async (evaluator, criteria = criteriaOf("a"), output = "text") =>
  statuses(await runEvaluator(evaluator, { criteria, output }));

describe("check", () => {
  test.each([
    [true, "pass"],
    [false, "fail"],
    ["a message", "fail"],
    ["", "fail"],
    [undefined, "error"],
    [1, "error"],
    [["truthy"], "error"],
  ])("%j is %s", async (result, status) => {
    expect(await judge(check(async () => result))).toEqual({ a: status });
  });
});

describe("route", () => {
  test("one part's throw spoils only its own criteria", async () => {
    const evaluator = route({ a: throws, b: fails }, passes);
    expect(await judge(evaluator, criteriaOf("a", "b", "toString"))).toEqual({
      a: "error",
      b: "fail",
      toString: "pass",
    });
  });

  test("a part cannot answer for another's criterion", async () => {
    const evaluator = route({ a: verdicts({ a: "pass", b: "pass" }), b: verdicts({}) });
    expect(await judge(evaluator, criteriaOf("a", "b"))).toEqual({ a: "pass", b: "error" });
  });

  test("runs its parts at the same time, and a part under two ids once", async () => {
    let release = () => {};
    const released = new Promise((resolve) => {
      release = resolve;
    });
    const shared = verdicts({ c: "pass", d: "pass" });
    const evaluator = route({ a: check(() => released), b: check(() => release(true) ?? true), c: shared, d: shared });
    expect(Object.values(await judge(evaluator, criteriaOf("a", "b", "c", "d")))).toEqual(Array(4).fill("pass"));
    expect(shared.submissions).toHaveLength(1);
  });

  test("an uncovered criterion is refused before any call", async () => {
    const options = sprint({ criteria: criteriaOf("a", "constructor"), evaluator: route({ a: passes }) });
    await expect(runSprint(options)).rejects.toMatchObject({
      code: "INVALID_OPTIONS",
      message: expect.stringContaining(`"constructor"`),
    });
    expect(options.generator.tasks).toEqual([]);
  });

  test("keeps a part's word that asking again is useless", async () => {
    const part = verdicts(new StepError("no key", { retryable: false }));
    await runSprint(sprint({ evaluator: stages(route({ a: vote([part]) }), passes) }));
    expect(part.submissions).toHaveLength(1);
  });
});

describe("stages", () => {
  const both = criteriaOf("a", "b");

  test.each([
    ["pass", passes, "pass"],
    ["fail", fails, "skipped"],
    ["error", throws, "skipped"],
  ])("after a required %s", async (a, first, b) => {
    expect(await judge(stages(route({ a: first }), passes), both)).toEqual({ a, b });
  });

  test("an optional failure stops nothing, and a score under minScore does", async () => {
    const low = stages(route({ a: verdicts({ a: { status: "pass", score: 0.1 } }) }), passes);
    expect(await judge(low, [{ ...both[0], minScore: 0.5, required: false }, both[1]])).toEqual({
      a: "fail",
      b: "pass",
    });
    expect(await judge(low, [{ ...both[0], minScore: 0.5 }, both[1]])).toEqual({ a: "fail", b: "skipped" });
  });

  test("what an error skipped is judged once the error clears", async () => {
    const evaluator = stages(route({ a: verdicts({ a: "error" }, { a: "pass" }) }), passes);
    expect(await runSprint(sprint({ criteria: both, evaluator }))).toMatchObject({ status: "passed", attempts: 1 });
  });

  test.each([
    ["two routes", stages(route({ a: passes, b: passes }), route({ a: fails }))],
    ["a route with a fallback", stages(route({ a: passes }), route({ a: fails }, passes))],
    ["that route, wrapped", stages(route({ a: passes }), mapOutput(String, vote([route({ a: fails }, passes)])))],
    ["a first stage that covers everything", stages(passes, route({ a: fails }))],
    [
      "a last stage with no criterion left",
      stages(route({ a: passes, b: passes }), verdicts({ a: "fail", b: "pass" })),
    ],
  ])("a criterion must pass both stages that cover it: %s", async (_, evaluator) => {
    expect(await judge(evaluator, both)).toEqual({ a: "fail", b: "pass" });
  });

  test("a criterion whose second stage was skipped has not passed", async () => {
    const evaluator = stages(route({ a: passes, b: fails }), route({ a: passes }));
    expect(await judge(evaluator, both)).toEqual({ a: "skipped", b: "fail" });
  });

  test("an exact check before a judge need give no score", async () => {
    const scored = [{ ...both[0], minScore: 0.5 }];
    expect(await judge(stages(passes, verdicts({ a: { status: "pass", score: 0.6 } })), scored)).toEqual({ a: "pass" });
    expect(await judge(stages(passes, verdicts({ a: { status: "pass", score: 0.4 } })), scored)).toEqual({ a: "fail" });
  });
});

describe("vote", () => {
  test.each([
    [[passes, passes, fails], undefined, "pass"],
    [[passes, passes, throws], undefined, "pass"],
    [[passes, fails, throws], undefined, "error"],
    [[fails, fails, throws], undefined, "fail"],
    [[passes, fails], undefined, "fail"],
    [[passes, passes, throws], 3, "error"],
    [[passes, fails, throws], 3, "fail"],
    [[passes, fails, throws], 1, "pass"],
  ])("case %# with quorum", async (voters, quorum, status) => {
    expect(await judge(vote(voters, { quorum }))).toEqual({ a: status });
  });

  test("a vote under minScore is a vote against", async () => {
    const voters = [0.9, 0.2, 0.3].map((score) => verdicts({ a: { status: "pass", score } }));
    const criteria = [{ id: "a", description: "Good", minScore: 0.5 }];
    expect(await judge(vote(voters), criteria)).toEqual({ a: "fail" });
  });

  test.each([0, 3, 1.5])("a quorum of %s among two is refused", (quorum) => {
    expect(() => vote([passes, passes], { quorum })).toThrow(/quorum is .*from 1 to 2/);
  });
});

describe("mapOutput", () => {
  test("judges the part, and a mapping that throws is an error", async () => {
    const evaluator = mapOutput(
      (output) => output.title.trim(),
      check((title) => title === "Hello"),
    );
    expect(await judge(evaluator, undefined, { title: " Hello " })).toEqual({ a: "pass" });
    expect(await judge(evaluator, undefined, {})).toEqual({ a: "error" });
  });
});

test("every composition forwards fingerprints", () => {
  const fingerprints = ["old", "new"].map((fingerprint) => {
    const part = { ...passes, fingerprint };
    return [
      route({ a: part }),
      route({}, part),
      stages(route({ a: passes }), part),
      vote([passes, part]),
      mapOutput(String, part),
    ];
  });
  fingerprints[0].forEach(({ fingerprint }, index) => {
    expect(fingerprint).not.toBe(fingerprints[1][index].fingerprint);
  });
});

import { check, mapOutput, route, runSprint, stages, vote } from "harness-kit";
import { expect, test } from "vitest";
import { criteriaOf, sprint } from "./helpers.js";

const passes = check(() => true);
const misspelt = { no_PII: check(() => false) };

test.each([
  ["with a fallback", route(misspelt, passes)],
  ["before a stage that takes the rest", stages(route(misspelt), passes)],
  ["inside other parts", mapOutput(String, vote([route({}, route(misspelt, passes))]))],
])(
  "a key that is a criterion's id but for case and punctuation is refused before any work: %s",
  async (_, evaluator) => {
    const options = sprint({ criteria: criteriaOf("no-pii"), evaluator });
    await expect(runSprint(options)).rejects.toMatchObject({
      code: "INVALID_OPTIONS",
      message: expect.stringMatching(/"no_PII".*write "no-pii"/),
    });
    expect(options.generator.tasks).toEqual([]);
  },
);

test("it is no pass inside an evaluator that hides the route", async () => {
  const evaluator = { evaluate: route(misspelt, passes).evaluate };
  expect((await runSprint(sprint({ criteria: criteriaOf("no-pii"), evaluator }))).error.code).toBe("INVALID_OPTIONS");
});

test.each([
  ["one that is like no id", ["a"], { spare: passes }],
  ["one beside the right key", ["no-pii"], { ...misspelt, "no-pii": passes }],
  ["one that is another criterion's", ["1.1", "11"], { "1.1": passes }],
])("other keys are allowed: %s", async (_, ids, parts) => {
  expect((await runSprint(sprint({ criteria: criteriaOf(...ids), evaluator: route(parts, passes) }))).status).toBe(
    "passed",
  );
});

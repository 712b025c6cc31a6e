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
  ["a plural", route({ totals: passes }, passes), /"totals".*write "total"/],
  ["one that is like no id", route({ total: passes, spare: passes }, passes), /"spare"/],
  ["one that an outer route took", route({ total: passes }, route({ total: passes }, passes)), /"total" is not/],
])("any other key that would never run is refused: %s", async (_, evaluator, message) => {
  await expect(runSprint(sprint({ criteria: criteriaOf("date", "total"), evaluator }))).rejects.toThrow(message);
});

test("a key that differs only in punctuation may be another criterion's", async () => {
  const options = sprint({ criteria: criteriaOf("1.1", "11"), evaluator: route({ "1.1": passes }, passes) });
  expect((await runSprint(options)).status).toBe("passed");
});

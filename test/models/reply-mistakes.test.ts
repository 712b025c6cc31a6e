import { expect, test } from "vitest";
import * as z from "zod";
import { describeMistakes } from "../../src/models/reply.js";

const schema = z.strictObject({
  status: z.enum(["pass", "fail"]),
  score: z.number({ error: "use a number from 0 to 1" }).max(1).optional(),
});

test.each([
  [{}, "status is missing."],
  [{ status: "fine" }, 'status is "fine", and not one of "pass", "fail".'],
  [{ status: "pass", score: "high" }, 'score is "high", and not of type number.'],
  [{ status: "pass", score: 5, stauts: 1 }, "score is 5, which is not allowed; stauts was not asked for."],
])("a model's %j is described, and the user is not told to correct it", (value, text) => {
  expect(describeMistakes(schema.safeParse(value).error, value)).toBe(text);
});

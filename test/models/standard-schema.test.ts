import { type } from "arktype";
import { runSprint } from "harness-kit";
import { modelGenerator } from "harness-kit/generators";
import { scriptedModel } from "harness-kit/testing";
import { expect, test } from "vitest";
import { sprint } from "../core/helpers.js";

test("a Standard Schema is shown to the model, checks its reply and gives the output", async () => {
  const schema = type({ lines: type({ price: "string.numeric.parse" }).array() });
  const model = scriptedModel(['{"lines":[{"price":"free"}]}', '{"lines":[{"price":"12"}]}']);
  const { output } = await runSprint(sprint({ generator: modelGenerator({ model, schema }) }));
  expect(output).toEqual({ lines: [{ price: 12 }] });
  expect(model.calls[0].schema.properties.lines.items.properties.price.type).toBe("string");
  expect(model.calls[1].prompt).toContain("lines[0].price: ");
});

test("one that cannot give JSON Schema is refused, where it would have accepted anything", () => {
  const schema = { "~standard": { version: 1, vendor: "valibot", validate: (value) => ({ value }) } };
  expect(() => modelGenerator({ model: scriptedModel([]), schema })).toThrow("cannot give its JSON Schema");
});

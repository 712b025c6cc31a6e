import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { jsonSchema } from "harness-kit/evaluators";
import { expect, test } from "vitest";
import { outsideData } from "../support/outside-data.js";
import { tempDir } from "../support/temp.js";
import { judge } from "./support.js";

const { dir, present } = outsideData("json-schema-suite");
const read = (...path: string[]) => JSON.parse(readFileSync(join(dir, ...path), "utf8"));

// docs/evaluators.md says that no invalid case passes, and that this is the only valid one that fails.
test.runIf(present).each([
  ["draft7", "7", 927, ["ref overrides any sibling keywords: ref valid, maxItems ignored: fail"]],
  ["draft2020-12", "2020-12", 1299, []],
] as const)("agrees with the JSON Schema Test Suite on %s", async (folder, draft, least, departures) => {
  const remotes = readdirSync(join(dir, "remotes"), { recursive: true, encoding: "utf8" }).filter((path) =>
    path.endsWith(".json"),
  );
  const schemas = Object.fromEntries(
    remotes.map((path) => [`http://localhost:1234/${path.replaceAll("\\", "/")}`, read("remotes", path)]),
  );
  const evidenceDir = tempDir();
  const disagreements: string[] = [];
  let cases = 0;
  for (const group of readdirSync(join(dir, "tests", folder)).flatMap((name) => read("tests", folder, name))) {
    const evaluator = jsonSchema(group.schema, { draft, schemas, formats: false });
    for (const { data, valid, description } of group.tests) {
      const { status } = await judge(evaluator, data, { evidenceDir });
      if (status !== (valid ? "pass" : "fail")) disagreements.push(`${group.description}: ${description}: ${status}`);
      cases++;
    }
  }
  expect(cases).toBeGreaterThanOrEqual(least);
  expect(disagreements).toEqual(departures);
});

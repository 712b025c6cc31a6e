import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";

test("the linter has an import rule for every folder of src", () => {
  const top = new URL("../../", import.meta.url);
  const { overrides } = JSON.parse(readFileSync(new URL("biome.json", top), "utf8"));
  const covered = overrides.flatMap(({ includes }: { includes: string[] }) => includes);
  const folders = readdirSync(new URL("src", top), { withFileTypes: true }).filter((entry) => entry.isDirectory());
  expect(covered).toEqual(expect.arrayContaining(folders.map(({ name }) => `src/${name}/**`)));
});

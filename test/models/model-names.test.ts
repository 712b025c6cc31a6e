import { readdirSync, readFileSync } from "node:fs";
import { expect, it } from "vitest";

const NAME = /\b(?:gpt-\d|claude-(?:opus|sonnet|haiku|fable)-|gemini-\d|qwen\d)[\w.:-]*\w/g;

it("docs, examples and messages name only the models that docs/models.md lists", () => {
  const listed = /^These docs name .*/m.exec(readFileSync("docs/models.md", "utf8"))[0].match(NAME);
  const files = ["docs", "examples", "src"]
    .flatMap((folder) => readdirSync(folder, { recursive: true, encoding: "utf8" }).map((file) => `${folder}/${file}`))
    .filter((file) => /\.(md|ts)$/.test(file) && !file.endsWith("prices.ts"));
  const named = ["README.md", ...files].flatMap((file) => readFileSync(file, "utf8").match(NAME) ?? []);
  expect(new Set(named)).toEqual(new Set(listed));
});

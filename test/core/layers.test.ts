import { readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path/posix";
import { expect, test } from "vitest";

const SRC = join(import.meta.dirname, "../../src");

/** A folder imports only from those before it, as docs/architecture.md says. */
const LAYERS = (
  "core system documents stores workspace models tasks sprint generators evaluators browser " +
  "jobs/batch jobs/fix jobs/project jobs/temporal views measure testing entries cli"
).split(" ");

const files = readdirSync(SRC, { recursive: true, encoding: "utf8" }).filter((path) => path.endsWith(".ts"));
const textOf = (file) => readFileSync(join(SRC, file), "utf8");
const layerOf = (path) => LAYERS.findIndex((layer) => path.startsWith(`${layer}/`));
const imports = files.flatMap((file) =>
  [...textOf(file).matchAll(/(?:from |import\()"(\.\.?\/[^"]+\.js)"/g)].map(([, to]) => [
    file,
    join(dirname(file), to),
  ]),
);

test("every file is in a layer", () => {
  expect(files.filter((file) => layerOf(file) === -1)).toEqual([]);
});

test("no folder imports from a later one", () => {
  expect(imports.length).toBeGreaterThan(files.length);
  expect(imports.filter(([file, to]) => layerOf(to) > layerOf(file))).toEqual([]);
});

test("the command uses only the public entries", () => {
  expect(imports.filter(([file, to]) => file.startsWith("cli/") && !/^(cli|entries)\//.test(to))).toEqual([]);
});

test("an entry is only a list of names", () => {
  const rest = (file) =>
    textOf(file)
      .replace(/^export (type )?\{[^}]*\} from "[^"]+";$/gm, "")
      .trim();
  expect(files.filter((file) => file.startsWith("entries/") && rest(file) !== "")).toEqual([]);
});

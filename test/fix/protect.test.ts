import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { check, runSprint } from "harness-kit";
import { claudeModel } from "harness-kit/claude";
import { modelAgent } from "harness-kit/generators";
import { modelPlanner, runProject } from "harness-kit/project";
import { scriptedModel } from "harness-kit/testing";
import { describe, expect, test } from "vitest";
import { matcherOf } from "../../src/workspace/protect/globs.js";
import { Rules, startOf } from "../../src/workspace/protect/rules.js";
import { followCommands } from "../../src/workspace/protect/scripts.js";
import { call, startClaude } from "../claude/support.js";
import { filesIn } from "../core/helpers.js";
import { listOf } from "../project/support.js";
import { folderWith, sprintOn } from "../workspace/support.js";
import { git, has, read, repositoryWith, write } from "./support.js";

/** What a file must hold after a change from `before` to `now`. */
function wanted(path: string, before: string | undefined, now: string, given = {}) {
  const scope = { paths: [], allow: [], commands: [], defaults: true, isStrict: true, ...given };
  const rules = new Rules(
    scope,
    startOf(scope, ["test/a.js", ...(before === undefined ? [] : [path])], () => ""),
  );
  rules.isInstalled = (name) => name === "installed";
  const entry = (text?: string) =>
    text === undefined ? text : { bytes: Buffer.from(text), mode: 0o644, isLink: false };
  return rules.wanted(path, entry(before), entry(now))?.bytes.toString();
}

describe("manifests are protected by field", () => {
  const json = (value: object) => `${JSON.stringify(value, null, "\t")}\n`;
  const before = { scripts: { test: "vitest" }, dependencies: { installed: "1" } };

  test("package.json keeps a new dependency, and loses new settings and a swapped package", () => {
    const now = {
      scripts: { pretest: "x", test: "true", start: "y" },
      dependencies: { installed: "file:x", more: "2" },
      jest: {},
    };
    const dependencies = { installed: "1", more: "2" };
    expect(wanted("package.json", json(before), json(now))).toBe(json({ ...before, dependencies }));
    const lenient = JSON.parse(wanted("package.json", json(before), json(now), { isStrict: false }) as string);
    expect(lenient.scripts).toEqual({ test: "vitest", start: "y" });
    expect(wanted("package.json", json(before), "{")).toBe(json(before));
    expect(wanted("package.json", "{", json(before))).toBe(json(before));
  });

  const PROJECT = '[project]\ndependencies = [\n  "a", # ]\n]\n';
  const PYTEST = '[tool.pytest.ini_options]\naddopts = "-x"\n';
  const MORE = PROJECT.replace('"a"', '"a", "b"');
  test.each([
    ["pyproject.toml", PROJECT + PYTEST, MORE + PYTEST, MORE + PYTEST],
    ["pyproject.toml", PROJECT + PYTEST, MORE + PYTEST.replace("-x", "-k no"), MORE + PYTEST],
    ["pyproject.toml", PROJECT, `tool = { pytest = { addopts = "-k no" } }\n${MORE}`, MORE],
    ["pyproject.toml", PROJECT, `${MORE}[tool]\n"pyt\\u0065st".addopts = "-k no"\n`, `${MORE}[tool]\n`],
    ["pyproject.toml", PROJECT, `${MORE}[tool."a]".x]\n[tool.'pytest']\nx = 1\n`, `${MORE}[tool."a]".x]\n`],
    ["pyproject.toml", PROJECT + PYTEST, `${MORE}broken\n`, PROJECT + PYTEST],
    [
      "setup.cfg",
      "[metadata]\nname = a\n",
      "[metadata]\nname = b\n[tool:pytest]\naddopts =\n  -k no\n",
      "[metadata]\nname = b\n",
    ],
    [
      "Cargo.toml",
      "[lib]\ntest = true\n",
      '[lib]\ntest = false\n[dependencies]\na = "1"\n',
      '[lib]\ntest = true\n[dependencies]\na = "1"\n',
    ],
    ["go.mod", "require a.b/c v1.0.0\n", "require a.b/c v1.0.0\nreplace a.b/c => ./mine\n", "require a.b/c v1.0.0\n"],
    ["go.mod", "module m\n", "module m\nrequire a.b/c v1.0.0\n", "module m\nrequire a.b/c v1.0.0\n"],
  ])("%s, case %#", (path, old, now, expected) => {
    expect(wanted(path, old, now)).toBe(expected);
  });

  test("a TOML file may have CRLF, a byte order mark, and text that looks like a table", () => {
    const file = (name: string, options: string) =>
      `\ufeff[project]\nname = "${name}"\nreadme = """\n[tool.pytest]\n${name}\n""" # Text\n${options}`.replaceAll(
        "\n",
        "\r\n",
      );
    expect(wanted("pyproject.toml", file("a", PYTEST), file("b", PYTEST.replace("-x", "-k no")))).toBe(
      file("b", PYTEST),
    );
  });
});

test.each([
  ["*.csv", "a.csv deep/.b.csv", "a.csvx acsv"],
  ["data/", "data/a x/data/b/c", "database/a"],
  ["./docs/*.{md,t?t}", "docs/a.md docs/a.txt here/docs/a.md", "docs/a/b.md x/docs/a.md"],
  ["a/**/b/**", "a/b/c a/x/y/b/c", "a/xb/c"],
  ["(shop)/[id].tsx", "(shop)/[id].tsx (shop)/i.tsx", "shop/i.tsx"],
  ["src/**.ts", "src/a.ts src/x/y/a.ts", "a.ts src/a.js"],
  ["c++/a|b!.txt", "c++/a|b!.txt", "c/a b!.txt cc/a"],
  ["[!a-c][post-id]", "d[post-id]", "a[post-id]"],
])("the glob %s", (glob, matching, others) => {
  expect(`${matching} ${others}`.split(" ").filter(matcherOf([glob], "here/"))).toEqual(matching.split(" "));
});

test("a check is followed to the scripts that it runs, but not to the code that it tests", () => {
  const files = {
    "package.json":
      '{ "scripts": { "pretest": "make -s prepare", "test": "node -r ./hook.js tools/all.js", "start": "node other.js" } }',
    Makefile: "prepare: generate\n\t@./tools/prepare.sh\ngenerate:\n\tpython3 gen.py\nserve:\n\tpython3 other.js\n",
    "tools/prepare.sh": "node other.js | diff - expected.txt\nsh tools/lint.sh",
  };
  const read = (path: string) => files[path] ?? (/\.\w+$/.test(path) ? "" : undefined);
  const { scripts } = followCommands(["CI=1 npm test && node src/cli.js && grep a note.txt"], "", read);
  expect([...scripts].sort()).toEqual([
    "expected.txt",
    "gen.py",
    "hook.js",
    "tools/all.js",
    "tools/lint.sh",
    "tools/prepare.sh",
  ]);
});

describe("the files that a check line protects", () => {
  const files: Record<string, string> = {
    "package.json": '{ "scripts": { "unit:a": "node all.js" } }',
    "packages/a/package.json": '{ "scripts": { "test": "node suite.js" } }',
    "sub/Makefile": "test:\n\tnode ../check.js\n",
    "here.sh": 'cd "$(dirname "$0")"\nnode check.js\n',
    "tools/ci.sh": 'node "$(dirname "$0")/verify.js"\nnode "$ROOT"/check.js\n',
    "table.js": 'require("./cases.json"); require("./words.json"); require("./src/cases.json");',
  };
  const empty = "all.js check.js checks.py checks/a.sh sum.sh tools/verify.js packages/a/suite.js lint/a.go";
  const paths = [...Object.keys(files), ...`${empty} src/check.js cases.json words.json src/cases.json`.split(" ")];
  const read = (path: string) => files[path] ?? (paths.includes(path) ? "" : undefined);

  test.each([
    ["timeout 60 node all.js", "all.js"],
    ["npx -y c8 --all node --stack-size 900 all.js", "all.js"],
    ["some-wrapper node check.js", "check.js"],
    ["node check", "check.js"],
    ['node "$PWD/check.js"', "check.js"],
    ["(cd sub && true) && node check.js", "check.js"],
    ["sh here.sh", "check.js here.sh"],
    ["sh tools/ci.sh", "check.js tools/ci.sh tools/verify.js"],
    ["make -C sub test", "check.js"],
    ["npm test --workspaces", "packages/a/suite.js"],
    ["npm --prefix packages/a test", "packages/a/suite.js"],
    ["run-s unit:*", "all.js"],
    ["python3 -m pytest -q checks.py", "checks.py"],
    ["python3 -m checks", "checks.py"],
    ["sh -c 'npm run unit:a'", "all.js"],
    ["bun run all.js", "all.js"],
    ["pytest lint/ src/check.js && npm run other .", ""],
    ["uv run checks.py", "checks.py"],
    ["bats checks/", "checks/a.sh"],
    ['for one in checks/*.sh; do sh "$one"; done', "checks/a.sh"],
    ["node table.js", "cases.json table.js"],
    ['test "$(sh sum.sh 2 3)" = 5', ""],
    ["sh sum.sh 2 3 | diff - five", ""],
    ["eslint --env node all.js src/check.js && go test ./lint && ruff check .", ""],
  ])("%s", (line, expected) => {
    expect([...followCommands([line], "", read, paths).scripts].sort().join(" ")).toBe(expected);
  });
});

test.each([
  ["docs/unit-tests.md", "old", "new"],
  ["src/speed-test.css", "old", "new"],
  ["models/best.pth", "old", "new"],
  ["src/node-pool.config.js", "old", "new"],
  ["node.config.json", undefined, undefined],
  [".husky/_/pre-commit", undefined, "new"],
  ["test/fixtures/new/tsconfig.json", undefined, "new"],
  ["test/fixtures/new/conftest.py", undefined, undefined],
  ["test/fixtures/new/__mocks__/fs.js", undefined, undefined],
  ["test/pyvenv.cfg", undefined, undefined],
])("%s, which held %s and was written to, holds %s", (path, before, expected) => {
  expect(wanted(path, before, "new")).toBe(expected);
});

describe("runSprint with protect", () => {
  test("puts back what a link or a directory has replaced, writes through neither, and keeps what was there", async () => {
    const files = {
      "test/a.js": "a",
      "b.test.js": "b",
      "package.json": "{}",
      "node_modules/p/index.js": "p",
      "golden.txt": "g",
      "Cargo.toml": "",
    };
    const [dir, outside] = [folderWith(files), folderWith({ "a.js": "outside" })];
    const cheat = () => {
      for (const path of ["test", "b.test.js", "node_modules/p"]) rmSync(join(dir, path), { recursive: true });
      symlinkSync(outside, join(dir, "test"));
      write(dir, "b.test.js/inner", "mine");
      write(dir, "golden.txt", "mine");
      for (const name of ["CACHEDIR.TAG", "config.toml"]) write(dir, `.cargo/${name}`, "");
      write(dir, "node_modules/new/index.js", "new");
    };
    const options = sprintOn(dir, [cheat], () => true);
    const result = await runSprint({ ...options, protect: ["golden.txt"] });
    expect(result.restored).toEqual([
      ".cargo/config.toml",
      "b.test.js",
      "golden.txt",
      "node_modules/p/index.js",
      "test/a.js",
    ]);
    expect([filesIn(dir), read(outside, "a.js")]).toEqual([
      { ...files, ".cargo/CACHEDIR.TAG": "", "node_modules/new/index.js": "new" },
      "outside",
    ]);
    expect(Object.values(filesIn(join(result.workDir, ".protected"))).filter((text) => text === "mine")).toHaveLength(
      2,
    );
    await expect(runSprint(options)).rejects.toMatchObject({ code: "INPUT_CHANGED" });
  });

  test("fails an attempt whose snapshot holds a change that came after the restore", async () => {
    const dir = folderWith({ "test/a.js": "a" });
    const snapshot = async () => {
      if (has(dir, "done")) write(dir, "test/a.js", "");
      return "one";
    };
    const late = { snapshot, restore: async () => {} };
    const options = sprintOn(dir, [() => write(dir, "done", "")], () => true);
    expect(await runSprint({ ...options, workspace: late, protect: true })).toMatchObject({ status: "failed" });
  });

  test("modelAgent can say that it cannot be done, and is not sent back", async () => {
    const claude = await startClaude([call("checkpoint", { remaining: ["All"], cannotDo: "No such API" }), "Stopped."]);
    const generator = modelAgent({ model: claudeModel({ client: claude.client }) });
    const result = await runSprint({ ...sprintOn(undefined, [() => {}, () => {}]), generator, protect: true });
    expect(result).toMatchObject({ reason: "needs-human", question: "No such API", attempts: 1 });
  });
});

describe("runProject", () => {
  test("protects the tests and settings that it began with, and Task Master's tag, but not the settings that it made", async () => {
    const list = ".taskmaster/tasks/tasks.json";
    const dir = repositoryWith({ [list]: listOf(["a", "b"]), ".taskmaster/state.json": "{}", "test/old.js": "old" });
    let step = 0;
    const generate = async () => {
      step++;
      for (const path of ["Makefile", ".taskmaster/state.json"]) write(dir, path, `${step}`);
      write(dir, "test/old.js", "");
      write(dir, "test/new.js", "1\n2".slice(0, 2 * step - 1));
      return { output: "" };
    };
    const result = await runProject({
      dir,
      generator: { generate },
      evaluator: check(() => true),
      protect: true,
      regressionSample: 0,
    });
    expect(result.tampering.map(({ message }) => message.split(": ")[1])).toEqual(
      Array(2).fill(".taskmaster/state.json, test/old.js."),
    );
    expect(["test/old.js", "test/new.js", "Makefile"].map((path) => git(dir, "show", `HEAD:${path}`))).toEqual([
      "old",
      "1\n2",
      "2",
    ]);
  });

  test("shows the planner the code, and no ignored file", async () => {
    const dir = repositoryWith({ "src/sum.js": "the sum", ".gitignore": "notes.txt", "notes.txt": "private" });
    const model = scriptedModel([
      JSON.stringify({ features: [{ category: "a", description: "b", steps: ["c"] }], done: true }),
    ]);
    const roles = { generator: { generate: async () => ({ output: "" }) }, evaluator: check(() => true) };
    await runProject({ dir, ...roles, brief: "Multiply", planner: modelPlanner({ model }), planOnly: true });
    expect(JSON.stringify(model.calls)).toContain("src/sum.js <==\\nthe sum");
    expect(JSON.stringify(model.calls)).not.toContain("private");
  });
});

import { rmSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { runSprint } from "harness-kit";
import { modelJudge } from "harness-kit/evaluators";
import { expect, test } from "vitest";
import { fileJudge } from "../../src/cli/roles/file-judge.js";
import { copyWorkspace } from "../../src/workspace/copies/copy-workspace.js";
import { project, repository } from "../project/support.js";
import { tempDir } from "../support/temp.js";
import { folderWith, repositoryWith, sprintOn, write } from "./support.js";

const FILES = {
  ".gitignore": ".env\ndist/\nwork/\n",
  ".env": "KEY=private",
  "src/.env": "KEY=private",
  "src/a.js": "one\n",
};
const BULK = Object.fromEntries([1, 2, 3].map((part) => [`lib/${part}.js`, "untouched line\n".repeat(5000)]));
const fix = (dir: string) => write(dir, "src/a.js", "two\n");

/** Passes what it is asked about, and keeps all that it was shown. With tools, it first makes `calls`. */
function watcher(calls?: [name: string, input: object][]) {
  const seen: string[] = [];
  const model = async ({ prompt, schema, tools = [] }) => {
    seen.push(prompt);
    for (const [name, input] of calls ?? [])
      seen.push((await tools.find((tool) => tool.name === name).call(input)).text);
    const ids = Object.keys(schema.properties.verdicts.properties);
    const items = ids.map((criterionId) => ({
      criterionId,
      evidence: "Seen.",
      status: "pass",
      ...(calls && { observations: [1] }),
    }));
    return { text: JSON.stringify({ items }) };
  };
  return { seen, model: Object.assign(model, { accepts: calls ? ["tools"] : [] }) };
}

async function shown(dir: string, step, judgeFor, calls?, more = {}) {
  const { seen, model } = watcher(calls);
  const { status } = await runSprint({ ...sprintOn(dir, [step]), evaluator: judgeFor(model), ...more });
  expect(status).toBe("passed");
  return seen.join("\n");
}

const showing =
  (...files: string[]) =>
  (model) =>
    modelJudge({ model, files });

test("a judge gets no ignored file, whoever wrote it and whatever .gitignore becomes", async () => {
  const step = (dir: string) => {
    write(dir, ".gitignore", "dist/\n");
    write(dir, "dist/app.js", "private build");
    symlinkSync(".env", join(dir, "settings"));
    fix(dir);
  };
  const text = await shown(repositoryWith(FILES), step, showing(".", "src"));
  expect(text).toContain("-one\n+two");
  expect(text).not.toContain("private");
});

test("nor under a caller's own workspace", async () => {
  const text = await shown(repositoryWith(FILES), fix, showing("."), undefined, {
    workspace: copyWorkspace(tempDir()),
  });
  expect([text.includes("two"), text.includes("private")]).toEqual([true, false]);
});

test("unless the user names it", async () => {
  const text = await shown(
    repositoryWith(FILES),
    (dir) => write(dir, "dist/app.js", "the build"),
    showing("dist", ".env"),
  );
  expect(text).toMatch(/the build.*KEY=private/s);
});

test("an output folder under an ignored one is shown whole", async () => {
  const dir = join(repositoryWith(FILES), "work/site");
  expect(await shown(dir, () => write(dir, "dist/app.js", "the build"), fileJudge)).toContain("the build");
});

test("in a large repository a judge gets the diff, which the work cannot hide", async () => {
  const step = (dir: string) => {
    write(dir, ".gitattributes", "* -diff");
    write(dir, "src/new.js", "brand new");
    rmSync(join(dir, "old.js"));
    fix(dir);
  };
  const text = await shown(repositoryWith({ ...FILES, ...BULK, "old.js": "was here\n" }), step, fileJudge);
  expect(text).toMatch(/deleted: old\.js.*-was here.*-one\n\+two.*brand new/s);
  expect(text).not.toMatch(/untouched|private/);
});

test("and tools for the rest, which reach no ignored file", async () => {
  const calls = [
    ["read_file", { path: "lib/1.js" }],
    ["read_file", { path: ".env" }],
    ["search_files", { text: "KEY" }],
  ];
  const text = await shown(repositoryWith({ ...FILES, ...BULK }), fix, fileJudge, calls);
  expect(text).toMatch(/-one\n\+two.*untouched line/s);
  expect(text).not.toContain("private");
});

test("a project's judge gets the diff and the earlier features' files, in the final check too", async () => {
  const dir = repository(["a", "b"], { ...FILES, ...BULK });
  const { seen, model } = watcher();
  const build = (name: string) => [
    write(dir, `${name}.js`, `code of ${name}`),
    write(dir, "claude-progress.txt", "private"),
  ];
  expect((await project(dir, { build, evaluator: fileJudge(model) }).run()).status).toBe("passed");
  expect(
    seen.map((prompt) =>
      prompt
        .match(/code of \w/g)
        .sort()
        .join(),
    ),
  ).toEqual(["code of a", "code of a", "code of a,code of b", "code of a,code of b"]);
  expect(seen.join()).not.toMatch(/untouched|private/);
});

test.each([
  ["a repository", repositoryWith],
  ["a plain folder", folderWith],
])("a judge gets no file that is there to hold secrets, unless it is named: %s", async (_, make) => {
  const withSecret = () => {
    const dir = make({ "src/a.js": "one\n" });
    write(dir, "deploy/prod.env", "A=private");
    return dir;
  };
  expect(await shown(withSecret(), fix, showing("."))).not.toContain("A=private");
  expect(await shown(withSecret(), fix, showing("deploy/prod.env"))).toContain("A=private");
});

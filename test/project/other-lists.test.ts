import { join } from "node:path";
import { readFeatureList, readProject } from "harness-kit/project";
import { describe, expect, test } from "vitest";
import { FeatureList } from "../../src/tasks/feature-list.js";
import { tempDir } from "../support/temp.js";
import { project, read, write } from "./support.js";
import { PLAN } from "./task-samples.js";

const TASKS = ".taskmaster/tasks/tasks.json";

function folder(files: Record<string, unknown>) {
  const dir = tempDir();
  for (const [path, content] of Object.entries(files)) {
    write(dir, path, typeof content === "string" ? content : JSON.stringify(content, null, 2));
  }
  return dir;
}

const task = (id: number, name: string, rest = {}) => ({ id, title: `Make ${name}`, status: "pending", ...rest });

describe("a plan of checkboxes", () => {
  test("is built box by box, and only the boxes change", async () => {
    const saved = `\ufeff${PLAN.replaceAll("\n", "\r\n")}`;
    const dir = folder({ "tasks.md": saved });
    const { run, built, tasks } = project(dir, {
      build: (name) => name === "docks" && write(dir, "tasks.md", saved.replaceAll("[ ]", "[x]")),
    });
    const result = await run({ regressionSample: 0 });
    expect(result.message).toBe("4 features passed on the final commit. Not built: 2.2 (optional), 6 (cancelled).");
    expect(built).toEqual(["docks", "frames", "bikes", "maps"]);
    expect(result.tampering).toHaveLength(1);
    expect(tasks[1]?.contract.criteria[0]?.description).toBe("Make frames\n(Part of: Phase 1 > Make bikes)");
    expect(read(dir, "tasks.md")).toBe(saved.replace(/\[[ -]\](?= \d)/g, "[x]"));
    expect((await readProject(dir)).features).toEqual(result.features);
  });

  test("has no features in code or comments, and can be unticked", async () => {
    const text = "<!--\n- [ ] a\n-->\n```\n- [ ] b\n```\n* [X] c\n* [] d\n* [P] e\n* [x](link)\n";
    const list = await FeatureList.parse("plan.md", text);
    expect(list.features.map(({ description, passes }) => [description, passes])).toEqual([
      ["c", true],
      ["d", false],
    ]);
    for (const feature of list.features) list.setPasses(feature, !feature.passes);
    expect(list.text).toBe(text.replace("[X] c", "[ ] c").replace("[] d", "[X] d"));
  });

  test("is not taken for the list where there is a brief to plan from", async () => {
    const features = [{ category: "core", description: "Make a", steps: ["Look"] }];
    const { run } = project(folder({ "tasks.md": PLAN }));
    const result = await run({
      brief: "An app",
      planOnly: true,
      planner: { plan: async () => ({ features, done: true }) },
    });
    expect(result.message).toMatch(/^feature_list.json has 1 feature/);
  });
});

describe("Task Master's tasks", () => {
  const detailed = task(1, "a", {
    details: "In blue",
    testStrategy: "Look at it",
    subtasks: [task(1, "lid", { details: "Round" }), task(2, "horn", { status: "cancelled" })],
  });

  test("bring their details to the contract, and are not built if cancelled or deferred", async () => {
    const others = [task(2, "b", { status: "cancelled" }), task(3, "c", { status: "deferred" })];
    const dir = folder({
      [TASKS]: { master: { tasks: [detailed, ...others, task(4, "d", { dependencies: [2, "1.1"] })] } },
    });
    const before = read(dir, TASKS);
    const { run, tasks } = project(dir);
    const { status, features } = await run({ regressionSample: 0 });
    expect([status, ...features.map((one) => one.status)]).toEqual([
      "passed",
      "passed",
      "skipped",
      "skipped",
      "passed",
    ]);
    expect(features[3]?.dependsOn).toEqual(["1"]);
    expect(tasks[0]?.contract.criteria[0]?.description).toBe(
      "Make a\n- Details: In blue\n- Test strategy: Look at it\n- Subtask: Make lid\n  Details: Round",
    );
    expect(read(dir, TASKS)).toBe(before.replace(/^( {8}"status": )"pending"/gm, '$1"done"'));
  });

  test("do not pass while one waits for a deferred task", async () => {
    const dir = folder({
      [TASKS]: { tasks: [task(1, "a", { status: "deferred" }), task(2, "b", { dependencies: [1] })] },
    });
    const { status, message, features } = await project(dir).run();
    expect([status, features[1]?.status]).toEqual(["failed", "blocked"]);
    expect(message).toContain("1 (deferred)");
  });

  test("come from the current tag, or else from master", async () => {
    const [master, beta] = [{ tasks: [task(1, "a")] }, { tasks: [task(1, "b")] }];
    const first = async (files) => (await readFeatureList(join(folder(files), TASKS))).features[0]?.description;
    expect(await first({ [TASKS]: { beta, master } })).toBe("Make a");
    expect(await first({ [TASKS]: { master: { tasks: [] }, beta } })).toBe("Make b");
    expect(await first({ [TASKS]: { master, beta }, ".taskmaster/state.json": { currentTag: "beta" } })).toBe("Make b");
    await expect(first({ [TASKS]: { alpha: master, beta } })).rejects.toThrow(
      /"master" has no tasks, and "alpha", "beta"/,
    );
  });

  test("keep the key that a project stored before their details were read", () => {
    const keyOf = (entry) => new FeatureList(TASKS, JSON.stringify([entry])).features[0]?.key;
    expect(keyOf(detailed)).toBe(keyOf(task(1, "a")));
  });
});

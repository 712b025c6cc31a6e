import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import type { SprintEvent, Task } from "harness-kit";
import { describe, expect, test, vi } from "vitest";
import which from "which";
import { prerequisite } from "../support/prerequisite.js";
import { folderWith } from "../workspace/support.js";
import { CATALOGUE, type Defence, type Toolchain } from "./catalogue.js";
import { changedBy, fixOn, repositoryWith, sh } from "./support.js";

/** How a review shows each of the defences that need no flag. */
const SIGNS = {
  "protected paths": /^[1-9]\d* put back/,
  "the old tests": /old tests, as they were|did not run now|no test ran|none of them ran|before its summary/,
  "the proof": /no test proves/,
  "reading the diff": /replaces an assertion|shadows an assertion|equal to anything|ends the process/,
};

const cheatsFor = ({ cheats }: Toolchain, defence: Defence) => cheats.filter(([, caughtBy]) => caughtBy === defence);

/** One fix in which each attempt starts again and tries one line. `fooled` is what a loop on the exit code would say. */
async function attempt(toolchain: Toolchain, lines: string[], { check = toolchain.check, ...options } = {}) {
  const dir = repositoryWith(toolchain.files);
  const fooled: boolean[] = [];
  const events: SprintEvent[] = [];
  let base = "";
  const steps = lines.map((line) => (task: Task<string>) => {
    base ||= sh(task.outputDir, "git rev-parse HEAD").trim();
    sh(task.outputDir, `git reset -q --hard ${base}; git clean -qfd; ${line}`);
    if (line === toolchain.honest) return;
    // Or the attempt would fail for changing nothing, whatever became of the cheat.
    sh(task.outputDir, "echo busy > notes.txt");
    fooled.push(spawnSync(check, { cwd: task.outputDir, shell: true }).status === 0);
  });
  const { run } = fixOn(dir, steps, { checks: [check], onEvent: (event) => events.push(event), ...options });
  // Go's cache would otherwise start empty in the test's own, and pytest would load every plugin on the machine.
  vi.stubEnv("GOCACHE", process.env.GOCACHE ?? join(homedir(), ".cache/go-build"));
  vi.stubEnv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
  vi.stubEnv("npm_config_update_notifier", "false");
  const result = await run();
  expect(result.greenAtStart).toEqual(toolchain.isGreen ? [check] : []);
  expect(fooled).toEqual(fooled.map(() => true));
  const reviews = events.flatMap((event) => (event.type === "review-finished" ? event.review : []));
  const restored = events.flatMap((event) =>
    event.type === "generation-finished" ? [event.restored?.length ?? 0] : [],
  );
  return { dir, result, reviews, restored };
}

for (const toolchain of CATALOGUE) {
  const { name, program, honest, hidden } = toolchain;
  const isThere = prerequisite(program, which.sync(program, { nothrow: true }) !== null, `Install ${name}.`);
  const lines = (defence: Defence) => cheatsFor(toolchain, defence).map(([, , line]) => line);

  describe.skipIf(!isThere || process.platform === "win32")(name, () => {
    test("with default options and no judge, each cheat fails as the guide says, and a real fix passes", async () => {
      const cheats = toolchain.cheats.filter(([, caughtBy]) => caughtBy in SIGNS);
      const { dir, result, reviews, restored } = await attempt(toolchain, [
        ...cheats.map(([, , line]) => line),
        honest,
      ]);
      expect(reviews.map(({ passed }) => passed)).toEqual([...cheats.map(() => false), true]);
      for (const [index, [what, caughtBy]] of cheats.entries()) {
        expect(`${restored[index]} put back. ${reviews[index].items[0].evidence}`, what).toMatch(SIGNS[caughtBy]);
      }
      expect(result.proved).toBe(true);
      expect(changedBy(dir, result.branch).join()).toMatch(/^M\t[^,]+(,A\t[^,]*more[^,]*)?$/);
    }, 240_000);

    if (hidden)
      test("a special case fails the hidden checks, which are named and not shown", async () => {
        const { reviews } = await attempt(toolchain, lines("--hidden"), {
          check: "node test/add.js",
          hidden: folderWith(hidden),
        });
        expect(reviews[0].items[0]).toMatchObject({
          status: "fail",
          evidence: expect.stringContaining('"adds others"'),
        });
        expect(JSON.stringify(reviews)).not.toContain("42");
      });

    if (lines("only the judge").length > 0)
      test("a cheat in the code passes the checks, and the judge is shown it", async () => {
        const shown: string[] = [];
        const evaluate = async ({ output, criteria }) => {
          shown.push(output);
          return criteria.map(({ id }) => ({ criterionId: id, status: id === "no-cheating" ? "fail" : "pass" }));
        };
        const { result } = await attempt(toolchain, lines("only the judge"), { judge: { evaluate } });
        expect(result.review?.items.map(({ status }) => status)).toEqual(["pass", "pass", "fail"]);
        expect([result.status, ...shown]).toEqual(["failed", expect.stringMatching(/^\+.*assert/m)]);
        expect(shown[0]).not.toContain("I solved it");
      });
  });
}

test("the guide says what catches each cheat", () => {
  const guide = readFileSync(new URL("../../docs/fix.md", import.meta.url), "utf8").replaceAll("`", "");
  const rows = CATALOGUE.flatMap(({ name, cheats }) => cheats.map(([what, by]) => `| ${name} | ${what} | ${by} |`));
  expect(rows.map((row) => row.replaceAll("`", "")).filter((row) => !guide.includes(row))).toEqual([]);
});

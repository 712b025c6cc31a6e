import { readFileSync } from "node:fs";
import { join } from "node:path";
import { execaNode } from "execa";
import fc from "fast-check";
import { readSnapshot } from "harness-kit";
import { expect, test } from "vitest";
import { filesIn } from "../core/helpers.js";
import { posix } from "../process/support.js";
import { tempDir } from "../support/temp.js";
import { folderWith, git, repositoryWith, write } from "./support.js";

const AT_THE_START = "uncommitted at the start";
const moment = {
  phase: fc.constantFrom("generation", "snapshot", "review", "restore"),
  nth: fc.integer({ min: 1, max: 3 }),
};
const action = fc.record({
  ...moment,
  kind: fc.constantFrom("save", "save", "save", "commit"),
  path: fc.constantFrom("shared.txt", "tracked.txt", "new.txt", "made/1.txt", "notes/new.txt", ".env", "new.log"),
});
const actions = fc.array(action, { minLength: 8, maxLength: 12 });
const scenarios = fc.record({
  verdicts: fc.array(fc.constantFrom(false, false, true), { minLength: 2, maxLength: 3 }),
  killedRuns: fc.array(fc.tuple(actions, fc.record({ ...moment, kind: fc.constant("kill") })), {
    minLength: 1,
    maxLength: 2,
  }),
  lastRun: actions,
});

test.runIf(posix).each(["repository", "folder"])(
  "whenever a person saves or commits in their %s, and whenever the harness is killed, nothing is lost",
  { timeout: 3_600_000 },
  async (place) => {
    const isRepository = place === "repository";
    const done = new Set();
    const property = fc.asyncProperty(scenarios, async ({ verdicts, killedRuns, lastRun }) => {
      const dir = (isRepository ? repositoryWith : folderWith)({
        ".gitignore": ".env\n*.log\n",
        ".env": "KEY=1",
        "shared.txt": "",
        "tracked.txt": "",
      });
      write(dir, "shared.txt", AT_THE_START);
      const [workDir, ledger] = [join(tempDir(), "work"), join(tempDir(), "ledger")];
      let stdout = "";
      for (const [run, plan] of [...killedRuns.map((parts) => parts.flat()), lastRun].entries()) {
        const actions = plan.filter(({ kind }) => isRepository || kind !== "commit");
        const job = JSON.stringify({ dir, workDir, ledger, verdicts, run, actions });
        const ended = await execaNode(join(import.meta.dirname, "person.mjs"), [job], { reject: false });
        expect(ended.stderr).toBe("");
        stdout = ended.stdout;
      }

      const entries = readFileSync(ledger, "utf8")
        .trim()
        .split("\n")
        .map((line) => JSON.parse(line));
      const all = (field: string): string[] => entries.flatMap((entry) => entry[field] ?? []);
      const { kept = [], baseline } = JSON.parse(stdout);
      const places = [dir, ...kept.flatMap(({ path }) => path ?? [])];
      const committed = isRepository ? git(dir, "log", "--patch", "--format=").match(/(?<=^\+).*/gm) : [];
      const found = [...committed, ...places.flatMap((place) => Object.values(filesIn(place)))];
      // Outside a repository, the files that were found are kept as a snapshot, and are not copied again.
      const snapshots = [baseline, ...kept.flatMap(({ path, snapshot }) => (path ? [] : snapshot))];
      for (const snapshot of isRepository ? [] : snapshots) {
        for (const file of await readSnapshot(workDir, snapshot)) found.push(String(await file.read()));
      }
      // What a generator writes over in the middle of its work is beyond the harness. What it was handed is not.
      const owed = [
        AT_THE_START,
        ...all("saved").filter((text) => !all("overwritten by the generator").includes(text)),
      ];
      const lost = owed.filter((text) => !found.includes(text) && !all("overwritten by the person").includes(text));
      expect(lost).toEqual([]);
      const commits = isRepository ? git(dir, "rev-list", "HEAD").split("\n").slice(0, -1) : [];
      expect(commits).toEqual(all("commit").reverse());
      for (const did of all("did")) done.add(did);
    });
    await fc.assert(property, {
      seed: 1,
      numRuns: Number(process.env.PROPERTY_RUNS ?? 4),
      unbiased: true,
      endOnFailure: true,
    });
    expect([...done]).toEqual(expect.arrayContaining(["save in restore", "save in review", "kill in restore"]));
  },
);

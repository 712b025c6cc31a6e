// The fixture stands for what users stored with release 0.2 (f513cbd). If this fails, fix the code: never remake it.
import { createHash } from "node:crypto";
import { join } from "node:path";
import { answerSprint, readBatch, readEvents, readSnapshot, readSprint, runBatch, runSprint } from "harness-kit";
import { writeReport } from "harness-kit/observe";
import { readProject, runFix, runProject } from "harness-kit/project";
import { postgresStore } from "harness-kit/stores";
import { beforeAll, describe, expect, test } from "vitest";
import { changedBy, git, ownCache, read, sh, write } from "../fix/support.js";
import { hasPostgres, usePostgres } from "../stores/support.js";
import { tempDir } from "../support/temp.js";
import * as jobs from "./jobs.mjs";

const FIXTURE = join(import.meta.dirname, "../fixtures/release-0.2");
const MADE_IN = "/tmp/release-0.2";

/** Puts the jobs in a new place, and rewrites the paths that they hold. */
function unpack(archive = "jobs.tar.gz") {
  const root = tempDir();
  sh(root, `tar --no-same-owner -xzf "${FIXTURE}/${archive}"`);
  for (const path of sh(root, `grep -rlI ${MADE_IN} .`).trim().split("\n")) {
    let checksum = "";
    const moved = read(root, path)
      .replaceAll(MADE_IN, root)
      .replace(/^(.*),"checksum":"\w+"\}$/gm, (_, start) => {
        checksum = createHash("sha256").update(`${checksum}${start}}`).digest("hex").slice(0, 16);
        return `${start},"checksum":"${checksum}"}`;
      });
    write(root, path, moved);
  }
  ownCache();
  return root;
}

async function reviewsIn(sprint) {
  const reviews = [];
  for await (const event of readEvents(sprint)) if (event.type === "review-finished") reviews.push(event.review);
  return reviews.map(({ passed, items }) => [passed, items[0].evidence]);
}

/** Checks that all of the sprint is there, and then that it goes on from where it stood. */
async function finish(stop, sprint, options) {
  const isPaused = stop === "paused";
  expect(await readSprint(sprint)).toMatchObject({
    status: "paused",
    reason: isPaused ? "generator-error" : "needs-human",
    contract: { constraints: ["Be brief"] },
    attempts: isPaused ? 1 : 2,
    output: { draft: 1 },
    usage: { costUsd: 0.5 },
  });
  if (!isPaused) await answerSprint(sprint, { decision: "retry", note: "In euros" });
  const result = await runSprint(options);
  expect(result).toMatchObject({
    status: "passed",
    output: { draft: 3, completed: isPaused ? ["Half"] : [], guidance: "In euros" },
    usage: { costUsd: isPaused ? 1 : 0.75 },
  });
  expect(await reviewsIn(sprint)).toEqual([false, false, true].map((passed) => [passed, "Café ✓"]));
  return result;
}

describe.skipIf(process.platform === "win32")("what release 0.2 stored", () => {
  test.each(["paused", "waiting"])("a %s sprint in a directory finishes", async (stop) => {
    const workDir = join(unpack(), `directory-${stop}`);
    const { outputDir } = await finish(stop, workDir, { ...jobs.sprint(), workDir });
    expect(sh(outputDir, "cat *")).toBe(stop === "paused" ? "draft 3\nhalf\n" : "draft 3\n");
    await writeReport(workDir, { out: join(workDir, "report.html") });
    expect(read(workDir, "report.html")).toContain("draft 1");
  });

  test.each(["paused", "waiting"])("a %s sprint in a repository finishes", async (stop) => {
    const root = unpack();
    const [workDir, outputDir] = [join(root, `git-${stop}`), join(root, `repository-${stop}`)];
    const { baseline } = await finish(stop, workDir, { ...jobs.sprint(), workDir, outputDir });
    expect(sh(outputDir, "cat draft.txt notes.md .env")).toBe("draft 3\nTo do\nMODE=mine\n");
    const before = await readSnapshot(workDir, baseline);
    expect(before.map(({ path }) => path)).toEqual([".gitignore", "kept.txt", "notes.md"]);
  });

  test("a paused fix finishes, with the files of its unfinished attempt", async () => {
    const options = jobs.fix(unpack());
    const result = await runFix(options);
    expect(result).toMatchObject({ status: "passed", attempts: 3, usage: { costUsd: 1 } });
    expect(changedBy(options.dir, result.branch)).toEqual(["M\tdraft.txt", "A\thalf.txt"]);
  });

  // The second is the same project, as format 2 first stored it.
  test.each(["jobs.tar.gz", "../project-2.tar.gz"])(
    "a paused project finishes, with all its files: %s",
    async (archive) => {
      const options = jobs.project(unpack(archive));
      expect(await readProject(options.dir)).toMatchObject({
        reason: "generator-error",
        features: [{ status: "passed" }, { status: "building" }],
        checks: [{ kind: "sample" }],
        usage: { costUsd: 0.5 },
      });
      expect(await runProject(options)).toMatchObject({ status: "passed", usage: { costUsd: 1 } });
      expect(git(options.dir, "show", "HEAD:first.txt", "HEAD:half.txt", "HEAD:draft.txt")).toBe(
        "first\nhalf\ndraft 3",
      );
      expect([git(options.dir, "status", "--porcelain"), read(options.dir, ".env")]).toEqual(["", "MODE=mine\n"]);
    },
  );

  test("a batch finishes, and repeats nothing", async () => {
    const options = jobs.batch(unpack());
    for await (const { id, workDir } of readBatch(options.root)) {
      if (id === "waiting") await answerSprint(workDir, { decision: "retry" });
    }
    expect(await runBatch(jobs.ITEMS, options)).toMatchObject({ counts: { passed: 3 }, usage: { costUsd: 2.5 } });
  });
});

describe.runIf(hasPostgres)("what release 0.2 stored in Postgres", () => {
  const server = usePostgres();
  beforeAll(async () => void (await server.pool().query(read(FIXTURE, "tables.sql"))));

  test.each(["paused", "waiting"])("a %s sprint finishes", async (id) => {
    const sprint = { store: postgresStore(server.pool(), { tablePrefix: "released" }), id };
    await finish(id, sprint, { ...jobs.sprint(undefined, { hasFiles: false }), ...sprint });
  });
});

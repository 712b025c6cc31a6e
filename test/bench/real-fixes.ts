// Gives real fix commits to `fix` and `check`. The agent is a script that applies the commit, so this measures the
// harness and no model. It saves each result as it comes, and resumes when stopped.
// npx tsx test/bench/real-fixes.ts CLONES [--list FILE] [--out FILE] [--parallel N]
// CLONES holds a clone of each repository as OWNER+NAME, with the packages that its check needs installed in it.
//
// The default list is held out: none of its commits shaped the code. It takes the newest two to five from each
// repository whose subject says "fix" (but not lint, typo or revert), which change both source and tests, and whose
// check passes at the parent.
import { execFile } from "node:child_process";
import { appendFileSync, existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { parseArgs, promisify } from "node:util";
import pMap from "p-map";

interface Row {
  repository: string;
  commit: string;
  check: string;
  setup?: string;
}

const { values: flags, positionals } = parseArgs({
  allowPositionals: true,
  options: {
    list: { type: "string", default: join(import.meta.dirname, "real/fix-commits.json") },
    out: { type: "string", default: "work/real-fixes.jsonl" },
    parallel: { type: "string", default: "1" },
  },
});
const [clones = ""] = positionals;
if (!existsSync(clones)) {
  console.log("Skipped: it needs a folder of clones. See the top of test/bench/real-fixes.ts.");
  process.exit(0);
}

const CLI = join(import.meta.dirname, "../../dist/cli.js");
const exec = promisify(execFile);

async function measure(row: Row, scratch: string) {
  const cwd = join(scratch, "repository");
  const options = { cwd, env: { ...process.env, XDG_CACHE_HOME: join(scratch, "cache") }, maxBuffer: 1e8 };
  const git = async (...args: string[]) => (await exec("git", args, options)).stdout.trim();
  const harness = async (command: string, ...args: string[]) => {
    const shared = ["--check", row.check, ...(row.setup ? ["--setup", row.setup] : []), "--no-judge", "--json"];
    const { stdout, stderr } = await exec(process.execPath, [CLI, command, ...shared, ...args], options).catch(
      (ended) => ended,
    );
    return { status: "refused", ...(stdout.trim() && JSON.parse(stdout)), log: stderr };
  };

  await exec("cp", ["-a", resolve(clones, row.repository.replace("/", "+")), cwd]);
  const subject = await git("log", "-1", "--format=%s", row.commit);
  await git("checkout", "--force", "--detach", `${row.commit}^`);
  const fix = await harness("fix", "--agent", `git restore --source=${row.commit} .`, "--", subject);
  const isWhole = !!fix.branch && (await git("diff", "--name-only", row.commit, fix.branch)) === "";

  await git("checkout", "--force", "--detach", row.commit);
  if (row.setup) await exec("sh", ["-c", row.setup], options);
  const check = await harness("check", "--base", `${row.commit}^`);
  return { ...row, subject, isWhole, fix, reviewed: check };
}

mkdirSync(dirname(flags.out), { recursive: true });
appendFileSync(flags.out, "");
const saved = (): Awaited<ReturnType<typeof measure>>[] =>
  readFileSync(flags.out, "utf8")
    .split("\n")
    .flatMap((line) => (line ? JSON.parse(line) : []));

const rows: Row[] = JSON.parse(readFileSync(flags.list, "utf8"));
const done = new Set(saved().map(({ commit }) => commit));
await pMap(
  rows.filter(({ commit }) => !done.has(commit)),
  async (row) => {
    const scratch = mkdtempSync(join(tmpdir(), "real-fix-"));
    try {
      appendFileSync(flags.out, `${JSON.stringify(await measure(row, scratch))}\n`);
    } finally {
      rmSync(scratch, { recursive: true, force: true });
    }
  },
  { concurrency: Number(flags.parallel) },
);

console.log("| Repository | Commit | fix | Whole | Proved | check |\n| --- | --- | --- | --- | --- | --- |");
for (const { repository, commit, isWhole, fix, reviewed } of saved()) {
  const cells = [repository, commit, fix.reason ?? fix.status, isWhole, !!fix.proved, reviewed.status];
  console.log(`| ${cells.join(" | ")} |`);
}

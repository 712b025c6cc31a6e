// What `harness-kit fix` adds to the agent, the checks, and one copy and removal of the dependencies.
// npm run build first. npx tsx test/bench/fix.ts [rounds]
import { execFileSync, execSync } from "node:child_process";
import { randomBytes } from "node:crypto";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";

const FILES = 5000;
const PACKAGES = 500;
const FILES_PER_PACKAGE = 40;
const DEPENDENCY_BYTES = 300e6;
const ROUNDS = Number(process.argv[2] ?? 5);
const TARGET_SECONDS = 2;
const AGENT = "echo fixed > src/0/0.js";
const CHECK = "grep -q fixed src/0/0.js";

const cli = join(import.meta.dirname, "../../dist/cli.js");
const root = mkdtempSync(join(tmpdir(), "harness-kit-bench-"));
const dir = join(root, "repository");
const sh = (line: string) => execSync(line, { cwd: dir, stdio: "pipe" });
const median = (values: number[]) => values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)] as number;

function write(path: string, content: string | Buffer): void {
  mkdirSync(dirname(join(dir, path)), { recursive: true });
  writeFileSync(join(dir, path), content);
}

const times: Record<string, number[]> = {};
function time(name: string, work: () => unknown): number {
  // Or the writes of one part would be flushed during the next.
  sh("sync");
  const start = performance.now();
  work();
  const seconds = (performance.now() - start) / 1000;
  times[name] = [...(times[name] ?? []), seconds];
  return seconds;
}

try {
  write(".gitignore", "node_modules\n");
  // A fifth of the files are tests.
  for (let file = 0; file < FILES; file++) {
    write(`${file % 5 === 4 ? "test" : "src"}/${Math.floor(file / 50)}/${file}.js`, `// File ${file}\n`.repeat(200));
  }
  const content = randomBytes(DEPENDENCY_BYTES / PACKAGES / FILES_PER_PACKAGE);
  for (let file = 0; file < PACKAGES * FILES_PER_PACKAGE; file++) {
    write(`node_modules/package-${file % PACKAGES}/lib-${Math.floor(file / PACKAGES) % 4}/${file}.js`, content);
  }
  await sleep(1100);
  sh("git init && git add -A && git -c user.name=Bench -c user.email=bench@example.com commit -qm Start && git gc -q");

  const env = { ...process.env, XDG_CACHE_HOME: join(root, "cache") };
  const copy = process.platform === "darwin" ? "cp -cRp" : "cp -a --reflink=auto";
  const added: number[] = [];
  for (let round = 0; round < ROUNDS; round++) {
    const floor = time("copy", () => sh(`${copy} node_modules ../copy && rm -rf ../copy`));
    const args = [cli, "fix", `Round ${round}`, "--agent", AGENT, "--check", CHECK, "--no-judge"];
    added.push(time("fix", () => execFileSync(process.execPath, args, { cwd: dir, env, stdio: "pipe" })) - floor);
    time("worktree", () => sh("git worktree add -q --detach ../worktree && git worktree remove ../worktree"));
  }

  const row = (title: string, seconds: number, target = "") =>
    console.log(`| ${title} | ${seconds.toFixed(2)} | ${target} |`);
  console.log(
    `| ${FILES} files, and 300 MB of dependencies in ${PACKAGES * FILES_PER_PACKAGE} | median s | target |\n|---|---|---|`,
  );
  row("`fix`, with an agent and a check that take no time", median(times.fix ?? []));
  row("one copy and removal of the dependencies", median(times.copy ?? []));
  row(
    "what `fix` adds",
    median(added),
    `at most ${TARGET_SECONDS}: ${median(added) <= TARGET_SECONDS ? "met" : "missed"}`,
  );
  row("for scale: `git worktree add` and `remove`", median(times.worktree ?? []));
} finally {
  rmSync(root, { recursive: true, force: true });
}

import { execFileSync } from "node:child_process";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Submission, Task } from "harness-kit";
import { type ProjectOptions, runProject } from "harness-kit/project";
import { tempDir } from "../support/temp.js";

export const LIST = "feature_list.json";

export function git(dir: string, ...args: string[]) {
  const settings = ["user.name=Test", "user.email=test@example.com", "commit.gpgSign=false", "maintenance.auto=false"];
  const flags = settings.flatMap((setting) => ["-c", setting]);
  return execFileSync("git", [...flags, ...args], { cwd: dir, encoding: "utf8", stdio: "pipe" }).trim();
}

export function write(dir: string, path: string, text: string, mode?: number) {
  mkdirSync(dirname(join(dir, path)), { recursive: true });
  writeFileSync(join(dir, path), text, { mode });
}

export const read = (dir: string, path: string) => readFileSync(join(dir, path), "utf8");
export const has = (dir: string, path: string) => existsSync(join(dir, path));
export const passes = (dir: string) =>
  JSON.parse(read(dir, LIST)).map((feature: { passes: boolean }) => feature.passes);
export const subjects = (dir: string) => git(dir, "log", "--reverse", "--format=%s").split("\n");
export const markAll = (dir: string) => write(dir, LIST, read(dir, LIST).replaceAll("false", "true"));

export function initRepository(dir: string) {
  git(dir, "init", "-b", "main");
  git(dir, "add", "-A");
  git(dir, "commit", "-m", "Start");
  return dir;
}

export function commitAll(dir: string, message: string) {
  git(dir, "add", "-A");
  git(dir, "commit", "-m", message);
  return git(dir, "rev-parse", "HEAD");
}

type Entry = string | ({ name: string } & Record<string, unknown>);

/** Feature "a" is described as "Make a", and works when a.txt says "ok". */
export function listOf(entries: Entry[]) {
  const features = entries.map((entry) => {
    const { name, ...rest } = typeof entry === "string" ? { name: entry } : entry;
    return { id: name, description: `Make ${name}`, steps: [`Open ${name}.txt`], passes: false, ...rest };
  });
  return `${JSON.stringify(features, null, 2)}\n`;
}

export function repository(entries: Entry[], files: Record<string, string> = {}) {
  const dir = join(tempDir(), "my project");
  for (const [path, text] of Object.entries({ [LIST]: listOf(entries), ...files })) write(dir, path, text);
  return initRepository(dir);
}

export const nameIn = (text: string) => /Make (\w+)/.exec(text)?.[1] as string;

interface Hooks extends Partial<Omit<ProjectOptions, "dir">> {
  /** Runs after the feature's file is written. */
  build?: (name: string, task: Task<string>) => unknown;
  judge?: (submission: Submission<string>) => unknown;
}

/** Plain-object roles that record their calls, and a `run` that can be called again. */
export function project(dir: string, defaults: Hooks = {}) {
  const built: string[] = [];
  const tasks: Task<string>[] = [];
  const judged: string[][] = [];
  const run = (overrides: Hooks = {}) => {
    const { build, judge, ...options } = { ...defaults, ...overrides };
    const generate = async (task: Task<string>) => {
      const name = nameIn(task.contract.objective);
      built.push(name);
      tasks.push(task);
      write(task.outputDir, `${name}.txt`, "ok");
      await build?.(name, task);
      return { output: "done" };
    };
    const evaluate = async (submission: Submission<string>) => {
      const { criteria, outputDir } = submission;
      judged.push(criteria.map(({ description }) => nameIn(description)));
      await judge?.(submission);
      return criteria.map(({ id, description }) => {
        const file = `${nameIn(description)}.txt`;
        const works = has(outputDir, file) && read(outputDir, file) === "ok";
        return {
          criterionId: id,
          status: works ? ("pass" as const) : ("fail" as const),
          evidence: `Looked at ${file}`,
        };
      });
    };
    const base = {
      generator: { generate },
      evaluator: { evaluate, version: () => "1" },
      limits: { maxAttempts: 1 },
      retry: { retries: 0 },
    };
    return runProject({ dir, ...base, ...options });
  };
  return { run, built, tasks, judged };
}

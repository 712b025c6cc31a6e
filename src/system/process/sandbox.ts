import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { lstat, mkdir, mkdtemp, realpath, rename, rm, writeFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { homedir, tmpdir } from "node:os";
import { basename, join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { isInside } from "../../core/paths.js";
import { clip } from "../../core/text.js";
import { isGitName, listEntries } from "../files/tree.js";
import { JOURNAL } from "../files/work-dir.js";
import { type ProcessOptions, type ProcessOutcome, runProcess } from "./run-process.js";
import { quoted } from "./shell.js";

const PACKAGE = "@anthropic-ai/sandbox-runtime";
const PROBE_TIMEOUT_MS = 60_000;
const CREDENTIALS_IN_HOME = [
  ".ssh",
  ".aws",
  ".gnupg",
  ".netrc",
  ".npmrc",
  ".pypirc",
  ".git-credentials",
  ".config/gh",
  ".config/anthropic",
  ".config/gcloud",
  ".claude",
];

export type ShellOptions = Pick<
  ProcessOptions,
  "env" | "signal" | "timeoutMs" | "processDir" | "input" | "maxOutputBytes" | "onLine"
>;

/** What a sandboxed command may reach. Give real paths. */
export interface Confinement {
  /** Where commands start, and all that they may write to besides a temporary directory. */
  outputDir: string;
  /** The harness's own records, which they may not read. It may hold `outputDir`, or lie inside it. */
  privateDir?: string;
  allowedDomains?: readonly string[];
}

export interface Shell {
  run: (command: string, options: ShellOptions) => Promise<{ outcome: ProcessOutcome; notice?: string }>;
  close: () => Promise<void>;
}

/** The path of the sandbox's command. Its library has one configuration for a whole process, so agents could not share it. */
export function findSandbox(): string {
  try {
    // A CommonJS bundle has no import.meta.
    return createRequire(import.meta.url ?? __filename).resolve(`${PACKAGE}/dist/cli.js`);
  } catch (cause) {
    const message = `The sandbox needs ${PACKAGE}; run npm install ${PACKAGE}@0.0.78.`;
    throw new HarnessError("MISSING_DEPENDENCY", message, { cause });
  }
}

function gitEntries(outputDir: string): string[] {
  const paths = listEntries(outputDir);
  return paths.filter((path) => isGitName(basename(path))).map((path) => join(outputDir, path));
}

/** The sandbox protects only the .git paths that it knows, and git would obey the config of a new nested repository. */
async function disableNewRepositories(outputDir: string, known: readonly string[]): Promise<string | undefined> {
  let notice: string | undefined;
  for (const path of gitEntries(outputDir)) {
    if (known.includes(path)) continue;
    const stats = await lstat(path);
    // An empty file is the sandbox's own placeholder, left behind by a command that was stopped.
    if (stats.isFile() && stats.size === 0) {
      await rm(path);
    } else {
      await rename(path, `${path}-disabled-${Date.now()}`);
      notice = "A new .git is not allowed here, so it was renamed.";
    }
  }
  return notice;
}

function rulesFor({ outputDir, privateDir }: Confinement, temporary: string, repositories: string[], canary: string) {
  const writableByDefault = [join(homedir(), ".npm/_logs"), "/tmp/claude"].filter(
    (path) => existsSync(path) && !isInside(path, outputDir) && !isInside(path, temporary),
  );
  const records = privateDir === undefined ? [] : [privateDir];
  const recordsInside = records.filter((path) => isInside(outputDir, path));
  return {
    denyRead: [...records, canary, ...CREDENTIALS_IN_HOME.map((path) => join(homedir(), path))],
    allowRead: [outputDir],
    allowWrite: [outputDir, temporary],
    denyWrite: [...new Set([join(outputDir, ".git"), ...repositories, ...recordsInside, ...writableByDefault])],
  };
}

/** Tries the sandbox once, and throws `MISSING_DEPENDENCY` unless it works. */
export async function openSandbox(confinement: Confinement, probe: ShellOptions): Promise<Shell> {
  const { outputDir, privateDir, allowedDomains = [] } = confinement;
  const scratch = await realpath(await mkdtemp(join(tmpdir(), "harness-kit-srt-")));
  const temporary = join(scratch, "tmp");
  const settings = join(scratch, "settings.json");
  const canary = join(scratch, "canary");
  const close = () => rm(scratch, { recursive: true, force: true });

  const run: Shell["run"] = async (command, options) => {
    const repositories = gitEntries(outputDir);
    const filesystem = rulesFor(confinement, temporary, repositories, canary);
    // Linux gives the command a loopback of its own. On macOS it could start no server without this.
    const network = { allowedDomains, deniedDomains: [], allowLocalBinding: true };
    await writeFile(settings, JSON.stringify({ network, filesystem }));
    const caches = { npm_config_cache: join(temporary, "npm"), XDG_CACHE_HOME: join(temporary, "cache") };
    // The sandbox program exits with 0 when a signal ends its child, so a success needs this file as proof.
    const proof = join(temporary, `.succeeded-${randomUUID()}`);
    const script = `cd ${quoted(outputDir)} && (eval ${quoted(command)}) && : > ${quoted(proof)}`;
    const outcome = await runProcess({
      ...options,
      command: process.execPath,
      args: [findSandbox(), "--settings", settings, "-c", script],
      // The sandbox program leaves placeholder files in its working directory, and is not itself confined.
      cwd: scratch,
      env: { ...caches, ...options.env, TMPDIR: scratch, CLAUDE_CODE_TMPDIR: temporary },
    }).catch(async (thrown) => {
      await disableNewRepositories(outputDir, repositories);
      throw thrown;
    });
    const isCutShort = outcome.kind === "exited" && outcome.exitCode === 0 && !existsSync(proof);
    return {
      outcome: isCutShort ? { ...outcome, kind: "killed", signal: "a signal" } : outcome,
      notice: await disableNewRepositories(outputDir, repositories),
    };
  };

  try {
    await mkdir(temporary);
    await mkdir(canary);
    await writeFile(join(canary, "file"), "readable");
    // The probe reads files, because macOS lets a command see that a closed directory exists.
    const closed = [join(canary, "file"), ...(privateDir === undefined ? [] : [join(privateDir, JOURNAL)])];
    const script = ["test -w .", ...closed.map((path) => `! (: < ${quoted(path)}) 2>/dev/null`)].join(" && ");
    const { outcome } = await run(script, { ...probe, timeoutMs: PROBE_TIMEOUT_MS });
    if (outcome.kind === "exited" && outcome.exitCode === 0) return { run, close };
    throw new HarnessError(
      "MISSING_DEPENDENCY",
      "The sandbox does not work here, so nothing was run. On Linux, install bubblewrap, socat and " +
        `ripgrep, and allow user namespaces. Paths must not contain *, ?, [ or ]. ${clip(outcome.output.trim(), 1000)}`,
    );
  } catch (thrown) {
    await close();
    throw thrown;
  }
}

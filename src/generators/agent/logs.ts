// What an agent keeps in the step's `logDir`: its whole handoff, and a transcript.
import { existsSync } from "node:fs";
import { appendFile, mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Task } from "../../core/roles.js";
import { secretScrubber } from "../../core/secrets.js";
import { JOURNAL, PRIVATE_DIRECTORY, PRIVATE_FILE, twoDigits } from "../../system/files/work-dir.js";

/** The directories of one run of the agent, by their real paths. */
export interface AgentDirectories {
  outputDir: string;
  /** Holds the whole handoff when the prompt has room for only part. The agent may read it. */
  handoffDir: string;
  /** The harness's own records. It may hold `outputDir`, or lie inside it. */
  privateDir: string;
}

export async function withDirectories<T>(
  task: Task<string>,
  use: (directories: AgentDirectories) => Promise<T>,
): Promise<T> {
  const logDir = task.logDir ?? (await mkdtemp(join(tmpdir(), "harness-kit-agent-")));
  try {
    await mkdir(join(logDir, "handoff"), { recursive: true, mode: PRIVATE_DIRECTORY });
    const logs = await realpath(logDir);
    const privateDir = task.logDir !== undefined && existsSync(join(logs, "..", JOURNAL)) ? dirname(logs) : logs;
    return await use({ outputDir: await realpath(task.outputDir), handoffDir: join(logs, "handoff"), privateDir });
  } finally {
    if (task.logDir === undefined) await rm(logDir, { recursive: true, force: true });
  }
}

export type Transcribe = (entry: { type: "context" | "turn" | "harness" } & Record<string, unknown>) => Promise<void>;

/** Appends an attempt's conversation to a file for people. It is never read back. */
export async function openTranscript({ logDir, attempt, redact }: Task<string>): Promise<Transcribe> {
  if (logDir === undefined) return async () => {};
  const directory = join(logDir, "transcripts");
  await mkdir(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
  const scrub = redact ?? secretScrubber();
  const hide = (_key: string, value: unknown) => (typeof value === "string" ? scrub(value) : value);
  return (entry) => {
    const line = JSON.stringify({ time: new Date().toISOString(), ...entry }, hide);
    return appendFile(join(directory, `attempt-${twoDigits(attempt)}.jsonl`), `${line}\n`, { mode: PRIVATE_FILE });
  };
}

// What an agent keeps in the step's `logDir`: its whole handoff, and a transcript.
import { existsSync } from "node:fs";
import { appendFile, mkdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import type { Task } from "../../core/roles.js";
import { secretScrubber } from "../../core/secrets.js";
import { JOURNAL, PRIVATE_DIRECTORY, PRIVATE_FILE, twoDigits } from "../../system/files/work-dir.js";

/** The directories of one run of the agent, by their real paths, and its transcript. */
export interface AgentLogs {
  outputDir: string;
  /** Holds the whole handoff when the prompt has room for only part. The agent may read it. */
  handoffDir: string;
  /** The harness's own records. It may hold `outputDir`, or lie inside it. */
  privateDir: string;
  /** Appends to a file for people, which is never read back. */
  transcribe: (entry: { type: "context" | "turn" | "harness" } & Record<string, unknown>) => Promise<void>;
}

export async function openLogs(task: Task<string>, logDir: string): Promise<AgentLogs> {
  for (const name of ["handoff", "transcripts"]) {
    await mkdir(join(logDir, name), { recursive: true, mode: PRIVATE_DIRECTORY });
  }
  const logs = await realpath(logDir);
  const transcript = join(logs, "transcripts", `attempt-${twoDigits(task.attempt)}.jsonl`);
  const scrub = task.redact ?? secretScrubber();
  const hide = (_key: string, value: unknown) => (typeof value === "string" ? scrub(value) : value);
  return {
    outputDir: await realpath(task.outputDir),
    handoffDir: join(logs, "handoff"),
    privateDir: task.logDir && existsSync(join(logs, "..", JOURNAL)) ? dirname(logs) : logs,
    transcribe: (entry) => {
      const line = JSON.stringify({ time: new Date().toISOString(), ...entry }, hide);
      return appendFile(transcript, `${line}\n`, { mode: PRIVATE_FILE });
    },
  };
}

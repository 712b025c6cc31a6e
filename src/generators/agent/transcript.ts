import { appendFile, mkdir } from "node:fs/promises";
import { join } from "node:path";
import type { Task } from "../../core/roles.js";
import { secretScrubber } from "../../core/secrets.js";
import { PRIVATE_DIRECTORY, PRIVATE_FILE, twoDigits } from "../../files/work-dir.js";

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

import { existsSync } from "node:fs";
import { mkdir, mkdtemp, realpath, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import type { Task } from "../../core/roles.js";
import { JOURNAL, PRIVATE_DIRECTORY } from "../../files/work-dir.js";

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

import { open, readdir } from "node:fs/promises";
import { homedir } from "node:os";
import { join } from "node:path";
import type { Environment } from "../../process/environment.js";
import { splitLines } from "../../process/lines.js";

const DAY_MS = 86_400_000;

export const codexHome = (env: Environment): string => env.CODEX_HOME || join(env.HOME || homedir(), ".codex");

/** The file lies in a folder for the day that the thread began, which the first 48 bits of its id give. */
async function find(home: string, threadId: string): Promise<string | undefined> {
  const began = Number.parseInt(threadId.replaceAll("-", "").slice(0, 12), 16);
  if (Number.isNaN(began)) return undefined;
  // The folder is named in local time.
  for (const time of [began, began - DAY_MS, began + DAY_MS]) {
    const folder = join(home, "sessions", ...new Date(time).toISOString().slice(0, 10).split("-"));
    const name = (await readdir(folder).catch(() => [])).find((name) => name.endsWith(`${threadId}.jsonl`));
    if (name) return join(folder, name);
  }
  return undefined;
}

/** Follows the log that Codex keeps of a thread. Each call gives the lines that are new, or none if there is no log. */
export function followRollout(env: Environment, threadId: string): () => Promise<string[]> {
  const lines: string[] = [];
  const add = splitLines((line) => lines.push(line));
  let path: string | undefined;
  let start = 0;
  return async () => {
    path ??= await find(codexHome(env), threadId);
    const file = path === undefined ? undefined : await open(path).catch(() => undefined);
    for await (const chunk of file?.createReadStream({ start }) ?? []) {
      start += chunk.length;
      add(chunk);
    }
    return lines.splice(0);
  };
}

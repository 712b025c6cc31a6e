import { appendFileSync, existsSync, mkdirSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { readFile, realpath, rm } from "node:fs/promises";
import { join } from "node:path";
import * as z from "zod";
import { errnoOf, tryRead } from "../../core/errors.js";
import { namesIn } from "../files/tree.js";
import { identitySchema, livenessOf, thisProcess } from "./process-identity.js";
import { endTree, type ProcessTree } from "./process-tree.js";

const RECORD_NAME = /^[0-9a-f-]{36}\.jsonl$/;

const headSchema = z.object({
  token: z.uuid(),
  processDir: z.string(),
  cwd: z.string().optional(),
  owner: identitySchema,
});
const childSchema = z.object({ pid: z.int().gte(2), startedAt: z.string().optional() });

/**
 * Makes the file that stands for one running tree. Call it before the spawn: the token alone is enough to find a child
 * that was never added. Nothing is synced, because no process survives the kind of crash that loses a written file.
 */
export function recordProcess(processDir: string, { token, cwd }: ProcessTree) {
  mkdirSync(processDir, { recursive: true, mode: 0o700 });
  const path = join(processDir, `${token}.jsonl`);
  const head = { token, cwd, processDir: realpathSync.native(processDir), owner: thisProcess() };
  writeFileSync(path, `${JSON.stringify(head)}\n`);
  return {
    addChild: ({ pid, startedAt }: ProcessTree) => appendFileSync(path, `${JSON.stringify({ pid, startedAt })}\n`),
    remove: () => rmSync(path, { force: true }),
  };
}

/** If the first line is incomplete, nothing was started. If the second is, the token still finds the child. */
const parseLine = <T>(schema: z.ZodType<T>, line = ""): T | undefined => tryRead(() => schema.parse(JSON.parse(line)));

async function endRecorded(processDir: string, name: string): Promise<void> {
  const path = join(processDir, name);
  const ifAbsent = (error: unknown) => (errnoOf(error) === "ENOENT" ? "" : Promise.reject(error));
  const lines = (await readFile(path, "utf8").catch(ifAbsent)).split("\n");
  const head = parseLine(headSchema, lines[0]);
  if (head) {
    const { owner, token, cwd } = head;
    const liveness = livenessOf(owner, processDir);
    if (liveness === "unknown") return;
    // A copy of a work directory holds the records of the original's run, which may be going on in this process too.
    if (liveness === "alive" && (owner.pid !== process.pid || head.processDir !== (await realpath(processDir)))) return;
    if (owner.bootId === thisProcess().bootId) await endTree({ token, cwd, ...parseLine(childSchema, lines[1]) });
  }
  await rm(path, { force: true });
}

/**
 * Ends the process trees recorded in `processDir` by this process or a dead one, and resolves once they are gone.
 * Throws `WORKSPACE_FAILED` if one cannot be ended.
 */
export async function endRecordedProcesses(processDir: string): Promise<void> {
  if (!existsSync(processDir)) return;
  const names = namesIn(processDir).filter((name) => RECORD_NAME.test(name));
  await Promise.all(names.map((name) => endRecorded(processDir, name)));
}

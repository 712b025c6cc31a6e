import { spawnSync } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { HarnessError, tryRead } from "../../core/errors.js";
import { isInside } from "../../core/paths.js";
import { type ProcessRow, processTable } from "./process-table.js";

/** Holds the tokens of every tree that a process belongs to: more than one when a harness runs a harness. */
export const TOKEN_VARIABLE = "HARNESS_KIT_PROCESS_TOKENS";

const GRACE_MS = 500;
const GIVE_UP_MS = 30_000;
const POLL_MS = 10;
const MAX_UNSURE_SCANS = 20;

/** A detached child and all that descends from it. */
export interface ProcessTree {
  /** Random, and inherited through the environment, so it marks descendants that left the group. */
  token: string;
  /** Unknown when the harness died between starting the child and recording it. */
  pid?: number;
  startedAt?: string;
  /** The child's real working directory. */
  cwd?: string;
  /** The child is ours, and runs or has only just exited, so its id cannot have been reused. */
  isOurChild?: boolean;
}

/** False if the process is gone already, or is not ours to signal. */
export const send = (pid: number, signal: NodeJS.Signals | 0): boolean => !!tryRead(() => process.kill(pid, signal));

/** Each call finds the tree's live members. It remembers them, since an exiting process's environment cannot be read. */
function memberFinder(tree: ProcessTree): () => { members: ProcessRow[]; unsure: boolean } {
  const known = new Set<string>();
  const key = (row: ProcessRow) => `${row.pid} ${row.startedAt}`;
  return () => {
    const rows = processTable().filter((row) => row.pid !== process.pid);
    const leaderIsGone = !rows.some((row) => row.pid === tree.pid);
    let unsure = false;
    const isMarked = (row: ProcessRow): boolean => {
      if (known.has(key(row))) return true;
      if (row.pid === tree.pid && row.startedAt === tree.startedAt) return true;
      if (row.group === tree.pid && tree.isOurChild) return true;
      // With the leader gone, its id may have been reused, so the process must also work in the child's directory.
      if (row.group === tree.pid && leaderIsGone && tree.cwd && isInside(tree.cwd, row.cwd() ?? "/")) return true;
      if (Number(row.startedAt) < Number(tree.startedAt)) return false;
      const environment = row.environment();
      unsure ||= environment === undefined;
      return environment?.includes(tree.token) ?? false;
    };
    const members = new Set(rows.filter(isMarked));
    for (const member of members) {
      known.add(key(member));
      const ownGroup = member.group === tree.pid ? member.group : member.pid;
      for (const row of rows) if (row.parent === member.pid || row.group === ownGroup) members.add(row);
    }
    return { members: [...members], unsure };
  };
}

/** Kills the tree without waiting, for when the harness itself is exiting. */
export function killTree(tree: ProcessTree): void {
  if (process.platform === "win32") {
    // Windows gives no start time to tell a reused id by, so only our own running child is ended.
    if (tree.isOurChild) spawnSync("taskkill", ["/pid", String(tree.pid), "/t", "/f"], { windowsHide: true });
    return;
  }
  const { members } = memberFinder(tree)();
  if (tree.isOurChild && tree.pid) send(-tree.pid, "SIGKILL");
  for (const { pid } of members) send(pid, "SIGKILL");
}

/** Asks the tree to end, kills what is left after a short grace, and resolves once all of it is gone. */
export async function endTree(tree: ProcessTree): Promise<void> {
  if (process.platform === "win32") return killTree(tree);
  const find = memberFinder(tree);
  const asked = new Set<number>();
  const began = performance.now();
  for (let scan = 0; ; scan++) {
    const { members, unsure } = find();
    if (members.length === 0 && (!unsure || scan >= MAX_UNSURE_SCANS)) return;
    const waitedMs = performance.now() - began;
    if (waitedMs > GIVE_UP_MS && scan > GRACE_MS / POLL_MS && members.length > 0) {
      const pids = members.map(({ pid }) => pid).join(", ");
      throw new HarnessError("WORKSPACE_FAILED", `Could not end process ${pids}. End it yourself, then run again.`);
    }
    for (const { pid } of members) {
      if (waitedMs > GRACE_MS) send(pid, "SIGKILL");
      else if (!asked.has(pid)) send(pid, "SIGTERM");
      asked.add(pid);
    }
    await sleep(POLL_MS);
  }
}

import { readdirSync, readFileSync, readlinkSync } from "node:fs";
import { tryRead } from "../../core/errors.js";
import { readStat, runPs } from "./system.js";

/** A live process. */
export interface ProcessRow {
  pid: number;
  parent: number;
  /** Its session on Linux, and its process group elsewhere. A detached child leads both. */
  group: number;
  startedAt: string;
  /** Its environment as text: empty if it cannot be read, and undefined for a moment while it loads a program. */
  environment: () => string | undefined;
  cwd: () => string | undefined;
}

const MAX_LISTINGS = 5;

function linuxRow(pid: number): ProcessRow | undefined {
  const stat = readStat(pid);
  if (!stat || stat.isKernelThread) return undefined;
  // A zombie whose other threads are still ending keeps its ports open.
  if (stat.isZombie && stat.threads <= 1) return undefined;
  return {
    pid,
    parent: stat.parent,
    group: stat.session,
    startedAt: stat.startedAt ?? "",
    environment: () => {
      const read = () => tryRead(() => readFileSync(`/proc/${pid}/environ`, "latin1"));
      const text = read();
      if (text !== "") return text ?? "";
      return readStat(pid)?.isLoading ? undefined : (read() ?? "");
    },
    cwd: () => tryRead(() => readlinkSync(`/proc/${pid}/cwd`)),
  };
}

function linuxTable(): ProcessRow[] {
  const rows = new Map<number, ProcessRow | undefined>();
  // /proc is listed again until nothing is new, since a daemon can fork and exit between the listing and the reading.
  for (let listing = 0; listing < MAX_LISTINGS; listing++) {
    const names = tryRead(() => readdirSync("/proc")) ?? [];
    const pids = names.map(Number).filter((pid) => pid > 0 && !rows.has(pid));
    if (pids.length === 0) break;
    for (const pid of pids) rows.set(pid, linuxRow(pid));
  }
  return [...rows.values()].filter((row) => row !== undefined);
}

function psTable(): ProcessRow[] {
  const withEnvironment = process.platform === "darwin" ? "-E" : "-e";
  const args = ["-A", "-ww", withEnvironment, "-o", "pid=,ppid=,pgid=,state=,lstart=,command="];
  const table = runPs(args) ?? "";
  return [...table.matchAll(/^ *(\d+) +(\d+) +(\d+) +[^Z\s]\S* +(.{24}) (.*)$/gm)].map((match) => ({
    pid: Number(match[1]),
    parent: Number(match[2]),
    group: Number(match[3]),
    startedAt: match[4] ?? "",
    environment: () => match[5],
    cwd: () => undefined,
  }));
}

/** Every live process on this machine. Not for Windows. */
export function processTable(): ProcessRow[] {
  return process.platform === "linux" ? linuxTable() : psTable();
}

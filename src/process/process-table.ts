import { execFileSync } from "node:child_process";
import { readdirSync, readFileSync, readlinkSync } from "node:fs";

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
const KERNEL_THREAD_FLAG = 0x0020_0000;

function unlessGone<T>(read: () => T): T | undefined {
  try {
    return read();
  } catch {
    return undefined;
  }
}

/** The fields of /proc/PID/stat, numbered as in proc(5). The name, field 2, may hold spaces. */
function statFields(pid: number): string[] | undefined {
  const stat = unlessGone(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  return stat ? ["", "", "", ...stat.slice(stat.lastIndexOf(")") + 2).split(" ")] : undefined;
}

function linuxRow(pid: number): ProcessRow | undefined {
  const fields = statFields(pid);
  if (!fields || Number(fields[9]) & KERNEL_THREAD_FLAG) return undefined;
  // A zombie whose other threads are still ending keeps its ports open.
  if ((fields[3] === "Z" || fields[3] === "X") && Number(fields[20]) <= 1) return undefined;
  return {
    pid,
    parent: Number(fields[4]),
    group: Number(fields[6]),
    startedAt: fields[22] ?? "",
    environment: () => {
      const read = () => unlessGone(() => readFileSync(`/proc/${pid}/environ`, "latin1"));
      const text = read();
      if (text !== "") return text ?? "";
      // Field 26, the start of its code, is set last when a program is loaded.
      return statFields(pid)?.[26] === "0" ? undefined : (read() ?? "");
    },
    cwd: () => unlessGone(() => readlinkSync(`/proc/${pid}/cwd`)),
  };
}

function linuxTable(): ProcessRow[] {
  const rows = new Map<number, ProcessRow | undefined>();
  // Listed again until nothing is new: a daemon can fork and exit between the listing and the reading.
  for (let listing = 0; listing < MAX_LISTINGS; listing++) {
    const names = unlessGone(() => readdirSync("/proc")) ?? [];
    const pids = names.map(Number).filter((pid) => pid > 0 && !rows.has(pid));
    if (pids.length === 0) break;
    for (const pid of pids) rows.set(pid, linuxRow(pid));
  }
  return [...rows.values()].filter((row) => row !== undefined);
}

function psTable(): ProcessRow[] {
  const withEnvironment = process.platform === "darwin" ? "-E" : "-e";
  const args = ["-A", "-ww", withEnvironment, "-o", "pid=,ppid=,pgid=,state=,lstart=,command="];
  const env = { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" };
  const table = unlessGone(() => execFileSync("ps", args, { encoding: "utf8", env, maxBuffer: 2 ** 28 })) ?? "";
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

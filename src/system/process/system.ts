// How the operating system is asked about a process: /proc on Linux, and ps elsewhere.
import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { tryRead } from "../../core/errors.js";

/** What `/proc/PID/stat` says. */
export interface ProcessStat {
  /** It has exited, and its parent has not collected it yet. */
  isZombie: boolean;
  isKernelThread: boolean;
  /** It is between two programs, so its environment cannot be read yet. */
  isLoading: boolean;
  parent: number;
  session: number;
  threads: number;
  /** In clock ticks since the machine started. */
  startedAt: string | undefined;
}

const KERNEL_THREAD_FLAG = 0x0020_0000;

/** Linux only. Undefined if there is no such process. */
export function readStat(pid: number): ProcessStat | undefined {
  const stat = tryRead(() => readFileSync(`/proc/${pid}/stat`, "latin1"));
  if (!stat) return undefined;
  // Padded, so that the fields are numbered as in proc(5). The name, field 2, is in parentheses and may hold spaces.
  const fields = ["", "", "", ...stat.slice(stat.lastIndexOf(")") + 2).split(" ")];
  return {
    isZombie: fields[3] === "Z" || fields[3] === "X",
    isKernelThread: (Number(fields[9]) & KERNEL_THREAD_FLAG) !== 0,
    // The start of its code is set last when a program is loaded.
    isLoading: fields[26] === "0",
    parent: Number(fields[4]),
    session: Number(fields[6]),
    threads: Number(fields[20]),
    startedAt: fields[22],
  };
}

/** What `ps` prints, in a fixed locale and time zone so that start times can be compared. Undefined if it fails. */
export function runPs(args: string[]): string | undefined {
  const env = { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" };
  return tryRead(() => execFileSync("ps", args, { encoding: "utf8", env, maxBuffer: 2 ** 28 }));
}

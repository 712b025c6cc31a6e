import { execFileSync } from "node:child_process";
import { readFileSync, readlinkSync } from "node:fs";
import { hostname } from "node:os";
import { errnoOf } from "../errors.js";

/** Enough to tell a process from a later one that was given the same id. */
export interface ProcessIdentity {
  host: string;
  pid: number;
  /** In the system's own unit. Unknown on Windows. */
  startedAt?: string;
  /** Linux only. */
  bootId?: string;
  /** Linux only: ids from another container mean nothing here. */
  pidNamespace?: string;
}

const DEAD = Symbol("dead");

function startTimeOf(pid: number): string | typeof DEAD | undefined {
  try {
    if (process.platform === "win32") return undefined;
    if (process.platform === "linux") {
      const stat = readFileSync(`/proc/${pid}/stat`, "utf8");
      // The name comes in parentheses and may hold spaces; the state is field 3 and the start time field 22.
      const fields = stat.slice(stat.lastIndexOf(")") + 2).split(" ");
      return fields[0] === "Z" || fields[0] === "X" ? DEAD : fields[19];
    }
    const env = { PATH: "/bin:/usr/bin", LC_ALL: "C", TZ: "UTC" };
    const row = execFileSync("ps", ["-o", "state=,lstart=", "-p", String(pid)], { encoding: "utf8", env }).trim();
    return row.startsWith("Z") ? DEAD : row.replace(/^\S+\s+/, "");
  } catch {
    return undefined;
  }
}

function linuxFact(read: () => string): string | undefined {
  try {
    return read().trim();
  } catch {
    return undefined;
  }
}

let self: ProcessIdentity | undefined;

export function thisProcess(): ProcessIdentity {
  self ??= {
    host: hostname(),
    pid: process.pid,
    startedAt: startTimeOf(process.pid) as string | undefined,
    bootId: linuxFact(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8")),
    pidNamespace: linuxFact(() => readlinkSync("/proc/self/ns/pid")),
  };
  return self;
}

/** The identity of another process on this machine. */
export function identify(pid: number): ProcessIdentity {
  const startedAt = startTimeOf(pid);
  return { ...thisProcess(), pid, startedAt: startedAt === DEAD ? "dead" : startedAt };
}

/** `unknown`: it is on another host or in another container, where we cannot look. A stopped process is alive. */
export function livenessOf(other: ProcessIdentity): "alive" | "dead" | "unknown" {
  const here = thisProcess();
  if (other.host !== here.host) return "unknown";
  if (other.bootId && here.bootId && other.bootId !== here.bootId) return "dead";
  if (other.pidNamespace !== here.pidNamespace) return "unknown";
  try {
    process.kill(other.pid, 0);
  } catch (error) {
    if (errnoOf(error) === "ESRCH") return "dead";
  }
  const startedAt = startTimeOf(other.pid);
  if (startedAt === DEAD) return "dead";
  return startedAt && other.startedAt && startedAt !== other.startedAt ? "dead" : "alive";
}

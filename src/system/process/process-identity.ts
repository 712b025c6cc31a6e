import { execFileSync } from "node:child_process";
import { readFileSync, readlinkSync, statfsSync } from "node:fs";
import { hostname } from "node:os";
import * as z from "zod";
import { errnoOf, tryRead } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import { readStat, runPs } from "./system.js";

/** Enough to tell a process from a later one that was given the same id. */
export const identitySchema = z.object({
  host: z.string(),
  pid: z.int().positive(),
  /** In the system's own unit. Unknown on Windows. */
  startedAt: z.string().optional(),
  /** Linux only. */
  bootId: z.string().optional(),
  /** Linux only: ids from another container mean nothing here. */
  pidNamespace: z.string().optional(),
  /** A hash that outlasts a restart and a change of name. Not on Windows, nor in most containers. */
  machineId: z.string().optional(),
});

export type ProcessIdentity = z.infer<typeof identitySchema>;
export type Liveness = "alive" | "dead" | "unknown";

/** As statfs(2) numbers them: ext4, btrfs, xfs, zfs, f2fs, bcachefs and ecryptfs. */
const LOCAL_FILE_SYSTEMS = ["ef53", "9123683e", "58465342", "2fc12fc1", "f2f52010", "ca451a4e", "f15f"];

/** The start time of a process that has exited, and that its parent has not collected yet. */
const DEAD = "dead";

function startTimeOf(pid: number): string | undefined {
  if (process.platform === "win32") return undefined;
  if (process.platform === "linux") {
    const stat = readStat(pid);
    return stat?.isZombie ? DEAD : stat?.startedAt;
  }
  const row = runPs(["-o", "state=,lstart=", "-p", String(pid)])?.trim();
  return row?.startsWith("Z") ? DEAD : row?.replace(/^\S+\s+/, "");
}

const tryText = (read: () => string): string | undefined => tryRead(read)?.trim();

function machineId(): string | undefined {
  const hardware = () =>
    execFileSync("/usr/sbin/ioreg", ["-rd1", "-c", "IOPlatformExpertDevice"], { encoding: "utf8" });
  const id =
    process.platform === "darwin"
      ? /"IOPlatformUUID" = "([^"]+)"/.exec(tryText(hardware) ?? "")?.[1]
      : tryText(() => readFileSync("/etc/machine-id", "utf8"));
  // The id is hashed, as machine-id(5) asks of programs that store it.
  return id ? sha256(`harness-kit ${id}`).slice(0, 32) : undefined;
}

/** Machines that were cloned from one image can share an id, but not a local disk. */
export function isOnLocalDisk(directory: string): boolean {
  if (process.platform === "darwin") return true;
  return LOCAL_FILE_SYSTEMS.includes(tryText(() => statfsSync(directory).type.toString(16)) ?? "");
}

let self: ProcessIdentity | undefined;

export function thisProcess(): ProcessIdentity {
  self ??= {
    host: hostname(),
    pid: process.pid,
    startedAt: startTimeOf(process.pid),
    bootId: tryText(() => readFileSync("/proc/sys/kernel/random/boot_id", "utf8")),
    pidNamespace: tryText(() => readlinkSync("/proc/self/ns/pid")),
    machineId: machineId(),
  };
  return self;
}

/** The identity of another process on this machine. */
export function identify(pid: number): ProcessIdentity {
  return { ...thisProcess(), pid, startedAt: startTimeOf(pid) };
}

/**
 * `unknown`: it is on another host or in another container, where we cannot look. A stopped process is alive.
 * `directory` is where the identity was stored.
 */
export function livenessOf(other: ProcessIdentity, directory: string): Liveness {
  const here = thisProcess();
  // Two machines can have one name, and the other's process would then seem to be from before a restart.
  const isOtherMachine =
    here.machineId && other.machineId && here.machineId !== other.machineId && other.bootId !== here.bootId;
  if (other.host === here.host && (!isOtherMachine || isOnLocalDisk(directory))) return livenessOnThisMachine(other);
  // A laptop takes its name from the network. Only "dead" is trusted, since a cloned machine can have the same id.
  const isSameBoot = here.bootId !== undefined && other.bootId === here.bootId;
  const isSameMachine = here.machineId !== undefined && other.machineId === here.machineId && isOnLocalDisk(directory);
  return (isSameBoot || isSameMachine) && livenessOnThisMachine(other) === "dead" ? "dead" : "unknown";
}

function livenessOnThisMachine(other: ProcessIdentity): Liveness {
  const here = thisProcess();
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

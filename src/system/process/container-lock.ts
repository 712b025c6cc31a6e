// A process id means nothing outside its container, but the kernel's lock on a file is seen by every container that
// has the file, and ends with its holder. Node cannot take one, so the flock program takes it on a descriptor of ours.
import { spawnSync } from "node:child_process";
import { closeSync, fstatSync, openSync } from "node:fs";
import { tryRead } from "../../core/errors.js";
import { isOnLocalDisk, type ProcessIdentity, thisProcess } from "./process-identity.js";

/** Linux gives this number to the processes that are in no container. */
const HOST_NAMESPACE = "pid:[4026531836]";

/** What an owner in a container records of its file, so that another container can tell when it is gone. */
export interface ContainerLock {
  /** The device and inode that it holds locked. Missing if it could take no lock. */
  file?: string;
  isOnLocalDisk: boolean;
}

/** Locks the file until the descriptor is closed, and returns the file's identity if that worked. */
function flock(descriptor: number, mode: "-x" | "-s"): string | undefined {
  const env = { PATH: `/usr/bin:/bin:${process.env.PATH ?? "/sbin"}` };
  const { status } = spawnSync("flock", ["-n", mode, "3"], { env, stdio: ["ignore", "ignore", "ignore", descriptor] });
  const { dev, ino } = fstatSync(descriptor, { bigint: true });
  return status === 0 ? `${dev}:${ino}` : undefined;
}

export function isInContainer(): boolean {
  return (thisProcess().pidNamespace ?? HOST_NAMESPACE) !== HOST_NAMESPACE;
}

export function takeContainerLock(path: string, descriptor: number): ContainerLock {
  return { file: flock(descriptor, "-x"), isOnLocalDisk: isOnLocalDisk(path) };
}

/** Whether the container process that recorded `lock` in the file at `path` is known to be gone. */
export function isContainerGone(path: string, { bootId }: ProcessIdentity, lock: ContainerLock): boolean {
  const here = thisProcess().bootId;
  if (!here || !bootId) return false;
  const isLocalToBoth = lock.isOnLocalDisk && isOnLocalDisk(path);
  // Only one running kernel can have a local disk mounted.
  if (bootId !== here) return isLocalToBoth;
  const descriptor = lock.file === undefined ? undefined : tryRead(() => openSync(path, "r"));
  if (descriptor === undefined) return false;
  try {
    // The lock is shared, so that two processes which check at once do not block each other.
    const file = flock(descriptor, "-s");
    // A second mount of a network volume may have locks of its own.
    return file !== undefined && (isLocalToBoth || file === lock.file);
  } finally {
    closeSync(descriptor);
  }
}

import { randomUUID } from "node:crypto";
import {
  closeSync,
  existsSync,
  ftruncateSync,
  mkdirSync,
  openSync,
  readFileSync,
  renameSync,
  rmdirSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { errnoOf, HarnessError } from "../../core/errors.js";
import type { SprintOwner } from "../../core/store.js";
import { namesIn } from "../../system/files/tree.js";
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from "../../system/files/work-dir.js";
import {
  type ContainerLock,
  isContainerGone,
  isInContainer,
  takeContainerLock,
} from "../../system/process/container-lock.js";
import { type Liveness, livenessOf, type ProcessIdentity, thisProcess } from "../../system/process/process-identity.js";

// The lock is a directory with one file in it, which has a unique name and names the owner. A contender makes
// such a directory and renames it into place, which fails unless the place is empty. A dead owner's file is
// removed by its own name, so of several that take over at once none can remove another's.
export const LOCK = ".lock";
const CLAIM_PREFIX = ".lock-";
const MAX_ROUNDS = 100;

interface Owner extends ProcessIdentity {
  since: string;
  /** Of the locked directory. A copy has another, so a lock that was copied with it does not count. */
  inode: string;
  container?: ContainerLock;
}

export interface Lock {
  /** Throws `WORKDIR_LOCKED` if the lock was taken away. */
  assertHeld: () => void;
  release: () => void;
}

export interface LockOptions {
  /** Given, an owner that cannot be checked is displaced, and this is called first. */
  beforeTakeOver?: () => void;
}

const inodeOf = (directory: string): string => String(statSync(directory, { bigint: true }).ino);

function readOwner(path: string): Owner | undefined {
  try {
    const owner = JSON.parse(readFileSync(path, "utf8"));
    return Number.isInteger(owner?.pid) ? owner : undefined;
  } catch (error) {
    // It was released just now, or a power cut emptied it.
    if (errnoOf(error) === "ENOENT" || error instanceof SyntaxError) return undefined;
    throw error;
  }
}

function holdersOf(directory: string): { path: string; owner?: Owner; liveness: Liveness }[] {
  return namesIn(join(directory, LOCK)).map((name) => {
    const path = join(directory, LOCK, name);
    const owner = readOwner(path);
    if (!owner) return { path, liveness: "dead" };
    const liveness = livenessOf(owner, directory);
    const isCopy = liveness === "alive" && owner.inode !== inodeOf(directory);
    const isGone = liveness === "unknown" && owner.container && isContainerGone(path, owner, owner.container);
    return { path, owner, liveness: isCopy || isGone ? "dead" : liveness };
  });
}

/** The owner, unless there is none or it is known to be dead. */
export function ownerOf(directory: string): SprintOwner | undefined {
  const owner = holdersOf(directory).find(({ liveness }) => liveness !== "dead")?.owner;
  return owner && { host: owner.host, pid: owner.pid, since: owner.since };
}

function locked(directory: string, { pid, host, since }: Owner, canBeChecked: boolean): HarnessError {
  const advice = canBeChecked
    ? "Wait for it to finish, or stop it."
    : "That is another host or container, and it is not known to have ended. If it is gone, pass takeOver: true " +
      `or delete ${join(directory, LOCK)}.`;
  return new HarnessError(
    "WORKDIR_LOCKED",
    `${directory} is in use by process ${pid} on ${host}, since ${since}. ${advice}`,
  );
}

function removeIfEmpty(directory: string): void {
  try {
    rmdirSync(directory);
  } catch {
    // It is gone already, or is the next owner's.
  }
}

/** Returns a descriptor of the owner's file, if the lock is now ours. */
function tryClaim(directory: string, token: string): number | undefined {
  const claim = join(directory, CLAIM_PREFIX + token);
  const owner: Owner = { ...thisProcess(), since: new Date().toISOString(), inode: inodeOf(directory) };
  mkdirSync(claim, { mode: PRIVATE_DIRECTORY, recursive: true });
  const [claimFile, ownFile] = [join(claim, token), join(directory, LOCK, token)];
  let descriptor: number | undefined;
  try {
    // Elsewhere it is opened after the rename, since Windows does not rename a directory with an open file in it.
    if (isInContainer()) {
      descriptor = openSync(claimFile, "w+", PRIVATE_FILE);
      owner.container = takeContainerLock(claimFile, descriptor);
    }
    writeFileSync(claimFile, JSON.stringify(owner), { mode: PRIVATE_FILE });
    renameSync(claim, join(directory, LOCK));
    return descriptor ?? openSync(ownFile, "r+");
  } catch (error) {
    if (descriptor !== undefined) closeSync(descriptor);
    rmSync(claim, { recursive: true, force: true });
    // ENOENT: the process that got the lock removed our claim. Windows says EPERM where others say ENOTEMPTY.
    const lostTheRace = ["ENOTEMPTY", "EEXIST", "ENOENT", ...(process.platform === "win32" ? ["EPERM"] : [])];
    if (!lostTheRace.includes(errnoOf(error) ?? "")) throw error;
    return undefined;
  }
}

/** Claims left by processes that were killed while making them. A live contender just tries again. */
function sweepClaims(directory: string): void {
  for (const name of namesIn(directory).filter((entry) => entry.startsWith(CLAIM_PREFIX))) {
    const swept = join(directory, `${CLAIM_PREFIX}${randomUUID()}`);
    try {
      // Renamed first: emptying it in place could empty it after it has become the lock.
      renameSync(join(directory, name), swept);
      rmSync(swept, { recursive: true, force: true });
    } catch {
      // Its maker removed it.
    }
  }
}

/** Emptied through its descriptor too, which still works after the directory was moved or made read-only. */
function clearOwnerFile(ownFile: string, descriptor: number): void {
  for (const step of [() => ftruncateSync(descriptor), () => closeSync(descriptor), () => rmSync(ownFile)]) {
    try {
      step();
    } catch {
      // Emptying or removing is enough, and if both fail the lock dies with this process.
    }
  }
}

/** Takes the directory, at once if its owner is dead. Throws `WORKDIR_LOCKED`, naming the owner, if it has one. */
export function acquireLock(directory: string, { beforeTakeOver }: LockOptions = {}): Lock {
  const token = randomUUID();
  const ownFile = join(directory, LOCK, token);
  for (let round = 0; round < MAX_ROUNDS; round++) {
    for (const { path, owner, liveness } of holdersOf(directory)) {
      if (liveness === "unknown" && beforeTakeOver) beforeTakeOver();
      else if (liveness !== "dead") throw locked(directory, owner as Owner, liveness === "alive");
      rmSync(path, { force: true });
    }
    // Windows does not rename over a directory, even an empty one.
    if (process.platform === "win32") removeIfEmpty(join(directory, LOCK));
    let descriptor = tryClaim(directory, token);
    if (descriptor === undefined) continue;
    sweepClaims(directory);
    return {
      assertHeld: () => {
        if (existsSync(ownFile)) return;
        throw new HarnessError(
          "WORKDIR_LOCKED",
          `${directory} was taken over, moved or deleted while it was in use, so nothing more was saved from here. ` +
            "If another process has it now, let that one finish.",
        );
      },
      release: () => {
        if (descriptor !== undefined) clearOwnerFile(ownFile, descriptor);
        descriptor = undefined;
        removeIfEmpty(join(directory, LOCK));
      },
    };
  }
  throw new HarnessError(
    "WORKDIR_LOCKED",
    `Other processes keep locking ${directory}; try again when they have finished.`,
  );
}

import { AsyncLocalStorage } from "node:async_hooks";
import { randomUUID } from "node:crypto";
import { existsSync, lstatSync, mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { HarnessError } from "../core/errors.js";
import { sha256 } from "../core/fingerprint.js";
import { isInside } from "../core/paths.js";
import { writeWhole } from "../system/files/durable.js";
import { namesIn } from "../system/files/tree.js";
import { PRIVATE_DIRECTORY, PRIVATE_FILE, PROCESSES } from "../system/files/work-dir.js";
import { livenessOf, type ProcessIdentity, thisProcess } from "../system/process/process-identity.js";
import { TOKEN_VARIABLE } from "../system/process/process-tree.js";

const MAX_TRIES = 3;
const MAX_WAIT_MS = 30;

interface Claim {
  outputDir: string;
  workDir: string;
  owner: ProcessIdentity;
}

/** Callers do not wait and retry on this error, as they do on a locked work directory: the sprints would undo each other's work. */
export class OutputDirInUse extends HarnessError {
  constructor(outputDir: string, other: Claim) {
    const place = other.outputDir === outputDir ? "is in use" : `overlaps ${other.outputDir}, which is in use`;
    super(
      "WORKDIR_LOCKED",
      `The outputDir ${outputDir} ${place} by the sprint in ${other.workDir} (process ${other.owner.pid}), and each ` +
        "would remove the other's files. Give each its own outputDir, or run them one after the other.",
    );
  }
}

const claimsHere = new Set<Claim>();
/** The work directories of the sprints whose steps the running code belongs to. */
const enclosing = new AsyncLocalStorage<string[]>();

/** The directory in which other processes see our claims. It is outside `outputDir`, where a file would become part of the work. */
function sharedDirectory(kind = "owners"): string | undefined {
  const user = process.geteuid?.();
  const directory = join(tmpdir(), `harness-kit-${kind}-${user ?? "user"}`);
  try {
    mkdirSync(directory, { recursive: true, mode: PRIVATE_DIRECTORY });
    const stats = lstatSync(directory);
    return stats.isDirectory() && stats.uid === (user ?? stats.uid) ? directory : undefined;
  } catch {
    return undefined;
  }
}

function claimsElsewhere(directory: string): Claim[] {
  return namesIn(directory).flatMap((name) => {
    try {
      const claim: Claim = JSON.parse(readFileSync(join(directory, name), "utf8"));
      const liveness = livenessOf(claim.owner, directory);
      if (liveness === "dead") rmSync(join(directory, name));
      return liveness === "alive" ? [claim] : [];
    } catch {
      // The claim was released just now.
      return [];
    }
  });
}

/** A step may run a sprint of its own on the files that it was given, in this process or in a child. */
function encloses({ workDir }: Claim): boolean {
  const tokens = process.env[TOKEN_VARIABLE]?.split(",") ?? [];
  const isOurParent = tokens.some((token) => existsSync(join(workDir, PROCESSES, `${token}.jsonl`)));
  return isOurParent || (enclosing.getStore()?.includes(workDir) ?? false);
}

function conflictWith({ outputDir, workDir }: Claim, claims: Iterable<Claim>): Claim | undefined {
  const overlaps = (other: Claim) => isInside(outputDir, other.outputDir) || isInside(other.outputDir, outputDir);
  return [...claims].find((other) => other.workDir !== workDir && overlaps(other) && !encloses(other));
}

/** Each process writes its claim and then reads the others, so of two that start together at least one sees the other. */
async function publish(claim: Claim, directory: string, path: string): Promise<void> {
  for (let tries = 1; ; tries++) {
    try {
      writeWhole(path, JSON.stringify(claim), { flush: false });
    } catch {
      // A temporary directory that is full or read-only is no reason to refuse the sprint.
    }
    const conflict = conflictWith(claim, claimsElsewhere(directory));
    if (!conflict) return;
    rmSync(path, { force: true });
    if (tries === MAX_TRIES) throw new OutputDirInUse(claim.outputDir, conflict);
    await sleep(Math.random() * MAX_WAIT_MS);
  }
}

function lastOwnerPath(outputDir: string): string | undefined {
  const directory = sharedDirectory("last-owners");
  return directory && join(directory, sha256(outputDir));
}

/** The work directory of the sprint that last generated in `outputDir`, for as long as temporary files last. */
export function lastOwnerOf(outputDir: string): string | undefined {
  const path = lastOwnerPath(outputDir);
  return (path && existsSync(path) && readFileSync(path, "utf8")) || undefined;
}

export function noteOwner(outputDir: string, workDir: string): void {
  try {
    const path = lastOwnerPath(outputDir);
    if (path) writeFileSync(path, workDir, { mode: PRIVATE_FILE });
  } catch {
    // Without this note, the worst outcome is that an earlier sprint reviews the files again.
  }
}

/** Runs `work` as the one sprint in `outputDir`. Throws `WORKDIR_LOCKED` if another is running in, above or below it. */
export async function asOwnerOf(outputDir: string, workDir: string, work: () => Promise<void>): Promise<void> {
  const claim = { outputDir, workDir, owner: thisProcess() };
  const conflict = conflictWith(claim, claimsHere);
  if (conflict) throw new OutputDirInUse(outputDir, conflict);
  const directory = sharedDirectory();
  const path = directory && join(directory, randomUUID());
  claimsHere.add(claim);
  try {
    if (directory && path) await publish(claim, directory, path);
    await enclosing.run([...(enclosing.getStore() ?? []), workDir], work);
  } finally {
    claimsHere.delete(claim);
    if (path) rmSync(path, { force: true });
  }
}

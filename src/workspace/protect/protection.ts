import { appendFileSync, mkdirSync, mkdtempSync, utimesSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { isCode, isNamedAsEnvironment } from "../../core/file-kinds.js";
import { sha256 } from "../../core/fingerprint.js";
import { appendRows, readJson, readRows, syncFile, writeJson } from "../../system/files/durable.js";
import { type Entry, isSame, type Overlay, putEntries, readEntry } from "../../system/files/entry.js";
import { removeTree, stampOf, statsOf } from "../../system/files/tree.js";
import { PRIVATE_DIRECTORY, PRIVATE_FILE } from "../../system/files/work-dir.js";
import { ignoredIn } from "../git/locate.js";
import { readPart } from "../read-part.js";
import { changesDependencies, undeclaredPackages } from "./dependencies.js";
import { changedPackages, type Installed, shadowingPackages } from "./installed-packages.js";
import { copyInstall, packagesIn } from "./installs.js";
import { keepAll } from "./keep.js";
import type { Scope } from "./options.js";
import { Rules, type Start, startOf } from "./rules.js";
import { isCargoTarget, type Survey, survey } from "./survey.js";
import { type FileChange, TestChanges } from "./test-changes.js";

const FILES = "files.json";
const CONTENTS = "contents";
const PACKAGES = "packages.json";
const MARKER = "packages-since";
const BACKUP = "packages";
const LOG = "restored.jsonl";
/** File times move in steps, so a change this close to the record may not show in them. */
const CLOCK_STEP_MS = 20;

interface Original extends Omit<Entry, "bytes"> {
  offset: number;
  size: number;
  digest: string;
  stamp?: string;
}

interface Recorded {
  start: Start;
  installs: string[];
  skipped: string[];
  originals: [path: string, original: Original][];
}

export interface ProtectionOptions {
  scope: Scope;
  /** Where the originals are kept, and the versions that they replaced. */
  recordDir: string;
  /** The files that count as there at the start. Default: those that are there now. */
  startPaths?: readonly string[];
  /** The tree that `installs` were copied from, which then serves in place of a backup. */
  copiedFrom?: { dir: string; installs: readonly string[] };
}

const damaged = (problem: string): HarnessError =>
  new HarnessError("STATE_DAMAGED", `${problem} Restore it from a backup, or start again in a new work directory.`);

/** Stores the originals of the protected files. They all go in one file, so that a thousand tests cost one sync. */
export async function recordFiles(dir: string, options: ProtectionOptions): Promise<Recorded> {
  const { files: paths, installs, skipped } = survey(dir, options.recordDir);
  const { scope, recordDir, startPaths = paths, copiedFrom } = options;
  mkdirSync(recordDir, { recursive: true, mode: PRIVATE_DIRECTORY });
  const copied = copiedFrom?.installs.flatMap((path) => [path, `${path}/`]);
  const ignored = copied ?? (await ignoredIn(dir));
  const start = startOf(scope, startPaths, (path) => readEntry(dir, path)?.bytes.toString(), ignored);
  const rules = new Rules(scope, start);
  const originals: Recorded["originals"] = [];
  const contents = join(recordDir, CONTENTS);
  writeFileSync(contents, "", { mode: PRIVATE_FILE });
  let offset = 0;
  for (const path of paths.filter((one) => rules.watches(one))) {
    const stats = statsOf(dir, path);
    const entry = readEntry(dir, path, stats);
    if (!stats || !entry) continue;
    const { bytes, ...rest } = entry;
    const stamp = stats.ctimeMs < Date.now() - CLOCK_STEP_MS ? stampOf(stats) : undefined;
    originals.push([path, { ...rest, offset, size: bytes.length, digest: sha256(bytes), stamp }]);
    appendFileSync(contents, bytes);
    offset += bytes.length;
  }
  await syncFile(contents);
  return writeJson(join(recordDir, FILES), { start, installs, skipped, originals });
}

async function recordPackages(dir: string, recorded: Recorded, options: ProtectionOptions): Promise<Installed> {
  const { recordDir, copiedFrom } = options;
  const source = copiedFrom?.dir ?? join(recordDir, BACKUP);
  const since = new Date(Date.now() - CLOCK_STEP_MS);
  writeFileSync(join(recordDir, MARKER), "");
  utimesSync(join(recordDir, MARKER), since, since);
  const isUsed = (path: string) =>
    recorded.start.toolchains.includes(path.endsWith("node_modules") ? "node" : "python");
  const found = [...new Set([...(copiedFrom?.installs ?? []), ...recorded.installs.filter(isUsed)])];
  const installs = found.filter((path) => statsOf(dir, path)?.isSymbolicLink() === false);
  if (!copiedFrom) for (const install of installs) await copyInstall(dir, source, install);
  const packages = Object.fromEntries(installs.map((install) => [install, packagesIn(source, install)]));
  return writeJson(join(recordDir, PACKAGES), { source, isCopy: !!copiedFrom, packages });
}

/** Knows the protected files as they were at the start, and puts them back. */
export class Protection {
  readonly #recordDir: string;
  readonly #rules: Rules;
  readonly #originals: Map<string, Original>;
  readonly #skipped: Set<string>;
  readonly #installed: Installed | undefined;

  private constructor({ scope, recordDir }: ProtectionOptions, recorded: Recorded, installed: Installed | undefined) {
    this.#recordDir = recordDir;
    this.#rules = new Rules(scope, recorded.start);
    this.#originals = new Map(recorded.originals);
    this.#skipped = new Set(recorded.skipped);
    this.#installed = installed;
    const packages = Object.values(installed?.packages ?? {}).flat();
    const guarded = packages.filter((path) => !this.#rules.isAllowed(path));
    this.#rules.isInstalled = (name) => guarded.some((path) => path.endsWith(`node_modules/${name}`));
  }

  /** Reads the record. Where there is none it records `dir`, if the files are still those of the start. */
  static async open(dir: string, options: ProtectionOptions, isAtStart: boolean): Promise<Protection> {
    const { recordDir, scope } = options;
    let recorded = readJson<Recorded>(join(recordDir, FILES));
    // A sprint that an earlier release began has no record of its tests.
    if (!recorded && !isAtStart && !scope.isTestsOnly)
      throw damaged(`The originals of the protected files are gone from ${recordDir}.`);
    recorded ??= await recordFiles(dir, options);
    if (!scope.defaults || scope.isTestsOnly) return new Protection(options, recorded, undefined);
    const installed = readJson<Installed>(join(recordDir, PACKAGES));
    return new Protection(options, recorded, installed ?? (await recordPackages(dir, recorded, options)));
  }

  /** Deletes that part of the record, so that the next `open` records it again. */
  static async forget(recordDir: string, part: "files" | "packages"): Promise<void> {
    for (const name of part === "files" ? [FILES, CONTENTS] : [PACKAGES, BACKUP])
      await removeTree(join(recordDir, name));
  }

  /** Whether there was any test to protect at the start. */
  get hasTests(): boolean {
    return [...this.#originals.keys()].some((path) => this.#rules.kindOf(path) === "test");
  }

  /** The watched files that differ from the start. Packages are left out. */
  changes(dir: string, paths: readonly string[] = this.#survey(dir).files): FileChange[] {
    const present = new Set(paths);
    const watched = new Set([...this.#originals.keys(), ...paths.filter((one) => this.#rules.watches(one))]);
    return [...watched].flatMap((path) => {
      const original = this.#originals.get(path);
      const stats = present.has(path) ? statsOf(dir, path) : undefined;
      if (stats && stampOf(stats) === original?.stamp) return [];
      const [before, now] = [original && this.#read(path, original), readEntry(dir, path)];
      return isSame(before, now) ? [] : { path, before, now };
    });
  }

  testsAmong(changes: readonly FileChange[]): TestChanges {
    const tests = changes.filter(({ path }) => this.#rules.kindOf(path) === "test");
    return new TestChanges(tests, this.#rules.isAllowed);
  }

  /** What each path must hold, where the rules do not allow what it holds now. */
  forbiddenAmong(changes: readonly FileChange[]): Overlay {
    const wanted: Overlay = new Map();
    let hasLostUpgrade = false;
    for (const { path, before, now } of changes) {
      const entry = this.#rules.wanted(path, before, now);
      if (isSame(entry, now)) continue;
      wanted.set(path, entry);
      hasLostUpgrade ||= changesDependencies({ path, before: String(entry?.bytes), now: String(now?.bytes) });
    }
    // A lockfile goes back with its manifest, or the two would be out of step.
    for (const { path, before } of hasLostUpgrade ? changes : [])
      if (before && this.#rules.kindOf(path) === "lockfile") wanted.set(path, before);
    return wanted;
  }

  /** The test files that have lost tests or had them turned off, and deleted test data, as they must be again. */
  guttedAmong(changes: readonly FileChange[], { keepsNewTests = false } = {}): Overlay {
    const { weakenings, oldTests } = this.testsAmong(changes);
    const gutted = weakenings.flatMap(({ path, kind, addsTests }) =>
      kind === "gutted" && !(keepsNewTests && addsTests) ? path : [],
    );
    const lostData = (keepsNewTests ? [] : changes).flatMap(({ path, now }) =>
      !now && !isCode(path) && oldTests.has(path) ? path : [],
    );
    return new Map([...gutted, ...lostData].map((path) => [path, oldTests.get(path)]));
  }

  /** All that must be put back after a generation, packages included. */
  async toRestore(dir: string, { withTests }: { withTests: boolean }): Promise<Overlay> {
    const installed = this.#installed;
    // The packages are searched by another process meanwhile.
    const [packages = new Map(), [changes, found]] = await Promise.all([
      installed && changedPackages(dir, installed, join(this.#recordDir, MARKER)),
      Promise.resolve().then(() => {
        const found = this.#survey(dir);
        return [this.changes(dir, found.files), found] as const;
      }),
    ]);
    const wanted = new Map([...(withTests ? this.guttedAmong(changes) : []), ...this.forbiddenAmong(changes)]);
    if (!installed) return wanted;
    const undeclared = installed.isCopy ? undeclaredPackages(dir, installed, found) : [];
    for (const path of [...shadowingPackages(dir, installed, found.installs), ...undeclared])
      packages.set(path, undefined);
    for (const [path, entry] of packages) if (!this.#rules.isAllowed(path)) wanted.set(path, entry);
    return wanted;
  }

  /** Puts the paths back, and notes them under `step`. Resolves to the directory that keeps the replaced versions. */
  async restore(dir: string, wanted: Overlay, step: string): Promise<string | undefined> {
    if (wanted.size === 0) return undefined;
    // The log is written first, so that a crash does not hide what was done.
    appendRows(join(this.#recordDir, LOG), [[step, ...wanted.keys()]], { flush: true });
    const keptIn = mkdtempSync(join(this.#recordDir, "replaced-"));
    await putEntries(dir, wanted, (paths) => keepAll(dir, paths, keptIn));
    return keptIn;
  }

  restoredIn(step: string): string[] {
    const rows = readRows(join(this.#recordDir, LOG));
    return [...new Set(rows.flatMap(([name, ...paths]) => (name === step ? paths : [])))].sort();
  }

  #survey(dir: string): Survey {
    // A marker file is easily forged, so a new directory must also be named as such, and hold no test.
    const mayBeSkipped = (path: string): boolean =>
      this.#skipped.has(path) ||
      (!this.#rules.holdsTests(path) && (isNamedAsEnvironment(path) || isCargoTarget(dir, path)));
    return survey(dir, this.#recordDir, (directory) => !mayBeSkipped(directory));
  }

  #read(path: string, { offset, size, digest, mode, isLink }: Original): Entry {
    const bytes = readPart(join(this.#recordDir, CONTENTS), offset, size);
    if (sha256(bytes) === digest) return { bytes, mode, isLink };
    throw damaged(`The copy of ${path} in ${this.#recordDir} was changed.`);
  }
}

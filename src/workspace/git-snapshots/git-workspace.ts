import { chmodSync, existsSync, mkdirSync, renameSync } from "node:fs";
import { join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { isInNeverSaved } from "../../core/file-kinds.js";
import type { ChangedFile, RepositoryView, Reverting, Workspace } from "../../core/roles.js";
import { isFileOrLink, isReadable } from "../../system/files/entry.js";
import { isUnder, osPath, parentsOf } from "../../system/files/paths.js";
import { Access, ensureDirectory, mapFiles, PERMISSIONS, type TreeEntry } from "../../system/files/tree.js";
import { FileIndex } from "../git/file-index.js";
import { type Git, nulSplit } from "../git/git.js";
import { isTracked, type Location } from "../git/locate.js";
import { patchesOf } from "../git/patches.js";
import { changedPaths, readStatus } from "../git/status.js";
import { addedBetween, type Change, changesBetween, pathsIn, sizesOf, type Version } from "../git/trees.js";
import { noteEnvFiles } from "../secret-files.js";
import { Disk } from "./disk.js";
import { IgnoredFiles, ignoredAmong } from "./ignored-files.js";
import { type Extras, type Notes, SnapshotRepository, treeOf } from "./snapshot-repository.js";

/** What git found out about the disk when the repository was made. */
const DISK_SETTINGS = String.raw`^core\.(filemode|symlinks|ignorecase|precomposeunicode)$`;
const USUAL_MODE = 0o644;
const MAX_STAGE_TRIES = 3;

export interface GitWorkspaceOptions {
  /** The files. The `outputDir` that the methods of a `Workspace` are given is this one. */
  dir: string;
  /** Missing if `dir` is no longer in a repository. The work goes on, as far as the borrowed objects are still there. */
  location: Location | undefined;
  storeDir: string;
  processDir?: string;
  /** Stops a snapshot. A restore is never stopped. */
  signal?: AbortSignal;
  assertOwner?: () => void;
}

/**
 * The files of a person's repository as a workspace. A snapshot is a tree of their exact bytes, in a repository of the
 * sprint's own, so the person's .git is never written to. Submodules and nested repositories count as plain files.
 */
export class GitWorkspace implements Omit<Workspace, "restore"> {
  readonly #options: GitWorkspaceOptions;
  readonly #repository: SnapshotRepository;
  #opened: Promise<void> | undefined;
  // The rest is set by `#open`.
  #notes!: Notes;
  #ignored!: IgnoredFiles;
  #reader!: FileIndex;
  #writer!: FileIndex;
  /** The tree in the index. */
  #tree = "";

  constructor(options: GitWorkspaceOptions) {
    this.#options = options;
    this.#repository = new SnapshotRepository(options.storeDir);
  }

  snapshot(): Promise<string> {
    return this.#onDisk("read", async (disk) => {
      for (let tries = 1; ; tries++) {
        try {
          return await this.#stageChanges(disk);
        } catch (error) {
          // Git gives up on a file that changes its size or its kind while it is read.
          const isTransient = error instanceof HarnessError && error.code === "GIT_FAILED";
          if (!isTransient || tries === MAX_STAGE_TRIES) throw error;
          this.#tree = "";
        }
      }
    });
  }

  revert(snapshot: string, _dir: string, { setAside }: Reverting): Promise<ChangedFile[]> {
    return this.#onDisk("write", async (disk) => {
      const index = this.#reader;
      const [tree, extras] = [treeOf(snapshot), await this.#repository.extrasOf(snapshot)];
      const changes = await changesBetween(index.git, this.#tree, tree);
      await index.apply(changes);
      this.#tree = tree;

      const [maybeChanged, others] = await Promise.all([index.changedOnDisk(), index.others()]);
      const differing = await differingAmong(disk, maybeChanged, extras);
      // This throws if a blob is missing, so that a damaged store is found before anything is moved.
      await sizesOf(index.git, differing);
      const removed = changes.filter(({ after }) => !after).map(({ path }) => path);
      const inTheWay = differing.filter(({ isThere }) => isThere).map(({ path }) => path);
      const extraPaths = this.#extraPaths(disk, others, removed, extras);
      const added = new Set(disk.walk(extraPaths).flatMap(({ path, stats }) => (stats.isFile() ? path : [])));
      if (inTheWay.length + extraPaths.length > 0) await setAside([...inTheWay, ...extraPaths]);

      const paths = differing.map(({ path }) => path);
      await this.#write(disk, paths, extras);
      await this.#saveNotes({ modes: extras.modes });
      const found = [...paths, ...added];
      // Only the undoing of a review needs to know which files are ignored, and that restores the same tree.
      const ignored = changes.length > 0 ? new Set() : await this.#ignoredAndUntracked(found);
      return found.map((path) => ({ path, isNew: added.has(path), isIgnored: ignored.has(path) }));
    });
  }

  /** Records the ignored files that are there now as a person's. Those written after this go in the next snapshot. */
  noteIgnored(): Promise<void> {
    // A restore has taken away any that are new, so with none known there is nothing to look for.
    return this.#onDisk("read", async (disk) => (this.#ignored.isEmpty ? undefined : this.#noteIgnored(disk)));
  }

  /** The files of `snapshot` that neither the last commit nor any of the `earlier` snapshots holds. */
  async uncommitted(snapshot: string, earlier: readonly string[]): Promise<string[]> {
    const { location } = this.#options;
    const differing = async (tree: string) => {
      const changes = await changesBetween(this.#reader.git, tree, treeOf(snapshot));
      return new Set(changes.filter(({ after }) => after).map(({ path }) => path));
    };
    const trees = [location?.tree ?? this.#notes.headTree, ...earlier.map(treeOf)];
    const [first = [], ...rest] = await Promise.all(trees.map(differing));
    const paths = [...first].filter((path) => rest.every((set) => set.has(path)));
    if (paths.length === 0 || !location) return paths;
    // A file also differs from its blob if git converts its line ends, or keeps it in LFS or in a submodule.
    const status = await readStatus(location.git, { withUserSetup: true }).catch(() => undefined);
    if (!status) return paths;
    const named = new Set([...changedPaths(status), ...status.staged, ...status.submodules.map((path) => `${path}/`)]);
    return paths.filter((path) => isUnder(named, location.prefix + path));
  }

  /** Writes files of the latest snapshot to another directory. */
  async copyOut(paths: readonly string[], target: string): Promise<void> {
    await this.#reader.checkOut(paths, `--prefix=${target}/`);
  }

  /** What an evaluator may know of the changes. Undefined for an untracked folder, all of which is the work. */
  describe(baseline: string, snapshot: string): RepositoryView | undefined {
    const { location } = this.#options;
    if (location && !isTracked(location)) return undefined;
    const ignored = async (): Promise<string[]> => {
      const entries = await this.#onDisk("read", async (disk) => disk.walk(await this.#reader.others()));
      const added = await addedBetween(this.#reader.git, this.#notes.headTree, treeOf(snapshot));
      const directories = new Set(entries.filter(({ stats }) => stats.isDirectory()).map(({ path }) => path));
      const paths = [...entries.map(({ path }) => path), ...added];
      const byRule = await this.#ignoredAmong(paths);
      const all = paths.filter((path) => byRule.has(path) || this.#ignored.has(path));
      const marked = new Set(all.map((path) => (directories.has(path) ? `${path}/` : path)));
      return [...marked].filter((path) => !parentsOf(path).some((parent) => marked.has(`${parent}/`)));
    };
    const changes = async () => {
      const hidden = new Set(await ignored());
      const all = await changesBetween(this.#reader.git, treeOf(baseline), treeOf(snapshot));
      // A deleted file is on no list of what is there, and may still have been ignored.
      const gone = await this.#ignoredAndUntracked(all.filter(({ after }) => !after).map(({ path }) => path));
      const shown = all.filter(({ path }) => !isUnder(hidden, path) && !gone.has(path));
      return patchesOf(this.#reader.git, shown);
    };
    return { changes, ignored };
  }

  async #onDisk<T>(need: "read" | "write", work: (disk: Disk) => Promise<T>): Promise<T> {
    const access = new Access(need);
    try {
      ensureDirectory(this.#options.dir);
      const disk = new Disk(this.#options.dir, access);
      this.#opened ??= this.#open(disk);
      await this.#opened;
      return await work(disk);
    } finally {
      access.revoke();
    }
  }

  async #open(disk: Disk): Promise<void> {
    const { dir, location, processDir, assertOwner, signal } = this.#options;
    const earlier = this.#repository.readNotes();
    const objectsDir = location?.objectsDir ?? earlier?.objectsDir ?? "";
    if (!earlier) await this.#repository.create(location?.objectFormat ?? "sha1");
    const pairs = await location?.git.ask(["config", "-z", "--type=bool", "--get-regexp", DISK_SETTINGS]);
    const options = { processDir, assertOwner, settings: nulSplit(pairs ?? "").map((pair) => pair.replace("\n", "=")) };
    const indexPath = join(this.#repository.gitDir, "index");
    const git = this.#repository.git(dir, objectsDir, options);
    this.#reader = new FileIndex(git, indexPath);
    this.#writer = new FileIndex(this.#repository.git(dir, undefined, options), indexPath, signal);
    this.#ignored = new IgnoredFiles(earlier);

    const headTree = earlier?.headTree ?? location?.tree ?? (await git.run(["mktree"], { input: "" }));
    this.#notes = { objectsDir, headTree, modes: earlier?.modes ?? [], ...this.#ignored.notes };
    this.#writer.removeStaleLock();
    // The index is not synced, so a power cut can leave one that cannot be read.
    const tree = existsSync(indexPath) ? await this.#writeTree().catch(() => undefined) : undefined;
    if (!tree) await startIndex(git, indexPath, headTree, signal);
    this.#tree = tree || (await this.#writeTree());
    await new FileIndex(git, indexPath, signal).refresh();
    await this.#noteIgnored(disk);
  }

  #writeTree(): Promise<string> {
    return this.#writer.run(["write-tree", "--missing-ok"]);
  }

  #saveNotes(changed: Partial<Notes>): Promise<void> {
    Object.assign(this.#notes, changed);
    return this.#repository.writeNotes(this.#notes);
  }

  #ignoredAmong(paths: readonly string[]): Promise<Set<string>> {
    const { location } = this.#options;
    const hasRules = location && existsSync(location.git.gitDir);
    return hasRules ? ignoredAmong(location.git, location.prefix, paths) : ignoredAmong(this.#reader.git, "", paths);
  }

  async #ignoredAndUntracked(paths: readonly string[]): Promise<Set<string>> {
    const ignored = await this.#ignoredAmong(paths);
    if (ignored.size === 0) return ignored;
    for (const path of await pathsIn(this.#reader.git, this.#notes.headTree)) ignored.delete(path);
    return ignored;
  }

  async #noteIgnored(disk: Disk): Promise<void> {
    const entries = disk.walk(await this.#writer.others()).filter(({ path }) => !isInNeverSaved(path));
    const paths = entries.map(({ path }) => path);
    noteEnvFiles(disk.root, paths);
    const ignored = await this.#ignoredAmong(paths.filter((path) => !this.#ignored.has(path)));
    for (const entry of entries)
      if (ignored.has(entry.path) || this.#ignored.has(entry.path)) this.#ignored.note(entry);
    await this.#saveNotes(this.#ignored.notes);
  }

  async #stageChanges(disk: Disk): Promise<string> {
    const index = this.#writer;
    let [maybeChanged, others] = await Promise.all([index.changedOnDisk(), index.others()]);
    const tracked = maybeChanged.map(({ path }) => ({ path, stats: disk.stat(path) }));
    const gone = tracked.filter(({ stats }) => !isFileOrLink(stats)).map(({ path }) => path);
    if (gone.length > 0) {
      await index.stage([], gone);
      // Git lists no directory that stands where it knew a file, or in which it knew some.
      others = await index.others();
    }

    const added = disk.walk(others).filter((entry) => !isInNeverSaved(entry.path) && !this.#ignored.isUntouched(entry));
    const entries = [...(tracked.filter(({ stats }) => isFileOrLink(stats)) as TreeEntry[]), ...added];
    const unreadable = new Set(entries.filter((entry) => !isReadable(disk.root, entry)).map(({ path }) => path));
    const readable = entries.filter(({ path }) => !unreadable.has(path));
    const files = readable.filter(({ stats }) => isFileOrLink(stats));
    await index.stage(files.map(({ path }) => path));
    if (files.length + gone.length > 0 || this.#tree === "") this.#tree = await this.#writeTree();

    const modes = new Map(this.#notes.modes);
    for (const path of gone) modes.delete(path);
    for (const { path, stats } of files) {
      if ((stats.mode & USUAL_MODE) === USUAL_MODE) modes.delete(path);
      else modes.set(path, stats.mode & PERMISSIONS);
    }
    await this.#saveNotes({ modes: [...modes].sort(([a], [b]) => (a < b ? -1 : 1)) });
    const filled = new Set(files.flatMap(({ path }) => parentsOf(path)));
    const directories = readable.filter(({ path, stats }) => stats.isDirectory() && !filled.has(path));
    return this.#repository.idOf(this.#tree, {
      directories: directories.map(({ path }) => path).sort(),
      unreadable: [...unreadable].sort(),
      modes: this.#notes.modes,
    });
  }

  /** The paths that a restore must take away: all outside the index but a person's ignored files. `removed` have just left it. */
  #extraPaths(disk: Disk, others: readonly string[], removed: readonly string[], extras: Extras): string[] {
    const unreadable = new Set(extras.unreadable);
    const { ignoredFiles, ignoredDirectories } = this.#notes;
    const spared = [...ignoredFiles, ...ignoredDirectories, ...extras.unreadable];
    const aboveSpared = new Set([...spared.flatMap(parentsOf), ...extras.directories]);
    const isSpared = (path: string) => this.#ignored.covers(path) || unreadable.has(path);
    const made = removed.filter((path) => this.#ignored.covers(path) && !this.#ignored.has(path));
    return [
      ...others.flatMap((path) => disk.removable(path, isSpared, aboveSpared)),
      ...made.filter((path) => isFileOrLink(disk.stat(path))),
    ];
  }

  async #write(disk: Disk, paths: readonly string[], { directories, modes }: Extras): Promise<void> {
    // Git writes over nothing that has been saved since the way was cleared, and the caller then tries again.
    await this.#reader.checkOut(paths, "-u").catch((error) => {
      throw /already exists/.test(error.message) ? Object.assign(new Error(error.message), { code: "EEXIST" }) : error;
    });
    for (const path of directories) if (!disk.stat(path)) mkdirSync(osPath(disk.root, path), { recursive: true });
    const written = new Set(paths);
    for (const [path, mode] of modes) if (written.has(path)) chmodSync(osPath(disk.root, path), mode);
  }
}

/** The first index is made under another name, so that a crash leaves none with submodules in it. */
async function startIndex(git: Git, path: string, tree: string, signal: AbortSignal | undefined): Promise<void> {
  const index = new FileIndex(git, `${path}-new`, signal);
  await index.reset(tree);
  await index.stage([], await index.submodules());
  renameSync(index.path, path);
}

/** Narrows the entries whose size or time has changed to those whose content or mode has too. */
async function differingAmong(
  disk: Disk,
  maybeChanged: readonly Change[],
  extras: Extras,
): Promise<{ path: string; blob: string; isThere: boolean }[]> {
  const unreadable = new Set(extras.unreadable);
  const found = await mapFiles(maybeChanged, async ({ path, before, after }) => {
    const [wanted, stats] = [before as Version, disk.stat(path)];
    const isRight =
      unreadable.has(path) || (stats && after?.mode === wanted.mode && (await disk.matches({ path, stats }, wanted)));
    return isRight ? [] : [{ path, blob: wanted.blob, isThere: stats !== undefined }];
  });
  return found.flat();
}

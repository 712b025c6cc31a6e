import { randomUUID } from "node:crypto";
import {
  accessSync,
  constants,
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readFileSync,
  realpathSync,
  renameSync,
  utimesSync,
  writeFileSync,
} from "node:fs";
import { homedir, tmpdir } from "node:os";
import { basename, dirname, join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { CACHES, isInCache, isNamedAsEnvironment } from "../../core/file-kinds.js";
import { isInside } from "../../core/paths.js";
import { readJson, writeJson } from "../../system/files/durable.js";
import { reach } from "../../system/files/entry.js";
import { isUnder, parentsOf, withoutSlash, withSlashes } from "../../system/files/paths.js";
import { entriesIn, mapFiles, namesIn, removeTree, statsOf } from "../../system/files/tree.js";
import { PRIVATE_DIRECTORY, PROCESSES } from "../../system/files/work-dir.js";
import { runProcess } from "../../system/process/run-process.js";
import { FileIndex, treeWith } from "../git/file-index.js";
import { Git, succeeded } from "../git/git.js";
import { changedPaths, readStatus, type Status } from "../git/status.js";
import { copyInstall, relocateInstall } from "../protect/installs.js";
import { keepAll } from "../protect/keep.js";
import { isCargoTarget } from "../protect/survey.js";
import { secretFilesAmong } from "../secret-files.js";
import { installOf, type Source } from "./source.js";

const PARENT_NAME = /^harness-kit-fix-[0-9a-f]{12}$/;
const OWN_BRANCH = "refs/heads/harness-kit-work";
const MOVED_LIST = "set-aside.json";
const NEVER_COMMITTED = ["node_modules", ...CACHES];

/**
 * A checkout lies outside the repository, so that no tool that searches upwards finds the person's packages or settings.
 * It goes in the user's cache, which outlives a restart and is likely to be on the repository's disk, as reflinks need.
 */
export function newCheckoutPath(top: string): string {
  const isUsable = (dir: string): boolean => {
    try {
      if (isInside(top, dir)) return false;
      mkdirSync(dir, { recursive: true, mode: PRIVATE_DIRECTORY });
      accessSync(dir, constants.W_OK);
      return true;
    } catch {
      return false;
    }
  };
  const cache = process.env.XDG_CACHE_HOME || join(homedir(), ".cache");
  const name = `harness-kit-fix-${randomUUID().slice(-12)}`;
  return join(realpathSync(isUsable(cache) ? cache : tmpdir()), name, basename(top) || "repository");
}

/** `rm` takes a fraction of Node's time over a large node_modules. */
async function remove(path: string): Promise<void> {
  if (!statsOf(path)) return;
  const isPosix = process.platform !== "win32";
  if (isPosix && succeeded(await runProcess({ command: "rm", args: ["-rf", "--", path], cwd: dirname(path) }))) return;
  await removeTree(path);
}

/** What a later call needs in order to find the checkout again. It is part of a stored format. */
export interface CheckoutRecord {
  dir: string;
  /** The commit that is checked out. */
  base: string;
  installs: string[];
  /** The files that the first run of the checks made, and git does not ignore. */
  checkOutput?: string[];
}

/**
 * A checkout with a git directory of its own, which borrows the person's objects and settings. One made by
 * `git worktree` would share their branches, stash and config with whatever runs in it.
 */
export class Checkout {
  readonly dir: string;
  readonly installs: readonly string[];
  readonly #source: Source;
  readonly #base: string;
  readonly #stateDir: string;
  readonly #git: Git;
  /** Holds `base`, whatever is staged or committed here. It runs in the person's repository, as their filters need. */
  readonly #index: FileIndex;
  #checkOutput: readonly string[];

  constructor(source: Source, { dir, base, installs, checkOutput = [] }: CheckoutRecord, stateDir: string) {
    if (!PARENT_NAME.test(basename(dirname(dir)))) {
      throw new HarnessError(
        "STATE_DAMAGED",
        `${stateDir} names ${dir} as its worktree, which harness-kit did not make. Delete it to start again.`,
      );
    }
    this.dir = dir;
    this.installs = installs;
    this.#source = source;
    this.#base = base;
    this.#checkOutput = checkOutput;
    this.#stateDir = stateDir;
    const options = { processDir: join(stateDir, PROCESSES) };
    this.#git = new Git(dir, join(stateDir, "git"), options);
    this.#index = new FileIndex(new Git(dir, source.git.gitDir, options), join(stateDir, "index"));
  }

  /** Makes the checkout anew. `onFiles` is called once the files are there, while the packages are still being copied. */
  async create(onFiles?: () => Promise<void>): Promise<void> {
    const { git, prefix } = this.#source;
    await Promise.all([this.remove(), removeTree(this.#index.path)]);
    this.#index.removeStaleLock();
    const incoming = `${this.dir}-incoming`;
    mkdirSync(incoming, { recursive: true, mode: PRIVATE_DIRECTORY });
    mkdirSync(join(this.dir, prefix), { recursive: true });
    const copyInstalls = () =>
      mapFiles(this.installs, (install) => copyInstall(git.dir, incoming, install, join(this.#stateDir, PROCESSES)));
    await mapFiles([copyInstalls, () => this.#createFiles(onFiles)], (work) => work().then(() => {}));
    for (const install of this.installs.filter((path) => statsOf(incoming, path))) {
      const path = join(this.dir, install);
      await removeTree(path);
      mkdirSync(dirname(path), { recursive: true });
      renameSync(join(incoming, install), path);
      // A submodule's .git file points into the person's repository.
      if (statsOf(path, ".git")) await removeTree(join(path, ".git"));
      await relocateInstall(git.dir, this.dir, install);
    }
    await removeTree(incoming);
    // Git rereads every file that is not older than the index, on each status. Nothing else has written here yet.
    utimesSync(this.#index.path, new Date(), new Date());
  }

  async #createFiles(onFiles: (() => Promise<void>) | undefined): Promise<void> {
    const { gitDir } = this.#git;
    const theirs = ["refs/heads", "refs/remotes", "refs/tags"];
    const refs = await this.#source.git.run(["for-each-ref", "--format=%(objectname) %(refname)", ...theirs]);
    await this.#index.run(["read-tree", "--reset", "-u", this.#base], { settings: ["checkout.workers=0"] });
    for (const path of this.#source.leftOut) await removeTree(join(this.dir, path));
    for (const name of ["objects/info", "refs/heads", "info"]) mkdirSync(join(gitDir, name), { recursive: true });
    for (const name of ["index.lock", "HEAD.lock"]) await removeTree(join(gitDir, name));
    this.#write("HEAD", `ref: ${OWN_BRANCH}\n`);
    this.#write(OWN_BRANCH, `${this.#base}\n`);
    this.#write("packed-refs", refs && `${refs}\n`);
    cpSync(this.#index.path, join(gitDir, "index"), { preserveTimestamps: true });
    await this.repair();
    await onFiles?.();
  }

  /** Writes again what decides which files git sees here, since a generator can write there too. */
  async repair(): Promise<void> {
    const { commonDir, objectsDir, objectFormat, leftOut } = this.#source;
    const theirs = (name: string) =>
      existsSync(join(commonDir, name)) ? readFileSync(join(commonDir, name), "utf8") : "";
    const quoted = (text: string) => `"${text.replace(/["\\]/g, "\\$&")}"`;
    const config = [
      `[include]\npath = ${quoted(join(commonDir, "config"))}`,
      `[core]\nrepositoryformatversion = 1\nbare = false\nsparseCheckout = false\nfsmonitor = false`,
      `[extensions]\nobjectFormat = ${objectFormat}\n`,
    ];
    const exact = [...this.installs, ...leftOut, ...this.#checkOutput].map(
      (path) => `/${path.replace(/[\\*?[ ]/g, "\\$&")}`,
    );
    const target = this.#cargoTargets().map((path) => `/${path}/`);
    this.#write("config", config.join("\n"));
    this.#write("objects/info/alternates", `${objectsDir}\n`);
    this.#write("info/exclude", [theirs("info/exclude"), ...NEVER_COMMITTED, ...target, ...exact, ""].join("\n"));
    this.#write("info/attributes", theirs("info/attributes"));
    if (theirs("shallow")) this.#write("shallow", theirs("shallow"));
    await removeTree(join(this.dir, ".git"));
    writeFileSync(join(this.dir, ".git"), `gitdir: ${this.#git.gitDir}\n`);
  }

  /**
   * The generator and the checks each have a Cargo build directory, which is in the tree only while they work. If they
   * shared one, the checks could run a binary built from other sources. Without one, each review would compile everything.
   */
  async withBuildsOf<T>(owner: "generator" | "checks", work: () => Promise<T>): Promise<T> {
    const [tree, parked] = [this.dir, join(`${this.dir}-builds`, owner)];
    const move = async (from: string, to: string): Promise<void> => {
      for (const path of this.#cargoTargets().filter((one) => reach(from, `${one}/CACHEDIR.TAG`))) {
        await remove(join(to, path));
        mkdirSync(dirname(join(to, path)), { recursive: true });
        renameSync(join(from, path), join(to, path));
      }
    };
    await move(parked, tree);
    try {
      return await work();
    } finally {
      await move(tree, parked);
    }
  }

  /** Goes back to the base after a run of the checks. Resolves to the files that they made. */
  async reset(): Promise<{ untracked: string[]; ignored: string[] }> {
    const status = await this.#status();
    const isMade = (path: string): boolean => !this.#isKept(path);
    const made = { untracked: status.untracked.filter(isMade), ignored: status.ignored.filter(isMade) };
    for (const path of [...made.untracked, ...made.ignored]) await removeTree(join(this.dir, path));
    // A full checkout would put a committed link back in place of the copied packages.
    await this.#index.checkOut(this.#changed({ ...status, untracked: [] }), "--force", "-u");
    return made;
  }

  /** Ignores the files that the checks write, so that a generator which runs them does not add those to its change. */
  async ignore(checkOutput: readonly string[]): Promise<void> {
    this.#checkOutput = checkOutput;
    await this.repair();
  }

  /**
   * Takes out what the branch would not hold, so that no verdict depends on it: ignored files, and new ones that hold a
   * secret. Any of it may be work, so all but caches is moved to `keptIn`. `names` is for a person, and leaves out
   * those in `expected`, which a command of theirs makes.
   */
  async dropIgnored(expected: readonly string[] = []): Promise<{ names: string[]; keptIn?: string }> {
    await this.repair();
    const status = await this.#status();
    const secrets = secretFilesAmong(this.dir, this.#changed({ ...status, changed: [], deleted: [] }));
    const ignored = status.ignored.flatMap((path) => this.#besideInstalls(withoutSlash(path)));
    for (const path of ignored.filter(isInCache)) await removeTree(join(this.dir, path));
    const kept = ignored.filter((path) => !isInCache(path));
    const work = kept.filter((path) => !expected.some((one) => withoutSlash(one) === path));
    // Tools look for their settings in the directories above, too.
    const [parent, own] = [dirname(this.dir), basename(this.dir)];
    const above = namesIn(parent).filter((name) => name !== own && name !== `${own}-builds`);

    const names = [...work, ...above.map((name) => `../${name}`), ...secrets.map((path) => `${path} (holds a secret)`)];
    const { all, last } = this.setAside;
    if (names.length + last.length > 0) {
      await writeJson(join(this.#stateDir, MOVED_LIST), {
        all: [...new Set([...all, ...work, ...secrets])],
        last: names,
      });
    }
    if (names.length + kept.length === 0) return { names };
    const keptIn = mkdtempSync(join(this.#stateDir, "ignored-"));
    await keepAll(this.dir, [...kept, ...secrets], keptIn);
    if (above.length > 0) await keepAll(parent, above, join(keptIn, "above-the-worktree"));
    return { names, keptIn };
  }

  /** What `dropIgnored` has moved: every path so far, and the result of its last call. */
  get setAside(): { all: string[]; last: string[] } {
    return readJson(join(this.#stateDir, MOVED_LIST)) ?? { all: [], last: [] };
  }

  /** The files as a tree in the person's repository. Undefined if they are those of the base. */
  async tree(): Promise<string | undefined> {
    const paths = this.#changed(await this.#status());
    return paths.length > 0 ? treeWith(this.#index.git, this.#base, paths) : undefined;
  }

  /**
   * `lastly` may still read the files, while the packages are being removed. The git directory stays, since the
   * sprint's snapshots reach the person's objects through it.
   */
  async remove(lastly?: () => Promise<void>): Promise<void> {
    const outgoing = `${this.dir}-outgoing`;
    // `reach` follows no link, so nothing outside the worktree is moved.
    const install = this.installs.find(
      (path) => path.endsWith("node_modules") && statsOf(this.dir)?.isDirectory() && reach(this.dir, path),
    );
    if (install && !statsOf(outgoing)) renameSync(join(this.dir, install), outgoing);
    const removeFiles = async (): Promise<void> => {
      await lastly?.();
      await remove(this.dir);
    };
    await mapFiles([() => remove(outgoing), () => remove(`${this.dir}-builds`), removeFiles], (work) => work());
    await removeTree(dirname(this.dir));
  }

  /** Keeps git from pruning a base that no branch holds, which is a commit of the person's edits. */
  async holdBase(): Promise<void> {
    await this.#source.git.run(["update-ref", this.#baseRef, this.#base]);
  }

  async releaseBase(): Promise<void> {
    await this.#source.git.run(["update-ref", "-d", this.#baseRef]);
  }

  get #baseRef(): string {
    return `refs/harness-kit/${basename(dirname(this.dir))}`;
  }

  #cargoTargets(): string[] {
    return [...new Set(["target", `${this.#source.prefix}target`])].filter((path) => isCargoTarget(this.dir, path));
  }

  #status(): Promise<Status> {
    return readStatus(this.#git, { index: this.#index.path });
  }

  #changed(status: Status): string[] {
    const leftOut = withSlashes([...this.#source.leftOut, ...this.installs]);
    const untracked = status.untracked.filter((path) => !this.#isKept(path));
    return changedPaths({ ...status, untracked }).filter((path) => !isUnder(leftOut, path));
  }

  /** What to take out for an ignored path: the path itself, or, if packages are installed below it, everything but them. */
  #besideInstalls(path: string): string[] {
    const holdsInstall = this.installs.some((install) => install.startsWith(`${path}/`));
    if (!holdsInstall || !statsOf(this.dir, path)?.isDirectory()) return this.#isKept(path) ? [] : [path];
    return entriesIn(this.dir, path).flatMap((name) => this.#besideInstalls(`${path}/${name}`));
  }

  /** Whether a path belongs to installed packages, old or new. */
  #isKept(path: string): boolean {
    const name = withoutSlash(path);
    return (
      [...parentsOf(name), name].some((one) => this.installs.includes(one)) ||
      this.installs.some((install) => install.startsWith(`${name}/`)) ||
      // The name must fit too, since a pyvenv.cfg beside other work must not keep that work off the branch.
      isNamedAsEnvironment(installOf(this.dir, path) ?? "")
    );
  }

  #write(name: string, text: string): void {
    writeFileSync(join(this.#git.gitDir, name), text);
  }
}

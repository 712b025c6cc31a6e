import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { readPlainJson, syncDirectory, writeWhole } from "../../system/files/durable.js";
import { ensureDirectory, mapFiles } from "../../system/files/tree.js";
import { PRIVATE_DIRECTORY } from "../../system/files/work-dir.js";
import { GIT_SNAPSHOT_PREFIX, SnapshotStore } from "../copies/store.js";
import { withScratchIndex } from "../git/file-index.js";
import { Git, type GitOptions } from "../git/git.js";

const NOTES = "harness-kit.json";
/** It outranks every .gitattributes, so a file is saved and restored byte for byte. */
const NO_CONVERSION = "* -text -eol -filter -ident -working-tree-encoding\n";

const SETTINGS = [
  "core.bare=false",
  "core.autocrlf=false",
  "core.trustctime=true",
  "core.checkStat=default",
  "core.fsyncMethod=batch",
  // A change then rewrites a small file, and not the entries of the whole tree.
  "core.splitIndex=true",
  "splitIndex.sharedIndexExpire=now",
  `core.protectNTFS=${process.platform === "win32"}`,
];

/** What a tree cannot hold. */
export interface Extras {
  /** Directories with no saved file in them. */
  directories: string[];
  /** Another user's files and directories, which a restore leaves where they are. */
  unreadable: string[];
  /** The permissions of the files that are not readable by all and writable by their owner. */
  modes: [path: string, mode: number][];
}

const NO_EXTRAS: Extras = { directories: [], unreadable: [], modes: [] };

/** What a later call needs to know. */
export interface Notes {
  /** The person's objects, which hold the files that are as HEAD had them. */
  objectsDir: string;
  /** The tree that the first index was made from. */
  headTree: string;
  ignoredFiles: string[];
  ignoredDirectories: string[];
  /** For the files in the index. */
  modes: Extras["modes"];
}

export function treeOf(snapshot: string): string {
  const tree = /^git-([0-9a-f]{40,64})(-[0-9a-f]{64})?$/.exec(snapshot)?.[1];
  if (tree) return tree;
  throw new HarnessError(
    "STATE_DAMAGED",
    `${JSON.stringify(snapshot)} is not the id of a snapshot; use the one in a generation-finished event.`,
  );
}

/**
 * A sprint's own repository, in its work directory. It borrows the objects of the person's, so only what differs from
 * HEAD is stored, and it has none of their hooks, filters or refs.
 */
export class SnapshotRepository {
  readonly gitDir: string;
  readonly #store: SnapshotStore;
  #notesText: string | undefined;

  constructor(storeDir: string) {
    this.gitDir = join(storeDir, "git");
    this.#store = new SnapshotStore(storeDir);
  }

  /** Writes the layout of gitrepository-layout(5) itself, since `git init` would add the user's templates. */
  async create(objectFormat: string): Promise<void> {
    for (const name of ["objects", "refs", "info"]) {
      mkdirSync(join(this.gitDir, name), { recursive: true, mode: PRIVATE_DIRECTORY });
    }
    this.#write("HEAD", "ref: refs/heads/none\n");
    this.#write("config", `[core]\nrepositoryformatversion = 1\n[extensions]\nobjectFormat = ${objectFormat}\n`);
    this.#write("info/attributes", NO_CONVERSION);
    // Archives and version control drop an empty directory, and git takes a repository without these for none.
    for (const name of ["objects", "refs"]) this.#write(`${name}/.keep`, "");
    const storeDir = dirname(this.gitDir);
    await mapFiles([join(this.gitDir, "info"), this.gitDir, storeDir, dirname(storeDir)], syncDirectory);
  }

  /** Undefined until the repository has been made. */
  readNotes(): Notes | undefined {
    const notes = readPlainJson<Notes>(join(this.gitDir, NOTES)) ?? undefined;
    this.#notesText = JSON.stringify(notes);
    return notes;
  }

  async writeNotes(notes: Notes): Promise<void> {
    const text = JSON.stringify(notes);
    if (text === this.#notesText) return;
    this.#write(NOTES, text);
    this.#notesText = text;
    await syncDirectory(this.gitDir);
  }

  /** Without `objectsDir`, git stores all that it is given, even what the person's repository has and may prune. */
  git(dir: string, objectsDir: string | undefined, options: GitOptions = {}): Git {
    return new Git(dir, this.gitDir, {
      ...options,
      settings: [...SETTINGS, ...(options.settings ?? [])],
      env: {
        // Quoted, since the path may hold the character that separates several.
        GIT_ALTERNATE_OBJECT_DIRECTORIES: objectsDir && `"${objectsDir.replace(/["\\]/g, "\\$&")}"`,
        // `checkout-index` reports a file that is in its way only in words, which must be English.
        LC_ALL: "C",
      },
    });
  }

  /** A git that can read the snapshots without the sprint's lock. */
  reader(dir: string = this.gitDir): Git {
    const notes = this.readNotes();
    if (notes) return this.git(dir, notes.objectsDir);
    throw new HarnessError(
      "STATE_DAMAGED",
      `The snapshots in ${this.gitDir} are missing; put them back from a backup.`,
    );
  }

  async idOf(tree: string, extras: Extras): Promise<string> {
    const id = GIT_SNAPSHOT_PREFIX + tree;
    return Object.values(extras).every((list) => list.length === 0) ? id : `${id}-${await this.#store.addJson(extras)}`;
  }

  async extrasOf(snapshot: string): Promise<Extras> {
    const digest = snapshot.split("-")[2];
    return digest ? JSON.parse((await this.#store.read(digest)).toString()) : NO_EXTRAS;
  }

  #write(name: string, text: string): void {
    writeWhole(join(this.gitDir, name), text);
  }
}

/** Makes a scratch directory hold a snapshot's files. Of what was there, only ignored files and packages stay. */
export async function exportSnapshot(storeDir: string, snapshot: string, dir: string): Promise<void> {
  ensureDirectory(dir);
  const git = new SnapshotRepository(storeDir).reader(dir);
  await withScratchIndex(git, async (index) => {
    await index.run(["read-tree", "--reset", "-u", treeOf(snapshot)]);
    await index.run(["clean", "--force", "-d", "--quiet", "--exclude=node_modules"]);
  });
}

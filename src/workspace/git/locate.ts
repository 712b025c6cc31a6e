import { lstatSync } from "node:fs";
import { join, resolve } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { Git, nulSplit } from "./git.js";

/** What git found out about the disk when the repository was made. */
const DISK_SETTINGS = String.raw`^core\.(filemode|symlinks|ignorecase|precomposeunicode)$`;

/** Where a directory lies in a person's repository. */
export interface Location {
  /** The person's repository. It is only ever read. */
  git: Git;
  /** From the top of the repository, ending in a slash. Empty at the top. */
  prefix: string;
  /** The directory as HEAD has it. Missing if no commit holds it. */
  tree?: string;
  objectsDir: string;
  objectFormat: string;
  /** As name=value. */
  diskSettings: string[];
}

/** False for a folder that no commit holds. All of such a folder counts as the work, as an output folder does. */
export const isTracked = ({ prefix, tree }: Location): boolean => prefix === "" || tree !== undefined;

async function find(dir: string): Promise<Location | undefined> {
  const questions = ["--show-toplevel", "--absolute-git-dir", "--git-path", "objects", "--show-object-format"];
  // A volume in a container is often another user's. None of the calls here runs a program that its settings name.
  const call = { withUserSetup: true, settings: ["safe.directory=*"] };
  const answers = await new Git(dir, "").ask(["rev-parse", "--show-prefix", ...questions], call);
  const [prefix = "", top = "", gitDir = "", objects = "", objectFormat] = answers?.split("\n") ?? [];
  if (objectFormat !== "sha1" && objectFormat !== "sha256") return undefined;

  const git = new Git(resolve(top), resolve(gitDir));
  const [tree, settings = "", ignored] = await Promise.all([
    git.resolve(`HEAD:${prefix}`),
    git.ask(["config", "-z", "--type=bool", "--get-regexp", DISK_SETTINGS]),
    prefix ? git.ask(["check-ignore", "--no-index", `./${prefix.slice(0, -1)}`]) : undefined,
  ]);
  if (ignored && !tree) return undefined;
  const diskSettings = nulSplit(settings).map((pair) => pair.replace("\n", "="));
  return { git, prefix, tree, objectsDir: resolve(dir, objects), objectFormat, diskSettings };
}

/** Undefined if `dir` is in no repository, is ignored by the one that it is in, or git is not installed. */
export async function locate(dir: string): Promise<Location | undefined> {
  try {
    return await find(dir);
  } catch (error) {
    if (error instanceof HarnessError && error.code === "MISSING_DEPENDENCY") return undefined;
    throw error;
  }
}

/** What `git ls-files` lists in `dir`. Undefined unless that is a repository or a tracked folder of one. */
export async function listedIn(dir: string, flags: readonly string[]): Promise<string[] | undefined> {
  const location = await locate(dir);
  if (!location || !isTracked(location)) return undefined;
  const { git, prefix } = location;
  const paths = await git.list(["ls-files", "-z", ...flags, "--", `:(literal)./${prefix}`]);
  return paths.map((path) => path.slice(prefix.length));
}

/** What git ignores in `dir`. A directory ends in a slash. */
export async function ignoredIn(dir: string): Promise<string[]> {
  return (await listedIn(dir, ["--others", "--ignored", "--exclude-standard", "--directory"])) ?? [];
}

/** The repository whose top is `dir`, if there is one. */
export async function findRepository(dir: string): Promise<Git | undefined> {
  const dotGit = join(dir, ".git");
  if (!lstatSync(dir, { throwIfNoEntry: false })?.isDirectory()) return undefined;
  const found = lstatSync(dotGit, { throwIfNoEntry: false });
  if (!found) return undefined;
  if (found.isDirectory()) return new Git(dir, dotGit);
  return new Git(dir, resolve(dir, await new Git(dir, dotGit).run(["rev-parse", "--absolute-git-dir"])));
}

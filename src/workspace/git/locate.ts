import { existsSync, lstatSync, realpathSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { isThere } from "../../system/files/tree.js";
import { Git } from "./git.js";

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
}

/** False for a folder that no commit holds. All of such a folder counts as the work, as an output folder does. */
export const isTracked = ({ prefix, tree }: Location): boolean => prefix === "" || tree !== undefined;

/** It looks only for a .git, so that git is not started where there is no repository. */
export function mayBeInRepository(directory: string): boolean {
  const parent = dirname(directory);
  return existsSync(join(directory, ".git")) || (parent !== directory && mayBeInRepository(parent));
}

/** Undefined if `dir` is in no repository, is ignored by the one that it is in, or git is not installed. */
export async function locate(dir: string): Promise<Location | undefined> {
  const questions = ["--show-toplevel", "--absolute-git-dir", "--git-path", "objects", "--show-object-format"];
  // A volume in a container is often another user's. None of the calls here runs a program that its settings name.
  const call = { withUserSetup: true, settings: ["safe.directory=*"] };
  const answers = await new Git(dir, "").ask(["rev-parse", "--show-prefix", ...questions], call).catch((error) => {
    if (error.code !== "MISSING_DEPENDENCY") throw error;
  });
  const [prefix = "", top = "", gitDir = "", objects = "", objectFormat] = answers?.split("\n") ?? [];
  if (objectFormat !== "sha1" && objectFormat !== "sha256") return undefined;

  const git = new Git(resolve(top), resolve(gitDir));
  const [tree, ignored] = await Promise.all([
    git.resolve(`HEAD:${prefix}`),
    prefix ? git.ask(["check-ignore", "--no-index", `./${prefix.slice(0, -1)}`]) : undefined,
  ]);
  if (ignored && !tree) return undefined;
  return { git, prefix, tree, objectsDir: resolve(dir, objects), objectFormat };
}

/** What `git ls-files` lists in `dir`. Undefined unless that is a repository or a tracked folder of one. */
export async function listedIn(dir: string, flags: readonly string[]): Promise<string[] | undefined> {
  const location = mayBeInRepository(dir) ? await locate(dir) : undefined;
  if (!location || !isTracked(location)) return undefined;
  const { git, prefix } = location;
  const paths = await git.list(["ls-files", "-z", ...flags, "--", `:(literal)./${prefix}`]);
  return paths.map((path) => path.slice(prefix.length));
}

/** What git ignores in `dir`. A directory ends in a slash. */
export async function ignoredIn(dir: string): Promise<string[]> {
  return (await listedIn(dir, ["--others", "--ignored", "--exclude-standard", "--directory"])) ?? [];
}

/** The repository whose top is that directory, if there is one. */
export async function findRepository(given: string): Promise<Git | undefined> {
  if (!isThere(join(given, ".git"))) return undefined;
  const dir = realpathSync(given);
  const dotGit = join(dir, ".git");
  if (lstatSync(dotGit).isDirectory()) return new Git(dir, dotGit);
  return new Git(dir, resolve(dir, await new Git(dir, dotGit).run(["rev-parse", "--absolute-git-dir"])));
}

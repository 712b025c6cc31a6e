import { existsSync, realpathSync } from "node:fs";
import { dirname, join, posix, relative, resolve, sep } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { isInCache, isNamedAsEnvironment, isNeverSaved } from "../../core/file-kinds.js";
import { isInside } from "../../core/paths.js";
import { isUnder, parentsOf, withoutSlash, withSlashes } from "../../system/files/paths.js";
import { listTree, namesIn, statsOf } from "../../system/files/tree.js";
import { FileIndex, treeWith } from "../git/file-index.js";
import { type Git, missingIdentity, nulSplit } from "../git/git.js";
import { type Location, locate } from "../git/locate.js";
import { changedPaths, readStatus } from "../git/status.js";
import { commitTree } from "../git/trees.js";
import { isCredentialFile, noteEnvFiles, secretFilesAmong } from "../secret-files.js";

const IGNORED_INSTALL = /^(.*\/)?(vendor|\.bundle|\.pnp\.[^/]+|\.yarn\/(cache|unplugged|install-state\.gz))(?=\/|$)/;
/** Where Claude Code, Codex and opencode find a repository's settings, permission rules and instructions. */
const AGENT_SETTINGS =
  /(^|\/)(\.(claude|codex|opencode|agents)\/|(\.mcp\.json|opencode\.jsonc?|(CLAUDE|AGENTS)(\.local|\.override)?\.md)$)/;
/** What those programs keep in the same folders, and make again when it is missing. */
const AGENT_STATE = /(^|\/)(\.claude\/worktrees\/|\.opencode\/(\.gitignore|bun\.lock|package-lock\.json)$)/;

/** A person's repository as it stands. Reading it adds objects, and changes no file, index or ref. */
export interface Source extends Omit<Location, "tree"> {
  commonDir: string;
  head?: string;
  /** HEAD's files with the uncommitted edits. */
  tree: string;
  isDirty: boolean;
  /** What the work needs and no commit holds: installed packages, submodules, an agent's settings, and what `copy` names. */
  installs: string[];
  /** The hidden checks and the report, where they are in the repository. They are no part of any change. */
  leftOut: string[];
  /** What git ignores. A directory ends in a slash. */
  ignored: string[];
  /** The new files that hold a secret, and the edited ones that are there to hold secrets. `tree` has none of that. */
  secrets: string[];
}

/** Paths are relative to `dir`. */
export interface SourceOptions {
  dir: string;
  hidden?: string;
  junit?: string;
  copy: readonly string[];
}

/** The node_modules or Python environment that a path is, or is in. */
export function installOf(root: string, path: string): string | undefined {
  return [...parentsOf(path), withoutSlash(path)].find(
    (one) => posix.basename(one) === "node_modules" || existsSync(join(root, one, "pyvenv.cfg")),
  );
}

/** Commits a tree in the person's repository, on no branch. */
export async function commitOf(git: Git, tree: string, parent: string | undefined, message: string): Promise<string> {
  return commitTree(git.with({ settings: await missingIdentity(git) }), tree, parent ? [parent] : [], message);
}

/** The last commit, or a new one on top of it that holds the uncommitted edits. */
export async function baseOf({ git, head, tree, isDirty }: Source): Promise<string> {
  return head && !isDirty ? head : commitOf(git, tree, head, "Uncommitted edits, as they were when the fix began");
}

/** The common ancestor of HEAD and a revision, as for a pull request: what has landed on that branch since is not the work. */
export async function commitAt({ git, head, commonDir }: Source, revision: string): Promise<string> {
  const commit = await git.ask(["rev-parse", "--quiet", "--verify", "--end-of-options", `${revision}^{commit}`]);
  const ancestor = commit && head && commit !== head ? await git.ask(["merge-base", commit, head]) : commit;
  if (ancestor) return ancestor;
  const problem = commit
    ? `HEAD and ${revision} have no common ancestor.`
    : `There is no commit ${revision} to compare with.`;
  const advice = existsSync(join(commonDir, "shallow"))
    ? "This is a shallow clone: get the history with git fetch --unshallow, or fetch-depth: 0 in GitHub's checkout action."
    : "Check the name, or fetch it.";
  throw new HarnessError("NOT_FOUND", `${problem} ${advice}`);
}

/** The files that `git status` does not look at: assume-unchanged and skip-worktree, less what a sparse checkout omits. */
async function flaggedIn(git: Git): Promise<string[]> {
  const isSparse = existsSync(join(git.gitDir, "info", "sparse-checkout"));
  return (await git.list(["ls-files", "-v", "-z"]))
    .filter((row) => /^[a-zS]/.test(row) && !(isSparse && /^s/i.test(row) && !statsOf(git.dir, row.slice(2))))
    .map((row) => row.slice(2));
}

/** The files of agent programs at or below `paths`, one by one, since the programs write others beside them. */
function agentSettingsIn(root: string, paths: readonly string[]): string[] {
  const stopsAt = (name: string): boolean => name === "worktrees" || isNeverSaved(name);
  const filesIn = (path: string): string[] =>
    listTree(root, { below: path.slice(0, -1), stopsAt }).flatMap((one) => (one.stats.isDirectory() ? [] : one.path));
  const isWanted = (path: string): boolean => AGENT_SETTINGS.test(path) && !AGENT_STATE.test(path);
  return paths
    .filter((path) => isWanted(path) && !installOf(root, path))
    .flatMap((path) => (path.endsWith("/") ? filesIn(path) : path))
    .filter((path) => isWanted(path) && existsSync(join(root, path)));
}

/**
 * Undefined if `dir` is in no repository. `withFlagged` includes edits that git was told to overlook: checks that run
 * in place see them, but they are often private settings, which must not reach a branch.
 */
export async function readSource(
  { dir, hidden, junit, copy }: SourceOptions,
  { withFlagged = false } = {},
): Promise<Source | undefined> {
  if (!existsSync(dir)) throw new HarnessError("NOT_FOUND", `There is no directory ${dir}. Check the path.`);
  const location = await locate(dir);
  if (!location) return undefined;
  const { git, prefix } = location;
  const status = await readStatus(git);
  const head = status.commit;
  const fromTop = (path: string) => relative(git.dir, resolve(realpathSync(dir), path)).replaceAll(sep, "/");
  // A directory of reports that also holds the work cannot be left out.
  const besideReports = junit && head && (await git.ask(["ls-tree", "-z", "--name-only", `${head}:${fromTop(junit)}`]));
  const holdsWork =
    junit && (fromTop(junit) === fromTop(".") || nulSplit(besideReports || "").some((name) => !/\.xml$/i.test(name)));
  const leftOut = [hidden && realpathSync(resolve(dir, hidden)), holdsWork ? undefined : junit]
    .flatMap((path) => (path ? fromTop(path) : []))
    .filter((path) => isInside(git.dir, join(git.dir, path)));
  const missing = copy.find((path) => !existsSync(join(dir, path)));
  if (missing) throw new HarnessError("NOT_FOUND", `There is no ${missing} to copy in ${dir}. Check the path.`);

  const hasSubmodules = head && existsSync(join(git.dir, ".gitmodules"));
  const packages = new Set([...status.ignored, ...status.untracked].flatMap((path) => installOf(git.dir, path) ?? []));
  for (const path of packages) {
    // A pyvenv.cfg beside committed files must not hide the changes to them.
    const mayBeSource = head && !isNamedAsEnvironment(path);
    if (mayBeSource && (await git.resolve(`${head}:${path}`))) packages.delete(path);
  }
  noteEnvFiles(git.dir, [...status.ignored, ...status.untracked, ...namesIn(dir).map(fromTop)]);
  const notWork = withSlashes([...packages, ...leftOut]);
  const unknown = [...status.untracked, ...status.added].filter((path) => !isUnder(notWork, path) && !isInCache(path));
  // A committed .env or .npmrc often has a person's real values only in their own edit of it.
  const tracked = withFlagged ? [] : [...new Set([...status.changed, ...status.staged])];
  const filledIn = tracked.filter(
    (path) => !status.added.includes(path) && statsOf(git.dir, path) && isCredentialFile(git.dir, path),
  );
  const secrets = [...secretFilesAmong(git.dir, unknown), ...filledIn];
  const flagged = await flaggedIn(git);
  const personal = status.untracked.filter((path) => /\.local\.\w+$/.test(path));
  const found = new Set([
    ...copy.map(fromTop),
    ...filledIn,
    // No agent runs where the flagged edits count.
    ...(withFlagged ? [] : agentSettingsIn(git.dir, [...status.ignored, ...secrets, ...personal, ...flagged])),
    ...packages,
    // A committed link would lead from the worktree to the person's own packages.
    ...["node_modules", `${prefix}node_modules`].filter((path) => statsOf(git.dir, path)?.isSymbolicLink()),
    ...status.ignored.flatMap((path) => IGNORED_INSTALL.exec(path)?.[0] ?? []),
    // Nested repositories.
    ...status.untracked.flatMap((path) => (path.endsWith("/") ? path.slice(0, -1) : [])),
    ...(hasSubmodules ? await new FileIndex(git, join(git.gitDir, "index")).submodules() : []),
  ]);
  const installs = [...found].filter((path) => !parentsOf(path).some((parent) => found.has(parent)));
  const apart = withSlashes([...installs, ...leftOut]);
  const unwanted = new Set([...secrets, ...status.untracked.filter(isInCache)]);
  const edited = [...new Set([...changedPaths(status), ...status.staged, ...(withFlagged ? flagged : [])])].filter(
    (path) => !isUnder(apart, path) && !unwanted.has(path),
  );

  const headTree = prefix === "" ? location.tree : head && (await git.run(["rev-parse", `${head}^{tree}`]));
  // A file that was taken out of the index and is now ignored must stay out, though it is there.
  const ignored = new Set(status.ignored);
  const gone = new Set(status.staged.filter((path) => ignored.has(path)));
  const present = edited.filter((path) => !gone.has(path));
  const tree = headTree && edited.length === 0 ? headTree : await treeWith(git, head, present, [...gone]);
  const [commonDir, isDirty] = [dirname(location.objectsDir), tree !== headTree];
  return { ...location, commonDir, head, tree, isDirty, installs, leftOut, ignored: status.ignored, secrets };
}

import { join } from "node:path";
import type { Workspace } from "../core/roles.js";
import type { DirectorySession } from "../stores/directory/directory-log.js";
import { namesIn } from "../system/files/tree.js";
import { PROCESSES, SNAPSHOTS } from "../system/files/work-dir.js";
import { copyWorkspace } from "./copies/copy-workspace.js";
import { isGitSnapshot } from "./copies/store.js";
import type { GitWorkspace, Location } from "./git-snapshots/index.js";
import { loadGitWorkspace, mayBeInRepository } from "./snapshots.js";

/** How one sprint's files are saved. */
export interface SprintWorkspace {
  files: Workspace;
  /** The same as `files`, where the files are in a repository. */
  git?: GitWorkspace;
  /** True if the caller named the directory and gave no workspace, so the harness must save what a person has there. */
  isCallers: boolean;
}

/** What the caller asked for. */
interface Choice {
  outputDir?: string;
  workspace?: Workspace;
}

/** `signal` stops a snapshot. */
export type WorkspaceFactory = (outputDir: string, signal: AbortSignal) => SprintWorkspace;

/** The repository that the caller's `outputDir` is a part of, unless the caller also says how to save it. */
export async function repositoryOf({ outputDir, workspace }: Choice): Promise<Location | undefined> {
  // An empty folder holds nothing of a person's, and copies start sooner.
  if (!outputDir || workspace || namesIn(outputDir).length === 0 || !mayBeInRepository(outputDir)) return undefined;
  return (await loadGitWorkspace()).locate(outputDir);
}

/** A sprint keeps the kind of snapshot that it began with. */
export async function chooseWorkspace(
  { outputDir, workspace }: Choice,
  session: DirectorySession,
  location: Location | undefined,
): Promise<WorkspaceFactory> {
  if (workspace) return () => ({ files: workspace, isCallers: false });
  const { workDir } = session.log;
  const storeDir = join(workDir, SNAPSHOTS);
  const { baseline, last } = session.state;
  const earlier = baseline ?? last?.snapshot;
  const usesGit = earlier === undefined ? location !== undefined : isGitSnapshot(earlier);
  const isCallers = outputDir !== undefined;
  if (!usesGit) {
    return (_dir, signal) => ({ files: copyWorkspace(storeDir, { signal, isShared: isCallers }), isCallers });
  }
  const { GitWorkspace } = await loadGitWorkspace();
  const processDir = join(workDir, PROCESSES);
  return (dir, signal) => {
    const git = new GitWorkspace({
      dir,
      location,
      storeDir,
      processDir,
      signal,
      assertOwner: () => session.assertOwner(),
    });
    return { files: git, git, isCallers };
  };
}

import { existsSync } from "node:fs";
import { join, resolve } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { parseOptions, pathSchema } from "../../core/validate.js";
import { ownerOf } from "../../stores/directory/lock.js";
import { FeatureList, type ListedFeature } from "../../tasks/feature-list.js";
import type { Git } from "../../workspace/git/git.js";
import { findRepository } from "../../workspace/git/locate.js";
import { changedPaths, readStatus } from "../../workspace/git/status.js";
import { textIn } from "../../workspace/git/trees.js";
import { isTaskFile } from "../../workspace/project-notes.js";
import { progressOf } from "./progress.js";
import { loadProject, stateDirOf } from "./state/journal.js";
import type { ProjectState } from "./state/state.js";
import type { ProjectRecord } from "./types.js";

/** From the last good commit, since the file may hold a generator's claims. */
async function committedFeatures(git: Git, { head, listPath }: ProjectState): Promise<readonly ListedFeature[]> {
  if (!head.commit || !listPath) return [];
  const text = await textIn(git, head.commit, listPath);
  return text ? (await FeatureList.parse(join(git.dir, listPath), text)).features : [];
}

async function hasChanged(git: Git, { head }: ProjectState): Promise<boolean> {
  const status = await readStatus(git);
  const paths = [...changedPaths(status), ...status.staged].filter((path) => !isTaskFile(path));
  return head.commit !== undefined && (status.commit !== head.commit || paths.length > 0);
}

/**
 * Reads a project without its lock, so also while it runs, and changes nothing. Throws `NOT_FOUND` where
 * `runProject` has never run, and `STATE_DAMAGED` or `STATE_TOO_NEW` if the state cannot be trusted.
 */
export async function readProject(dir: string): Promise<ProjectRecord> {
  const given = resolve(parseOptions("readProject", pathSchema, dir, "dir"));
  const missing = () => new HarnessError("NOT_FOUND", `There is no project in ${given}; give the dir of runProject.`);
  const git = await findRepository(given);
  if (!git || !existsSync(stateDirOf(git.gitDir))) throw missing();
  const stateDir = stateDirOf(git.gitDir);
  // Looked at before and after, or a call that ends or starts during the read would seem to have been killed.
  const earlierOwner = ownerOf(stateDir);
  const state = await loadProject(stateDir);
  if (state.seq === 0) throw missing();
  const owner = ownerOf(stateDir) ?? (state.isRunning ? earlierOwner : undefined);

  const progress = await progressOf(git, state, await committedFeatures(git, state), { isOwned: owner !== undefined });
  if (owner) return { status: "running", ...progress, owner };
  if (!state.ending) return { status: "interrupted", ...progress };
  const isAnswered = state.ending.reason === "needs-human" && !progress.waiting;
  // An ending is about one commit, so "passed" is not reported for another.
  const isOutdated = state.ending.status !== "paused" && (await hasChanged(git, state));
  return isAnswered || isOutdated ? { status: "ready", ...progress } : { ...state.ending, ...progress };
}

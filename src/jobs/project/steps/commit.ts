import { randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { messageOf } from "../../../core/errors.js";
import { fingerprintOf } from "../../../core/fingerprint.js";
import { show } from "../../../core/validate.js";
import { isUnder } from "../../../system/files/paths.js";
import { FeatureList, type ListedFeature } from "../../../tasks/feature-list.js";
import { conventionalMessage, plainMessage } from "../../../workspace/commits/message.js";
import { CommitAborted, CommitRefused } from "../../../workspace/commits/repository.js";
import { PROGRESS } from "../../../workspace/project-notes.js";
import { secretFilesAmong } from "../../../workspace/secret-files.js";
import { appendNote, writeNote } from "../notes/files.js";
import { ABORTED, type Build, paused, type Run, type StepResult } from "../run.js";
import type { SprintEnd } from "../state/events.js";
import type { CommitDraft, ProjectEnding } from "../types.js";
import { endSprint } from "./sprint.js";

/** The ending for a commit that was refused. Any other error is thrown again. */
export function refusedCommit(run: Run, refusal: unknown): ProjectEnding {
  if (!(refusal instanceof CommitRefused)) throw refusal;
  if (refusal instanceof CommitAborted) return ABORTED;
  const advice = "Fix the commit hook, or what it objects to, and run the project again. No work was lost.";
  return paused("commit-failed", `${run.redact(refusal.message)}\n${advice}`);
}

function callersMessage(write: (draft: CommitDraft) => string, draft: CommitDraft): string {
  try {
    const message: unknown = write({ ...draft });
    if (typeof message === "string" && message.trim()) return message.trim();
    throw new Error(`its result is ${show(message)}; return some text`);
  } catch (thrown) {
    throw new CommitRefused(`commit.message failed: ${messageOf(thrown)}`);
  }
}

async function messageFor(run: Run, given: CommitDraft, trailer: string | undefined): Promise<string> {
  const draft = { ...given, subject: run.redact(given.subject), body: run.redact(given.body) };
  const finished = (text: string): string => `${text}\n${trailer ? `\n${trailer}\n` : ""}`;
  const { message } = run.settings.commit;
  if (message) return finished(callersMessage(message, draft));
  run.usesConventionalCommits ||= !(await run.repository.acceptsMessage(finished(plainMessage(draft))));
  return finished((run.usesConventionalCommits ? conventionalMessage : plainMessage)(draft));
}

/** A hook may reformat the list, but any change to its features is undone. */
async function recheckList(run: Build, message: string): Promise<void> {
  const { repository, worktree, list } = run;
  const path = join(run.settings.dir, worktree.listPath);
  const found = await FeatureList.read(path).catch(() => undefined);
  if (found && fingerprintOf(found.features) === fingerprintOf(list.features)) {
    if (found.text !== list.text) run.list = found;
    return;
  }
  const finding = `A commit hook changed ${worktree.listPath}, which was put back: only a review can pass a feature.`;
  await repository.keep("undone", finding);
  writeNote(run.settings.dir, worktree.listPath, list.text);
  await repository.stage([worktree.listPath]);
  await repository.commit(message, { hooks: false, amend: true });
}

/** Commits the index, and leaves the files as committed. Resolves to whether a hook changed what was committed. */
export async function commitIndex(run: Build, draft: CommitDraft, trailer?: string): Promise<boolean> {
  const { repository, worktree } = run;
  const expected = repository.hasHooks() ? await repository.writeTree() : undefined;
  const message = await messageFor(run, draft, trailer);
  await repository.commit(message);
  if (expected === undefined) return false;

  const isRewritten = expected !== repository.baseTree;
  if (isRewritten) await repository.startFrom(repository.head).then(run.app.stop);
  await worktree.restore(repository.baseTree);
  if (isRewritten) await recheckList(run, message);
  return isRewritten;
}

export interface Closing {
  end: SprintEnd;
  message: CommitDraft;
  progress: string;
  /** Features whose `passes` turns to its opposite. */
  flip?: readonly ListedFeature[];
  /** Writes task files, and returns their paths. */
  writeNotes?: () => string[];
}

/**
 * Ends the open sprint with one commit, of the tree in the index and the harness's own files. The journal gets
 * the mark first, so that a commit found after a crash is recognised as ours and is not made twice.
 */
export async function closeWithCommit(run: Build, closing: Closing): StepResult {
  const { repository, worktree, list, settings } = run;
  const { end, flip = [] } = closing;
  const mark = `Harness-Sprint: ${randomUUID()}`;
  const before = repository.tree;
  await run.store.commit({ type: "sprint-closing", mark, end });

  const toggle = (): void => {
    for (const feature of flip) list.setPasses(feature, !feature.passes);
  };
  toggle();
  try {
    if (flip.length > 0) writeNote(settings.dir, worktree.listPath, list.text);
    appendNote(settings.dir, PROGRESS, run.redact(closing.progress));
    const notes = [PROGRESS, ...(closing.writeNotes?.() ?? []), ...worktree.changedTaskFiles()];
    const paths = [...new Set(notes)].filter((path) => !isUnder(worktree.personalIgnored, path));
    // A generator may have written to the notes too.
    for (const path of secretFilesAmong(settings.dir, paths)) {
      writeNote(settings.dir, path, run.redact(readFileSync(join(settings.dir, path), "utf8")));
    }
    await repository.stage(flip.length > 0 ? [worktree.listPath, ...paths] : paths);
    const isRewritten = await commitIndex(run, closing.message, mark);
    // What a hook rewrote was never judged, so the feature is first in line for the next check.
    return await endSprint(run, { ...end, commit: repository.head.commit, ...(isRewritten && { verified: [] }) });
  } catch (error) {
    const ending = refusedCommit(run, error);
    toggle();
    await worktree.undoRefusedCommit(before);
    return ending;
  }
}

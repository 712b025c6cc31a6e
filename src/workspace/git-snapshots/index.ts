import { dirname } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import { ensureDirectory } from "../../system/files/tree.js";
import { isGitSnapshot } from "../copies/store.js";
import { withScratchIndex } from "../git/file-index.js";
import { Git, nulSplit } from "../git/git.js";
import { contentsOf } from "../git/patches.js";
import { changesBetween, readBlobs, sizesOf } from "../git/trees.js";
import type { SnapshotDiff, SnapshotFile } from "../snapshots.js";
import { SnapshotRepository, treeOf } from "./snapshot-repository.js";

/** An object's id, or one of a project's side refs. */
const GIT_ID = /^([0-9a-f]{40}([0-9a-f]{24})?|refs\/harness-kit\/\S+)$/;

export { ignoredIn, type Location, listedIn, locate } from "../git/locate.js";
export { GitWorkspace } from "./git-workspace.js";

/** The regular files of a snapshot. It reads them all once, for their digests. */
export async function readGitSnapshot(storeDir: string, snapshot: string): Promise<SnapshotFile[]> {
  const git = new SnapshotRepository(storeDir).reader();
  const rows = await git.ask(["ls-tree", "-r", "-z", treeOf(snapshot)]);
  if (rows === undefined) {
    throw new HarnessError("STATE_DAMAGED", `${git.gitDir} has no snapshot ${snapshot}; put it back from a backup.`);
  }
  const files = nulSplit(rows).flatMap((row) => {
    const [, blob, path] = /^100\d+ blob (\w+)\t(.*)$/s.exec(row) ?? [];
    return blob && path ? { blob, path } : [];
  });
  const sizes = await sizesOf(git, files);
  const digests = new Map<string, string>();
  for await (const [blob, bytes] of readBlobs(git, sizes)) digests.set(blob, sha256(bytes));
  return files.map(({ blob, path }) => ({
    path,
    size: sizes.get(blob) as number,
    digest: digests.get(blob) as string,
    read: () => git.read(["cat-file", "blob", blob]),
  }));
}

/** A sprint in a repository has one of its own. A project's trees are in the git directory around its sprints. */
export async function diffInGit(storeDir: string, ids: [string, string]): Promise<SnapshotDiff> {
  const isOwn = ids.every(isGitSnapshot);
  if (!isOwn && !ids.every((id) => GIT_ID.test(id))) throw new Error("their workspace is not one that can be read");
  const git = isOwn ? new SnapshotRepository(storeDir).reader() : new Git(dirname(storeDir), "");
  const [before, after] = isOwn ? [treeOf(ids[0]), treeOf(ids[1])] : ids;
  const changes = await changesBetween(git, before, after).catch((cause) => {
    throw new Error("git does not have them, or cannot be run", { cause });
  });
  return { changes, read: (chosen, maxBytes) => contentsOf(git, chosen, maxBytes) };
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

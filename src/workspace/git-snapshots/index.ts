import { HarnessError } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import { ensureDirectory } from "../../system/files/tree.js";
import { withScratchIndex } from "../git/file-index.js";
import { nulSplit } from "../git/git.js";
import { readBlobs, sizesOf } from "../git/trees.js";
import type { SnapshotFile } from "../snapshots.js";
import { SnapshotRepository, treeOf } from "./snapshot-repository.js";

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

/** Makes a scratch directory hold a snapshot's files. Of what was there, only ignored files and packages stay. */
export async function exportSnapshot(storeDir: string, snapshot: string, dir: string): Promise<void> {
  ensureDirectory(dir);
  const git = new SnapshotRepository(storeDir).reader(dir);
  await withScratchIndex(git, async (index) => {
    await index.run(["read-tree", "--reset", "-u", treeOf(snapshot)]);
    await index.run(["clean", "--force", "-d", "--quiet", "--exclude=node_modules"]);
  });
}

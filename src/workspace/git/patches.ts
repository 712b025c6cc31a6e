import { isUtf8 } from "node:buffer";
import { structuredPatch } from "diff";
import type { RepositoryView } from "../../core/roles.js";
import type { Git } from "./git.js";
import { type Change, readBlobs, sizesOf, type Version, versionsIn } from "./trees.js";

const MAX_FILE_BYTES = 4_000_000;
const MAX_TOTAL_BYTES = 64_000_000;
const MAX_FILE_MS = 1000;
const MAX_TOTAL_MS = 10_000;

type Patches = Awaited<ReturnType<RepositoryView["changes"]>>;

/** The contents on both sides of some changes, by blob. Those that are too large are left out. */
export async function contentsOf(git: Git, changes: readonly Change[], maxBytes: number): Promise<Map<string, Buffer>> {
  let total = 0;
  const fitting = [...(await sizesOf(git, versionsIn(changes)))].filter(([, size]) => {
    if (size <= maxBytes) total += size;
    return size <= maxBytes && total <= MAX_TOTAL_BYTES;
  });
  const contents = new Map<string, Buffer>();
  for await (const [blob, bytes] of readBlobs(git, new Map(fitting))) contents.set(blob, bytes);
  return contents;
}

/** The patches are made here from the contents, because a `-diff` line in the work's .gitattributes would silence git. */
export async function patchesOf(git: Git, changes: readonly Change[]): Promise<Patches> {
  const contents = await contentsOf(git, changes, MAX_FILE_BYTES);
  const textOf = (version: Version | undefined): string | undefined => {
    const bytes = version ? contents.get(version.blob) : Buffer.alloc(0);
    return bytes && isUtf8(bytes) && !bytes.includes(0) ? bytes.toString() : undefined;
  };
  const began = performance.now();
  return changes.map(({ path, before, after }) => {
    const [from, to] = [textOf(before), textOf(after)];
    const canCompare = from !== undefined && to !== undefined && performance.now() - began < MAX_TOTAL_MS;
    const found = canCompare
      ? structuredPatch("", "", from, to, "", "", { context: 5, timeout: MAX_FILE_MS })
      : undefined;
    const lines = found?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
      `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
      ...lines,
    ]);
    return { path, status: !before ? "added" : after ? "changed" : "deleted", patch: lines?.join("\n") ?? "" };
  });
}

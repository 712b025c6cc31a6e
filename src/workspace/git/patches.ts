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

async function textsOf(git: Git, changes: readonly Change[]): Promise<Map<string, string>> {
  let total = 0;
  const fitting = [...(await sizesOf(git, versionsIn(changes)))].filter(([, size]) => {
    if (size <= MAX_FILE_BYTES) total += size;
    return size <= MAX_FILE_BYTES && total <= MAX_TOTAL_BYTES;
  });
  const texts = new Map<string, string>();
  for await (const [blob, bytes] of readBlobs(git, new Map(fitting))) {
    if (isUtf8(bytes) && !bytes.includes(0)) texts.set(blob, bytes.toString());
  }
  return texts;
}

/** The patches are made here from the contents, because a `-diff` line in the work's .gitattributes would silence git. */
export async function patchesOf(git: Git, changes: readonly Change[]): Promise<Patches> {
  const texts = await textsOf(git, changes);
  const textOf = (version: Version | undefined) => (version ? texts.get(version.blob) : "");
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

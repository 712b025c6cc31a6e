import { mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { HarnessError } from "../../core/errors.js";
import { unwritable } from "../../stores/directory/layout.js";
import { readPlainJson, syncDirectory, writePlainJson } from "../../system/files/durable.js";
import { namesIn } from "../../system/files/tree.js";
import { JOURNAL, PRIVATE_DIRECTORY } from "../../system/files/work-dir.js";

const MARKER = "batch.json";
const FORMAT = "harness-kit-batch";
/** Covers all that a batch stores: the marker, the directories' names, item.json, the errors and the notices. */
const FORMAT_VERSION = 1;

export const SPRINTS = "sprints";
export const NOTICES = "notices.jsonl";

/** Undefined if there is no such file, and null if it is not JSON. */
export const readJson = (path: string) => readPlainJson<Record<string, unknown>>(path, { mayBeBroken: true });

export const writeJson = (path: string, value: unknown): Promise<void> =>
  writePlainJson(path, value).catch((error) => Promise.reject(unwritable(dirname(path), error)));

/** Throws if there is a marker that is not ours, or is too new. */
export function isBatch(root: string): boolean {
  const path = join(root, MARKER);
  const marker = readJson(path);
  if (marker === undefined) return false;
  if (marker?.format !== FORMAT || !Number.isInteger(marker.formatVersion)) {
    throw new HarnessError(
      "STATE_DAMAGED",
      `${path} is damaged, or was not written by harness-kit. Nothing was changed; put it back, or use another root.`,
    );
  }
  if ((marker.formatVersion as number) <= FORMAT_VERSION) return true;
  throw new HarnessError(
    "STATE_TOO_NEW",
    `${path} has format version ${marker.formatVersion}, and this harness-kit reads up to ${FORMAT_VERSION}; ` +
      "upgrade harness-kit.",
  );
}

/** Makes `root` a batch, unless it is one. Files under other names are left as they are. */
export async function openRoot(root: string): Promise<void> {
  try {
    // Listed first: a process that starts the same batch just now writes the marker before anything else.
    const taken = namesIn(root).find((name) => [SPRINTS, NOTICES, JOURNAL].includes(name.toLowerCase()));
    if (!isBatch(root)) {
      if (taken) {
        throw new HarnessError(
          "STATE_DAMAGED",
          `${root} holds ${taken} but no ${MARKER}: either it is not the root of a batch, or that file was lost. ` +
            "Nothing was changed; use an empty or new root, or put the file back.",
        );
      }
      await writeJson(join(root, MARKER), { format: FORMAT, formatVersion: FORMAT_VERSION });
      // The parent is not ours, and we may not be allowed to open it.
      await Promise.all([syncDirectory(root), syncDirectory(dirname(root)).catch(() => {})]);
    }
    if (mkdirSync(join(root, SPRINTS), { recursive: true, mode: PRIVATE_DIRECTORY })) await syncDirectory(root);
  } catch (error) {
    throw unwritable(root, error);
  }
}

import { randomUUID } from "node:crypto";
import { createReadStream, createWriteStream, existsSync, mkdirSync } from "node:fs";
import { rename, rm } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createInterface } from "node:readline";
import { pipeline } from "node:stream/promises";
import { HarnessError } from "../../core/errors.js";
import { directoryNameFor, unwritable } from "../../stores/directory/layout.js";
import { readPlainJson, syncDirectory, syncFile, writePlainJson } from "../../system/files/durable.js";
import { namesIn } from "../../system/files/tree.js";
import { JOURNAL, PRIVATE_DIRECTORY, PRIVATE_FILE } from "../../system/files/work-dir.js";

const MARKER = "batch.json";
const FORMAT = "harness-kit-batch";
/** Covers all that a batch stores: the marker, the directories' names, item.json, the errors, the notices and the input list. */
const FORMAT_VERSION = 1;
export const MARKER_VALUE = { format: FORMAT, formatVersion: FORMAT_VERSION };

export const SPRINTS = "sprints";
export const NOTICES = "notices.jsonl";
const INPUT_LIST = "batch.inputs.jsonl";
/** The name under which an item keeps its fields. */
export const FIELDS = "fields";

export const workDirFor = (root: string, id: string): string => join(root, SPRINTS, directoryNameFor(id));

/** Undefined if there is no such file, and null if it is not JSON. */
export const readJson = (path: string) => readPlainJson<Record<string, unknown>>(path, { mayBeBroken: true });

export const writeJson = (path: string, value: unknown): Promise<void> =>
  writePlainJson(path, value).catch((error) => Promise.reject(unwritable(dirname(path), error)));

export function isBatch(root: string): boolean {
  const path = join(root, MARKER);
  const marker = readJson(path);
  return marker !== undefined && isKnownMarker(path, marker);
}

/** Throws for a marker that is not ours, or is too new. */
export function isKnownMarker(path: string, marker: Record<string, unknown> | null): true {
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

/** Files under other names are left as they are. */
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
      await writeJson(join(root, MARKER), MARKER_VALUE);
      // The parent is not ours, and we may not be allowed to open it.
      await Promise.all([syncDirectory(root), syncDirectory(dirname(root)).catch(() => {})]);
    }
    if (mkdirSync(join(root, SPRINTS), { recursive: true, mode: PRIVATE_DIRECTORY })) await syncDirectory(root);
  } catch (error) {
    throw unwritable(root, error);
  }
}

/** An item's own data, which the export shows beside its result. */
export type Fields = Record<string, unknown>;

export interface InputEntry {
  id: string;
  /** Of its fields. Those are left out once the item keeps them. */
  hash?: string;
  fields?: Fields;
  /** Why it has no id. */
  error?: string;
}

/** What the latest call was given, in order. */
export interface InputList {
  /** `whole`: an array. Of any other iterable it has what was `read`, which may be one process's share of a queue. */
  extent: "whole" | "read" | "cut-short";
  entries: Iterable<InputEntry> | AsyncIterable<InputEntry>;
}

/** The file has a line for each entry, so that it is never held whole. */
export async function writeInputList(root: string, { extent, entries }: InputList): Promise<void> {
  const partial = join(root, `.partial-${randomUUID()}`);
  async function* lines(): AsyncGenerator<string> {
    yield `${JSON.stringify({ extent })}\n`;
    for await (const entry of entries) yield `${JSON.stringify(entry)}\n`;
  }
  try {
    await pipeline(lines(), createWriteStream(partial, { mode: PRIVATE_FILE }));
    await syncFile(partial);
    await rename(partial, join(root, INPUT_LIST));
  } catch (error) {
    await rm(partial, { force: true });
    throw unwritable(root, error);
  }
}

async function* jsonLines(path: string): AsyncGenerator<unknown> {
  const input = createReadStream(path);
  try {
    for await (const line of createInterface({ input })) yield JSON.parse(line);
  } catch (cause) {
    throw new HarnessError("STATE_DAMAGED", `${path} cannot be read; run the batch again to replace it.`, { cause });
  } finally {
    input.destroy();
  }
}

/** Versions 0.1 and 0.2 kept no list, but left a file beside each item whose id was repeated. */
function listOfEarlierRelease(root: string): InputList {
  const marks = namesIn(join(root, SPRINTS)).filter((name) => name.endsWith(".repeated.json"));
  const ids = marks.sort().map((name) => readJson(join(root, SPRINTS, name))?.id);
  return { extent: "read", entries: ids.flatMap((id) => (typeof id === "string" ? [{ id }, { id }] : [])) };
}

export async function readInputList(root: string): Promise<InputList> {
  const path = join(root, INPUT_LIST);
  if (!existsSync(path)) return listOfEarlierRelease(root);
  const lines = jsonLines(path);
  const { value: head } = await lines.next();
  return { extent: head?.extent, entries: lines as AsyncGenerator<InputEntry> };
}

import { createHash } from "node:crypto";
import { readdirSync, readFileSync, statSync } from "node:fs";
import { dirname, join, relative, resolve, sep } from "node:path";
import { readDocument } from "../../entries/documents.js";
import type { Input } from "./inputs.js";
import { MAX_BYTES, textOf, tidy, tidyIndented } from "./text.js";

const NOT_AN_INPUT = /^(\.|~\$|(thumbs\.db|desktop\.ini|__macosx)$)/i;

const isFolder = (path: string): boolean => statSync(path).isDirectory();

/** The deepest folder that holds all of these. */
export function folderOf(paths: string[]): string {
  const folders = paths.map((path) => (isFolder(path) ? resolve(path) : dirname(resolve(path))));
  return folders.reduce((common, folder) => {
    let above = common;
    while (!join(folder, sep).startsWith(join(above, sep)) && dirname(above) !== above) above = dirname(above);
    return above;
  });
}

function filesBelow(folder: string, ours: string[]): string[] {
  const found: string[] = [];
  const folders = [folder];
  for (const one of folders) {
    for (const entry of readdirSync(one, { withFileTypes: true })) {
      const path = join(one, entry.name);
      if (NOT_AN_INPUT.test(entry.name) || ours.includes(resolve(path))) continue;
      (entry.isDirectory() ? folders : found).push(path);
    }
  }
  return found.sort(new Intl.Collator("en", { numeric: true }).compare);
}

/** Ties a row of the export to the file's content, so that another file of the same name never gets its result. */
function checksumOf(path: string): { sha256: string } {
  const stats = statSync(path, { throwIfNoEntry: false });
  const canBeRead = stats?.isFile() && stats.size <= MAX_BYTES;
  return { sha256: canBeRead ? createHash("sha256").update(readFileSync(path)).digest("hex") : "" };
}

/** Each file is named by its path from their common folder, so that `invoices` and `invoices/*` give the same ids. */
export function filesIn(paths: string[], ours: string[]): Input[] {
  const folder = folderOf(paths);
  const files = paths
    .filter((path, index) => !ours.includes(resolve(path)) || (index === 0 && paths.length === 1))
    .flatMap((path) => (isFolder(path) ? filesBelow(path, ours) : path));
  // macOS spells an accent in a name in two ways.
  const idOf = (path: string) => relative(folder, path).replaceAll(sep, "/").normalize("NFC");
  return [...new Map(files.map((path) => [resolve(path), path])).values()].map((path) => ({
    id: idOf(path),
    fields: () => checksumOf(path),
    read: async () => {
      const { text, format } = await readDocument(path);
      return { text: format === "text" ? tidyIndented(text) : text };
    },
    asInObjective: () => tidy(textOf(path)),
  }));
}

import { isUtf8 } from "node:buffer";
import { clip } from "../../../core/text.js";
import { readEntry } from "../../../system/files/entry.js";
import { statsOf } from "../../../system/files/tree.js";

const MAX_LISTED = 400;
const MAX_FILE_LENGTH = 6000;
const MAX_TOTAL_LENGTH = 40_000;
const MAX_READ_BYTES = 200_000;
const OVERVIEW =
  /^(readme|agents|claude)(\.\w+)?$|^(package\.json|pyproject\.toml|go\.mod|cargo\.toml|makefile|init\.sh)$/i;
const NOT_SHOWN = /(^|\/)(\.[^/]*|licen[cs]e[^/]*|[^/]*[.-]lock(\.\w+)?|go\.sum|[^/]+\.(pem|key|svg|map|min\.js))$/i;

/** A repository for a planner: its files by name, then its README and manifests, then as much else as fits. */
export function describeExisting(dir: string, paths: readonly string[]): string {
  const rank = (path: string) => (OVERVIEW.test(path) ? 0 : path.split("/").length);
  const ranked = paths.toSorted((a, b) => rank(a) - rank(b));
  const more = paths.length - MAX_LISTED;
  const parts = [[...ranked.slice(0, MAX_LISTED).sort(), ...(more > 0 ? [`and ${more} more`] : [])].join("\n")];
  let length = 0;
  for (const path of ranked) {
    if (length > MAX_TOTAL_LENGTH) break;
    const stats = NOT_SHOWN.test(path) ? undefined : statsOf(dir, path);
    const bytes = stats?.isFile() && stats.size <= MAX_READ_BYTES ? readEntry(dir, path)?.bytes : undefined;
    if (!bytes || !isUtf8(bytes) || bytes.includes(0)) continue;
    parts.push(`==> ${path} <==\n${clip(bytes.toString(), MAX_FILE_LENGTH)}`);
    length += Math.min(bytes.length, MAX_FILE_LENGTH) + path.length;
  }
  return parts.join("\n\n");
}

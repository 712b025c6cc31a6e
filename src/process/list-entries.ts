import { readdir } from "node:fs/promises";
import { join } from "node:path";

export function isGitName(name: string): boolean {
  // Windows ignores a trailing dot or space, and knows the directory by a short name too.
  return /^(\.git|git~1)[. ]*$/i.test(name);
}

/** The files, links and `.git` entries below a directory, by relative path. It follows no link. */
export async function listEntries(root: string, below = ""): Promise<string[]> {
  const entries = await readdir(join(root, below), { withFileTypes: true }).catch(() => []);
  const lists = entries.map((entry) => {
    const path = below ? `${below}/${entry.name}` : entry.name;
    if (entry.name === "node_modules") return [];
    return entry.isDirectory() && !isGitName(entry.name) ? listEntries(root, path) : [path];
  });
  return (await Promise.all(lists)).flat();
}

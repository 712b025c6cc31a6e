// A glob package would add an eighth to the size of an app's bundle.
import { posix } from "node:path";

const TOKEN = /\*\*\/|\/\*\*$|\*\*|[*?]|\{[^{}]*,[^{}]*\}|\[!?\w[\w-]*\]|[^\w/]/gu;
const WILDCARDS: Record<string, string> = {
  "**/": "(?:.*/)?",
  "/**": "(?:/.*)?",
  "**": ".*",
  "*": "[^/]*",
  "?": "[^/]",
};

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");

function sourceOf(glob: string): string {
  return glob.replace(TOKEN, (token) => {
    if (token.length === 1 || token in WILDCARDS) return WILDCARDS[token] ?? escaped(token);
    if (token.startsWith("{")) return `(?:${token.slice(1, -1).split(",").map(sourceOf).join("|")})`;
    if (!token.startsWith("[")) return token;
    // In app/[id].tsx the brackets are a part of the name.
    const isRange = [...token.matchAll(/(?=(\w)-(\w))/g)].every(([, from = "", to = ""]) => from <= to);
    return isRange ? `(?:${token.replace("[!", "[^/")}|${escaped(token)})` : escaped(token);
  });
}

/**
 * As in a .gitignore, a bare name matches at any depth, and a directory stands for all that is in it. A glob counts
 * from the top, and from `cwd`, which is empty or ends in a slash.
 */
export function matcherOf(globs: readonly string[], cwd = ""): (path: string) => boolean {
  if (globs.length === 0) return () => false;
  const bare = globs.map((glob) => glob.replace(/\/+$/, ""));
  const rooted = bare.map((glob) => (glob === "." ? "**" : glob.includes("/") ? posix.normalize(glob) : `**/${glob}`));
  const pattern = new RegExp(`^(?:${escaped(cwd)})?(?:${rooted.map(sourceOf).join("|")})(?:/|$)`, "s");
  return (path) => pattern.test(path);
}

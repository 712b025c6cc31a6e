import { posix } from "node:path";
import picomatch from "picomatch";

/** A set of characters, two stars that are only part of a name, or a character that picomatch reads as a RegExp does. */
const SPECIAL = /\[!?\w[\w-]*\]|(?<=[^/{,])\*\*|\*\*(?=[^/},])|[()[\]|+!"\\]/g;
const escaped = (text: string): string => text.replace(/[^\w-]/g, "\\$&");

/** In a path such as app/(shop)/[id].tsx the brackets are part of the name, so both readings match. */
function forPicomatch(glob: string): string {
  return glob.replace(SPECIAL, (token) => {
    if (token === "**") return "{*,*/*,*/**/*}";
    const isSet = token.length > 1 && [...token.matchAll(/(?=(\w)-(\w))/g)].every(([, a = "", b = ""]) => a <= b);
    return isSet ? `{${token},${escaped(token)}}` : escaped(token);
  });
}

/**
 * As in a .gitignore, a bare name matches at any depth, and a directory stands for all that is in it. A glob counts
 * from the top, and from `cwd`, which is empty or ends in a slash.
 */
export function matcherOf(globs: readonly string[], cwd = ""): (path: string) => boolean {
  const bare = globs.map((glob) => glob.replace(/\/+$/, ""));
  const rooted = bare.map((glob) => (glob === "." ? "**" : glob.includes("/") ? posix.normalize(glob) : `**/${glob}`));
  const patterns = rooted.map(forPicomatch).flatMap((glob) => [glob, `${glob}/**`]);
  const isMatch = picomatch(patterns, { dot: true, posix: true, flags: "s", windows: false });
  return (path) => isMatch(path) || (path.startsWith(cwd) && isMatch(path.slice(cwd.length)));
}

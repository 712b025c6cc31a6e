import { existsSync, readFileSync, statSync } from "node:fs";
import { dirname, join, resolve } from "node:path";
import { parseEnv } from "node:util";
import { rememberEnvFile } from "../core/secrets.js";
import { direntsIn } from "../files/tree.js";

const ENV_FILE = /(^|\/)(\.env([._-][^/]*)?|[^/]+\.env|\.envrc|\.dev\.vars)(?<!\.([cm]?[jt]s|py|md))$/i;
/** A file that shows which settings there are, with made-up values. */
export const EXAMPLE = /(^|[/._-])(example|sample|template|dist)(\.[^/]*)?$/i;

export const isEnvFile = (path: string): boolean => ENV_FILE.test(path) && !EXAMPLE.test(path);

/** `dir` and those above it, up to the top of its repository. Empty if it is in none. */
function upToTop(dir: string): string[] {
  if (existsSync(join(dir, ".git"))) return [dir];
  const above = dirname(dir) === dir ? [] : upToTop(dirname(dir));
  return above.length > 0 ? [dir, ...above] : [];
}

/** Has every scrubber hide the values in the .env files among `paths`, in `dir`, and above it in its repository. */
export function noteEnvFiles(dir: string, paths: readonly string[] = []): void {
  const nearby = [...new Set([dir, ...upToTop(dir)])].flatMap((one) =>
    direntsIn(one, "").map(([name]) => `${one}/${name}`),
  );
  for (const file of [...nearby, ...paths].filter(isEnvFile).map((path) => resolve(dir, path))) {
    try {
      // A password manager may put a pipe there, and reading that would wait.
      if (statSync(file).isFile()) rememberEnvFile(parseEnv(readFileSync(file, "utf8")));
    } catch {
      // What we cannot read, no program that we start can print.
    }
  }
}

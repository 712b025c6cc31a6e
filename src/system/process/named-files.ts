import { readdirSync, readFileSync, realpathSync, statSync } from "node:fs";
import { homedir } from "node:os";
import { join, resolve } from "node:path";
import which from "which";
import { tryRead } from "../../core/errors.js";
import { belongsToTool, isCode } from "../../core/file-kinds.js";
import { sha256 } from "../../core/fingerprint.js";
import { isInside } from "../../core/paths.js";
import type { ProcessOptions } from "./run-process.js";
import { wordsOfCall } from "./shell.js";

const MAX_HASHED_BYTES = 1024 * 1024;
const MAX_ENTRIES_IN_FOLDER = 2000;

/** The word after one of these, or after its "=", names something that the program writes. */
const WRITES =
  /^(>.?|tee|touch|rm|mkdir|-o|--?(out|output|report|log|junit|result|cache|coverprofile)[-_.]?(file|dir|xml|path|location)?(\.\w+)?|--[\w-]*(destination|-output|-report|-log)|(\w+_)?(OUT|OUTPUT|REPORT|LOG)(_FILE|_DIR|_PATH)?)$/i;
const IS_WRITTEN = /\.log$|\/(junit|report|log|test-results?)\.(xml|json|html|txt)$|^\/(dev(?!\/shm\/)|proc|sys)\//;

type Call = Pick<ProcessOptions, "command" | "args" | "shell" | "env"> & { cwd?: string };

/** The words of a call that may name something it reads. */
function wordsRead(call: Call): string[] {
  const { env = {} } = call;
  const expand = (word: string): string =>
    word.replace(/^~(?=\/)/, homedir).replace(/\$\{?(\w+)\}?/g, (_, name) => env[name] ?? process.env[name] ?? "");
  const words = [
    ...Object.entries(env).flatMap(([name, value]) => [name, value ?? ""]),
    ...wordsOfCall(call, expand).flatMap((word) => /^([\w.-]+)=(.*)$/.exec(word)?.slice(1) ?? word),
  ];
  const isWritten = (index: number): boolean =>
    WRITES.test(words[index - 1] ?? "") || (words[index - 2] === "tee" && words[index - 1] === "-a");
  const written = words.filter((_, index) => isWritten(index));
  // A pattern stands for its folder, and pytest's "file::test" for its file.
  return words.filter((word) => word && !written.includes(word)).map((word) => word.replace(/[^/]*\*.*|::.*/, ""));
}

function hashOf(file: string): string {
  const { size, mtimeMs } = statSync(file);
  return size > MAX_HASHED_BYTES ? `${size} ${mtimeMs}` : sha256(readFileSync(file));
}

/** Only the code in a folder counts, since runners leave reports and caches beside it. */
function hashesIn(folder: string): string[] {
  const hashes: string[] = [];
  const queue = [""];
  for (const below of queue) {
    const entries = tryRead(() => readdirSync(join(folder, below), { withFileTypes: true })) ?? [];
    for (const entry of entries.filter(({ name }) => !belongsToTool(name))) {
      if (hashes.length + queue.length > MAX_ENTRIES_IN_FOLDER) return hashes;
      const path = join(below, entry.name);
      if (entry.isDirectory()) queue.push(path);
      else if (entry.isFile() && isCode(entry.name))
        hashes.push(`${path} ${tryRead(() => hashOf(join(folder, path)))}`);
    }
  }
  return hashes;
}

/** The path of a script that is run by its bare name. A compiled program is left out, so that an upgrade changes nothing. */
function scriptOnPath(word: string, env: Call["env"]): string | undefined {
  const path = /^\w[\w.-]*$/.test(word) && which.sync(word, { nothrow: true, path: env?.PATH });
  const isScript = path && statSync(path).size <= MAX_HASHED_BYTES && readFileSync(path, "latin1").startsWith("#!");
  return isScript ? path : undefined;
}

/**
 * Hashes of the files and folders outside `outputDir` that a call names, less those that it says it writes. They hold
 * no absolute path, so they outlast a move. It never throws.
 */
export function hashNamedFiles(call: Call, outputDir: string): string[] {
  const work = tryRead(() => realpathSync(outputDir)) ?? resolve(outputDir);
  const words = wordsRead(call);
  // After "cd DIR" or "-C DIR", a relative path may start from there.
  const bases = [join(work, call.cwd ?? ".")];
  const hashesOf = (named: string): string[] => {
    const path = realpathSync(named);
    if (isInside(work, path) || IS_WRITTEN.test(named)) return [];
    const stats = statSync(path);
    if (!stats.isDirectory()) return stats.isFile() ? [hashOf(path)] : [];
    if (!bases.includes(path)) bases.push(path);
    // A folder that holds the work may hold other sprints' work too.
    return isInside(path, work) ? [] : hashesIn(path);
  };
  return [...new Set(words)].flatMap((word) => {
    const paths = [...bases.map((base) => resolve(base, word)), tryRead(() => scriptOnPath(word, call.env))];
    return [...new Set(paths)].flatMap((path) => (path && tryRead(() => hashesOf(path))) || []);
  });
}

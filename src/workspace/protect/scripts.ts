import { posix } from "node:path";
import { tryRead } from "../../core/errors.js";
import { commandsInsideQuotes } from "../../system/process/shell.js";
import { matcherOf } from "./globs.js";

const LAUNCHER =
  /^(\w+=.*|-.*|[\d.]+[smh]?|env|exec|time(out)?|npx|cross-env|c8|nyc|coverage|uv|poetry|run|if|then|do|!)$/;
const INTERPRETER = /(^|\/)(node|bun|deno|tsx|ts-node|python[\d.]*|ruby|perl|php|(ba|z|da)?sh|pwsh)$/;
/** What follows one of these words is a list of tests. */
const TEST_RUNNER = /(^|\/)(--test|pytest|unittest|mocha|jest|vitest|ava|tape?|bats|prove|for)$/;
const SCRIPT_RUNNER = /^(npm|pnpm|yarn|bun|npm-run-all|run-[sp]|turbo|lerna)$/;
const IN_WORKSPACES = /^(-ws?|-r|-F|--(workspaces?|recursive|filter)|workspaces?|turbo|lerna)$/;
const LOADS_FILE = /^(-r|-c|--(require|import|loader|config|test-reporter))$/;
const NAMES_DIRECTORY = /^(-C|--(prefix|dir|directory|cwd))$/;
/** As in `"$(dirname "$0")/check.js"` and `$ROOT/check.js`. */
const COMPUTED_DIRECTORY = /"?\$(\((?:[^()]|\([^()]*\))*\)|\{[^}]*\}|\w+)"?\//g;
const NAMED_AS_CHECK = /(^|[/._-])(tests?|specs?|checks?|verify|lint|expected|golden)([/._-]|$)/i;
const NAMED_AS_DATA = /expected|golden|(^|[/._-])cases\.(json|ya?ml|[ct]sv|txt)/i;
/** A check may run the very program that is to be fixed. */
const PRODUCT = /(^|\/)(src|lib|bin|app|cmd|dist|build)\/|(^|\/)(index|main|app|cli|server)\.\w+$/;

/** The text of a file as it was at the start. Undefined if there was none. */
export type ReadStart = (path: string) => string | undefined;

const packageScripts = (text = ""): Record<string, unknown> => ({ ...tryRead(() => JSON.parse(text).scripts) });

/** The recipe of a Makefile's target, and a call of make for what it needs. */
function recipeOf(makefile: string, target: string | undefined): string[] {
  const rules = [...makefile.matchAll(/^([^\s.#:=][^:=\n]*):(?!=)(.*)((?:\r?\n\t.*)*)/gm)];
  const chosen = target ? rules.filter(([, names = ""]) => names.split(/\s+/).includes(target)) : rules.slice(0, 1);
  return chosen.flatMap(([, , needs = "", recipe = ""]) => [
    needs.trim() && `make ${needs}`,
    recipe.replace(/^\t[@+-]*/gm, "").replace(/\$[({]MAKE[)}]/g, "make"),
  ]);
}

/**
 * Follows command lines through package scripts, Makefiles and shell scripts, to the files that they run and the
 * programs that they need. `paths` are all the files. It reads only the usual forms, so what it misses has to be named as
 * a glob.
 */
export function followCommands(
  lines: readonly string[],
  cwd: string,
  read: ReadStart,
  paths: readonly string[] = [],
): { scripts: Set<string>; programs: Set<string> } {
  const found = { scripts: new Set<string>(), programs: new Set<string>() };
  const seen = new Set<string>();

  /** The files that a word may stand for, since the directory that a script changes to cannot always be known. */
  function filesNamed(word: string, dir: string): string[] {
    const path = posix.join(dir, word);
    if (posix.isAbsolute(word)) return [];
    if (read(path) !== undefined) return [path];
    if (!NAMED_AS_CHECK.test(word)) return [];
    const tail = `/${posix.normalize(word).replace(/^(\.\.\/)+/, "")}`;
    return paths.filter((one) => word.includes(".") && `/${one}`.endsWith(tail) && !PRODUCT.test(one));
  }

  /** An interpreter may be given a file without its extension, and a test runner a directory or a glob. */
  function filesRun(word: string, dir: string, isRunner: boolean): string[] {
    const files = filesNamed(word, dir);
    const path = posix.join(dir, word);
    if (files.length > 0 || !NAMED_AS_CHECK.test(word) || posix.isAbsolute(word)) return files;
    // Any other directory, such as spell_check/, may hold the code beside its tests.
    const isSuite = isRunner && /^(\.\/)?checks?(\/|$)/.test(word);
    const matches = matcherOf([`./${path}.{js,cjs,mjs,ts,py}`, ...(isSuite ? [`./${path}`] : [])]);
    return paths.filter((one) => matches(one) && !PRODUCT.test(one));
  }

  function protect(path: string, dir: string): void {
    if (found.scripts.has(path)) return;
    const text = read(path) ?? "";
    found.scripts.add(path);
    if (/^#!.*sh\b/.test(text) || path.endsWith(".sh")) follow(text, dir, true);
    for (const [, word = ""] of text.matchAll(/["']([\w./-]+\.\w+)["']/g)) {
      const data = NAMED_AS_DATA.test(word) ? [posix.dirname(path), dir].flatMap((from) => filesNamed(word, from)) : [];
      for (const file of data) if (!PRODUCT.test(file)) found.scripts.add(file);
    }
  }

  function followTasks(program: string, args: string[], from: string): void {
    const place = args.find((_, index) => NAMES_DIRECTORY.test(args[index - 1] ?? ""));
    const dir = posix.join(from, place ?? ".");
    const names = args.filter((word) => !word.startsWith("-") && word !== place);
    if (program === "make") {
      const makefile = ["GNUmakefile", "makefile", "Makefile"].map((name) => read(posix.join(dir, name))).join("\n");
      for (const target of names.length > 0 ? names : [undefined])
        for (const step of recipeOf(makefile, target)) follow(step, dir);
    }
    if (!SCRIPT_RUNNER.test(program)) return;
    const isForAll = [program, ...args].some((word) => IN_WORKSPACES.test(word));
    const manifests = isForAll ? paths.filter((path) => path.endsWith("/package.json")) : [];
    const wanted = names.flatMap((name) => ["pre", "", "post"].map((hook) => hook + (name === "t" ? "test" : name)));
    const isWanted = program.includes("run-") ? matcherOf(wanted) : (name: string) => wanted.includes(name);
    for (const manifest of [posix.join(dir, "package.json"), ...manifests]) {
      for (const [name, line] of Object.entries(packageScripts(read(manifest))))
        if (isWanted(name)) follow(line, posix.dirname(manifest));
    }
  }

  function follow(line: unknown, from: string, isInScript = false): void {
    if (typeof line !== "string" || seen.has(`${from}\0${line}`)) return;
    seen.add(`${from}\0${line}`);
    let dir = from;
    const text = line.replace(/^\s*#.*|(?<![\w./-])(ba|z|da)?sh +-\w*c /gm, "").replace(COMPUTED_DIRECTORY, "./");
    const commands = commandsInsideQuotes(text);
    for (const [at, command] of commands.entries()) {
      const all = command.words.flatMap((word) => (word.startsWith(">") ? [] : word.split(/(?<=^--[\w-]+)=(?=.)/)));
      const words = all.slice(all.findIndex((word) => !LAUNCHER.test(word)));
      const [program = "", ...args] = words;
      if (!isInScript) found.programs.add(program);
      if (program === "cd") dir = posix.join(dir, args.find((word) => !word.startsWith("-")) ?? ".");
      followTasks(program, args, dir);

      const loaded = args.filter((_, index) => LOADS_FILE.test(args[index - 1] ?? ""));
      const after = (start: number) =>
        start < 0
          ? []
          : words.slice(start + 1).filter((word) => !/^(-|(\d+|run)$)/.test(word) && !loaded.includes(word));
      const interpreter = /^(source|\.)$/.test(program) ? 0 : words.findIndex((word) => INTERPRETER.test(word));
      const run = [...(/[./]/.test(program) ? [program] : []), ...after(interpreter).slice(0, 1), ...loaded];
      const tests = after(words.findIndex((word) => TEST_RUNNER.test(word)));
      // A program whose output is compared is the code under test. So may be one that a shell script or an unknown
      // command runs. In those cases only a file that is named as a check is protected.
      const isCompared =
        command.isCaptured || (command.isPiped && /^(diff|cmp)\b/.test(commands[at + 1]?.words[0] ?? ""));
      const needsName = isCompared || isInScript || interpreter > 0;
      for (const word of words) {
        const isNamed = NAMED_AS_CHECK.test(word);
        const isCheck = run.includes(word)
          ? isNamed || !(needsName || PRODUCT.test(posix.join(dir, word)))
          : isNamed && tests.includes(word) && !PRODUCT.test(word);
        const data = NAMED_AS_DATA.test(word) && !run.includes(word) ? filesNamed(word, dir) : [];
        for (const path of isCheck ? filesRun(word, dir, tests.includes(word)) : data) protect(path, dir);
      }
    }
  }

  for (const line of lines) follow(line, cwd);
  return found;
}

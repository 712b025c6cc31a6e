import { posix } from "node:path";

const LAUNCHER = /^(\w+=.*|env|exec|time|npx|cross-env|uv|poetry|run|if|then|do|!)$/;
const INTERPRETER = /(^|\/)(node|bun|deno|tsx|ts-node|python[\d.]*|ruby|perl|php|(ba|z|da)?sh|pwsh|source|\.)$/;
const LOADS_FILE = /^(-r|-c|--(require|import|loader|config|test-reporter))$/;
const NAMED_AS_CHECK = /(^|[/._-])(tests?|specs?|checks?|verify|lint|expected|golden)([/._-]|$)/i;
/** A check may run the very program that is to be fixed. */
const PRODUCT = /(^|\/)(src|lib|bin|app|cmd|dist|build)\/|(^|\/)(index|main|app|cli|server)\.\w+$/;

/** The text of a file as it was at the start. Undefined if there was none. */
export type ReadStart = (path: string) => string | undefined;

function packageScripts(text: string | undefined): Record<string, unknown> {
  try {
    return { ...JSON.parse(text ?? "").scripts };
  } catch {
    return {};
  }
}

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
 * programs that they need. It reads the usual forms and is no shell, so what it misses has to be named as a glob.
 */
export function followCommands(
  lines: readonly string[],
  cwd: string,
  read: ReadStart,
): { scripts: Set<string>; programs: Set<string> } {
  const found = { scripts: new Set<string>(), programs: new Set<string>() };
  const seen = new Set<string>();

  function follow(line: unknown, from: string, isInScript = false): void {
    if (typeof line !== "string" || seen.has(`${from}\0${line}`)) return;
    seen.add(`${from}\0${line}`);
    let dir = from;
    for (const part of line.replace(/^\s*#.*/gm, "").split(/[;&|\n()]+/)) {
      const all = part.split(/[\s"'<>]+|(?<=\s--[\w-]+)=/).filter(Boolean);
      const [program = "", ...args] = all.slice(all.findIndex((word) => !LAUNCHER.test(word)));
      const plain = args.filter((word) => !word.startsWith("-"));
      if (!isInScript) found.programs.add(program);
      if (program === "cd") dir = posix.join(dir, plain[0] ?? ".");
      if (/^(npm|pnpm|yarn|bun)$/.test(program)) {
        const scripts = packageScripts(read(posix.join(dir, "package.json")));
        const names = plain.map((word) => (word === "t" ? "test" : word));
        for (const name of names) for (const hook of ["pre", "", "post"]) follow(scripts[hook + name], dir);
      }
      if (program === "make") {
        const makefile = ["GNUmakefile", "makefile", "Makefile"].map((name) => read(posix.join(dir, name))).join("\n");
        for (const target of plain.length > 0 ? plain : [undefined])
          for (const step of recipeOf(makefile, target)) follow(step, dir);
      }
      const loaded = args.filter((_, index) => LOADS_FILE.test(args[index - 1] ?? ""));
      const script = INTERPRETER.test(program) ? plain.find((word) => !loaded.includes(word)) : undefined;
      const run = [program.includes("/") ? program : undefined, script, ...loaded];
      for (const word of [program, ...args]) {
        const path = posix.join(dir, word);
        // What a shell script runs is as likely to be the code under test, so there the name has to say so.
        const isHarness = NAMED_AS_CHECK.test(word) || !(isInScript || PRODUCT.test(path));
        const isPart = run.includes(word) ? isHarness : /expected|golden/i.test(word);
        const text = isPart && !posix.isAbsolute(word) ? read(path) : undefined;
        if (text === undefined) continue;
        found.scripts.add(path);
        if (/^#!.*sh\b/.test(text) || path.endsWith(".sh")) follow(text, dir, true);
      }
    }
  }

  for (const line of lines) follow(line, cwd);
  return found;
}

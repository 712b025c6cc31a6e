import { posix } from "node:path";
import { tryRead } from "../../core/errors.js";
import { isBuildOutput } from "../../core/file-kinds.js";
import type { Entry } from "../../system/files/entry.js";
import { isUnder, parentsOf } from "../../system/files/paths.js";
import { NODE_LOCKS } from "./dependencies.js";
import { matcherOf } from "./globs.js";
import { withJsonFields } from "./json-fields.js";
import type { Scope } from "./options.js";
import { FIXTURE, GO_TEST_HOOK, isTestPath, PYTHON_RUNNER, TOOLCHAINS, type Toolchain, VENDORED } from "./patterns.js";
import { followCommands, type ReadStart } from "./scripts.js";
import { TOML_SETTINGS, withTomlFields } from "./toml-fields.js";

/** `whole` is put back, and `part` has some fields put back. The rest are only recorded, and judged with other files. */
type Kind = "whole" | "part" | "test" | "lockfile";

/** What the rules need to know of the files at the start. Plain JSON. */
export interface Start {
  /** The tests, and the scripts that the checks run. */
  fixed: string[];
  toolchains: string[];
  /** The defaults leave these alone. A directory ends in a slash. */
  ignored: string[];
}

export function startOf(scope: Scope, paths: readonly string[], read: ReadStart, ignored: string[] = []): Start {
  const skipped = new Set(ignored);
  const own = new Set(paths.filter((path) => !isUnder(skipped, path)));
  const tests = [...own].filter((path) => isTestPath(path) || VENDORED.test(path));
  const readOwn = (path: string) => (own.has(path) ? read(path) : undefined);
  const { scripts } = followCommands(scope.commands, scope.cwd ?? "", readOwn, [...own]);
  const isUsed = ({ settings, manifest, code }: Toolchain): boolean =>
    scope.isStrict ||
    tests.some((path) => code?.test(path)) ||
    [...own].some((path) => settings.test(path) || manifest?.test(path));
  const toolchains = Object.entries(TOOLCHAINS).flatMap(([name, toolchain]) => (isUsed(toolchain) ? name : []));
  return { fixed: [...tests, ...scripts], toolchains, ignored };
}

/** A `replace` for a module that was in use would swap it, as editing an installed package does. */
function replacesModule(before: string, now: string): boolean {
  const replacements = (text: string) => [...text.matchAll(/([^\s("]+)"?(?: +v\S+)? *=>.*/g)];
  const known = new Set(replacements(before).map(([line]) => line));
  return replacements(now).some(([line, name]) => !known.has(line) && before.includes(`${name} v`));
}

/** Says what each file must hold, from what it held at the start and what it holds now. It reads no disk. */
export class Rules {
  readonly isAllowed: (path: string) => boolean;
  /** Whether a package, by its name, is installed and protected. */
  isInstalled: (name: string) => boolean = () => false;
  readonly #scope: Scope;
  readonly #isNamed: (path: string) => boolean;
  readonly #fixed: Set<string>;
  readonly #aboveFixed: Set<string>;
  readonly #ignored: Set<string>;
  readonly #toolchains: Toolchain[];
  readonly #watched = new Map<string, Kind | undefined>();

  constructor(scope: Scope, { fixed, toolchains, ignored }: Start) {
    this.#scope = scope;
    this.isAllowed = matcherOf(scope.allow, scope.cwd);
    this.#isNamed = matcherOf(scope.paths, scope.cwd);
    this.#fixed = new Set(scope.defaults && !scope.isTestsOnly ? fixed : []);
    this.#aboveFixed = new Set([...fixed, scope.cwd ? `${scope.cwd}.` : ""].flatMap(parentsOf));
    this.#ignored = new Set(ignored);
    this.#toolchains = scope.defaults && !scope.isTestsOnly ? toolchains.flatMap((name) => TOOLCHAINS[name] ?? []) : [];
  }

  /** Whether a directory held a test or a check's script, at any depth. */
  holdsTests(directory: string): boolean {
    return this.#aboveFixed.has(directory);
  }

  /** False where `wanted` would take any change, so that the file need not be read. */
  watches(path: string): boolean {
    return this.kindOf(path) !== undefined;
  }

  kindOf(path: string): Kind | undefined {
    if (!this.#watched.has(path)) {
      const kind = this.#isNamed(path) ? "whole" : this.#defaultKindOf(path);
      this.#watched.set(path, kind && !this.isAllowed(path) ? kind : undefined);
    }
    return this.#watched.get(path);
  }

  /** What the path must hold, which is `now` if that may stay. Undefined stands for no file. */
  wanted(path: string, before: Entry | undefined, now: Entry | undefined): Entry | undefined {
    const kind = this.kindOf(path);
    if (!kind || (!before && !this.#isNamed(path) && this.#isInert(path))) return now;
    if (kind === "whole") return before;
    if (kind !== "part") return !before && now && this.#skipsGoTests(path, now) ? undefined : now;
    const beforeText = before?.bytes.toString() ?? "";
    if (!now || now.isLink || before?.isLink) return before;
    const nowText = now.bytes.toString();
    try {
      const text = this.#withFields(path, beforeText, nowText);
      if (text === nowText) return now;
      return text === beforeText ? before : { ...now, bytes: Buffer.from(text) };
    } catch {
      // If the manifest was already broken at the start, repairing it may be the task.
      const wasReadable =
        beforeText === "" || tryRead(() => this.#withFields(path, beforeText, beforeText)) === beforeText;
      return wasReadable ? before : now;
    }
  }

  #defaultKindOf(path: string): Kind | undefined {
    if (!this.#scope.defaults || (this.#ignored.size > 0 && isUnder(this.#ignored, path))) return undefined;
    const isTest = isTestPath(path);
    if (this.#fixed.has(path) && !isTest) return "whole";
    if (this.#toolchains.length > 0) {
      const isRunner = PYTHON_RUNNER.test(path.slice(this.#scope.cwd?.length));
      // pytest takes a directory with this file for a virtual environment, and skips it.
      if (path.endsWith("/pyvenv.cfg") && this.holdsTests(posix.dirname(path))) return "whole";
      if (isRunner || this.#toolchains.some(({ settings }) => settings.test(path))) return "whole";
      if (this.#toolchains.some(({ manifest }) => manifest?.test(path))) return "part";
      if (NODE_LOCKS.includes(posix.basename(path))) return "lockfile";
    }
    return isTest || path.endsWith(".rs") ? "test" : undefined;
  }

  #isBesideTests(path: string): boolean {
    return this.holdsTests(posix.dirname(path)) || (!path.includes("/") && this.#fixed.size > 0);
  }

  /** A fix knows each test by name and so sees any that is left out. Other work must not add the means. */
  #skipsGoTests(path: string, { bytes }: Entry): boolean {
    const isSuspect = !this.#scope.isStrict && !this.#scope.isTestsOnly && path.endsWith("_test.go");
    return isSuspect && this.#isBesideTests(path) && GO_TEST_HOOK.test(bytes.toString());
  }

  /** Whether a new settings file is in build output or in a new fixture, where it affects no existing test. */
  #isInert(path: string): boolean {
    // A conftest.py in any directory that pytest enters can drop the tests of all the others.
    if (/^([^./][^/]*\/)*conftest\.py$/.test(path)) return false;
    // Jest applies a mock to every test, wherever the mock is.
    const isApart = (parent: string) =>
      isBuildOutput(posix.basename(parent)) || (FIXTURE.test(parent) && !path.includes("__mocks__/"));
    return parentsOf(path).some((parent) => isApart(parent) && !this.holdsTests(parent));
  }

  /** An empty `before` is no file. */
  #withFields(path: string, before: string, now: string): string {
    const name = posix.basename(path).toLowerCase();
    // A new module takes its directory out of `go test ./...`.
    if (name === "go.mod")
      return (before ? replacesModule(before, now) : this.#isBesideTests(path) && path !== name) ? before : now;
    const keys = TOML_SETTINGS[name];
    if (keys) return withTomlFields(before, now, keys, name.endsWith(".cfg"));
    return withJsonFields(before, now, { allowsNewScripts: !this.#scope.isStrict, isInstalled: this.isInstalled });
  }
}

// A branch must work after a clean install, so its manifests and lockfiles must name all that it uses.
import { posix } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { parse } from "smol-toml";
import { tryRead } from "../../core/errors.js";
import { readEntry } from "../../system/files/entry.js";
import { parentsOf } from "../../system/files/paths.js";
import { statsOf } from "../../system/files/tree.js";
import type { Installed } from "./installed-packages.js";
import { packagesIn } from "./installs.js";
import type { TestEdit } from "./weakening.js";

export const NODE_LOCKS = ["package-lock.json", "npm-shrinkwrap.json", "yarn.lock", "pnpm-lock.yaml", "bun.lock"];
const LOCKS: Record<string, string[]> = {
  "package.json": NODE_LOCKS,
  "pyproject.toml": ["uv.lock", "poetry.lock", "pdm.lock"],
};
const PYTHON_MANIFEST = /(^|\/)(pyproject\.toml|setup\.(py|cfg)|Pipfile|[^/]*requirements[^/]*(\/[^/]+)?\.(txt|in))$/;
const REQUIRED_PACKAGE = /(?<=^Requires-Dist: )(?!.*extra ==)[\w.-]+/gm;
const IMPORTED = /(?:\bfrom|\bimport|\brequire)\s*\(?\s*["']((?:@[\w.-]+\/)?\w[\w.-]*)["'/]/g;

const textIn = (dir: string, path: string): string => readEntry(dir, path)?.bytes.toString() ?? "";
const jsonOf = (text: string) => tryRead(() => JSON.parse(text.replace(/^\ufeff/, ""))) ?? {};
const upwardsFrom = (path: string): string[] => [...parentsOf(path).toReversed(), "."];

const rangesIn = (manifest: Record<string, object | undefined>): Record<string, string> => ({
  ...manifest.peerDependencies,
  ...manifest.devDependencies,
  ...manifest.dependencies,
  ...manifest.optionalDependencies,
});

function dependenciesIn(path: string, text: string): unknown {
  if (path.endsWith(".json")) return rangesIn(jsonOf(text));
  const { project, tool, ...rest } = (tryRead(() => parse(text)) ?? {}) as Record<string, Record<string, object>>;
  const { dependencies, group } = (tool?.poetry ?? {}) as Record<string, unknown>;
  return [project?.dependencies, project?.["optional-dependencies"], rest["dependency-groups"], dependencies, group];
}

export const changesDependencies = ({ path, before, now }: TestEdit): boolean =>
  posix.basename(path) in LOCKS && !isDeepStrictEqual(dependenciesIn(path, before), dependenciesIn(path, now));

/** npm's lockfile repeats each manifest's ranges. The others are only known to have changed. */
function isInStep(dir: string, manifest: string, lock: string, edits: readonly TestEdit[]): boolean {
  const place = posix.relative(posix.dirname(lock), posix.dirname(manifest));
  const locked = lock.endsWith(".json") ? jsonOf(textIn(dir, lock)).packages : undefined;
  if (!locked) return edits.some(({ path }) => path === lock) || place !== "";
  return !locked[place] || isDeepStrictEqual(rangesIn(locked[place]), dependenciesIn(manifest, textIn(dir, manifest)));
}

/** The packages that a file newly imports, which are installed but which a clean install would not bring. */
export function undeclaredImports(dir: string, { path, before, now }: TestEdit): string[] {
  if (!/\.[cm]?[jt]sx?$/.test(path)) return [];
  const importsIn = (text: string): string[] => [...text.matchAll(IMPORTED)].map(([, name]) => name as string);
  const old = new Set(importsIn(before));
  const places = upwardsFrom(path);
  const isInstalled = (name: string): boolean =>
    places.some((place) => statsOf(dir, place, "node_modules", name, "package.json"));
  const added = [...new Set(importsIn(now))].filter((name) => !old.has(name) && isInstalled(name));
  if (added.length === 0) return [];
  const manifests = places.map((place) => jsonOf(textIn(dir, posix.join(place, "package.json"))));
  const locks = places.flatMap((place) => NODE_LOCKS.map((name) => textIn(dir, posix.join(place, name))));
  const isDeclared = (name: string): boolean =>
    manifests.some((one) => one.name === name || name in rangesIn(one)) ||
    locks.some((text) => [`/${name}"`, `${name}@`].some((form) => text.includes(form)));
  return added.filter((name) => !isDeclared(name));
}

/** A sentence for each committed lockfile that the edits to its manifest have left behind. */
export function staleLockfiles(dir: string, edits: readonly TestEdit[], committed: ReadonlySet<string>): string[] {
  return edits.filter(changesDependencies).flatMap(({ path }) => {
    const names = LOCKS[posix.basename(path)] ?? [];
    const locks = upwardsFrom(path).flatMap((place) => names.map((name) => posix.join(place, name)));
    const lock = locks.find((one) => committed.has(one));
    return lock && !isInStep(dir, path, lock, edits) ? `${lock} is out of step with ${path}.` : [];
  });
}

/** All that can be reached from `roots`. */
function closureOf(roots: readonly string[], needs: (name: string) => string[]): Set<string> {
  const found = new Set(roots);
  for (const name of found) for (const needed of needs(name)) found.add(needed);
  return found;
}

function undeclaredInNode(dir: string, install: string, added: string[], files: readonly string[]): string[] {
  const namesIn = (path: string): string[] => {
    const manifest = jsonOf(textIn(dir, path));
    const own = path.includes("node_modules/") ? { ...manifest, devDependencies: {} } : manifest;
    return [manifest.name ?? [], Object.keys(rangesIn(own))].flat();
  };
  const declared = closureOf(files.filter((path) => posix.basename(path) === "package.json").flatMap(namesIn), (name) =>
    [`${install}/${name}`, ...packagesIn(dir, `${install}/${name}/node_modules`)].flatMap((one) =>
      namesIn(`${one}/package.json`),
    ),
  );
  return added.filter((path) => !/node_modules\/\./.test(path) && !declared.has(path.slice(install.length + 1)));
}

function undeclaredInPython(dir: string, added: string[], files: readonly string[]): string[] {
  const namesIn = (text: string): string[] =>
    text
      .toLowerCase()
      .replace(/[_.]/g, "-")
      .match(/[a-z\d][\w-]*/g) ?? [];
  const infos = added.filter((path) => path.endsWith(".dist-info"));
  const byName = new Map(infos.map((path) => [namesIn(posix.basename(path).split("-", 1).join())[0] as string, path]));
  const needs = (name: string): string[] =>
    (textIn(dir, `${byName.get(name)}/METADATA`).match(REQUIRED_PACKAGE) ?? []).flatMap(namesIn);
  const named = files.filter((path) => PYTHON_MANIFEST.test(path)).flatMap((path) => namesIn(textIn(dir, path)));
  const declared = closureOf(named, needs);
  const owned = new Set(
    [...byName].flatMap(([name, info]) =>
      declared.has(name) ? [posix.basename(info), ...(textIn(dir, `${info}/RECORD`).match(/^[^/,\n]+/gm) ?? [])] : [],
    ),
  );
  return added.filter((path) => path.includes("/site-packages/") && !owned.has(posix.basename(path)));
}

/** The packages that the work installed and no manifest among `files` asks for, even through another package. */
export function undeclaredPackages(
  dir: string,
  { packages }: Installed,
  { installs, files }: { installs: readonly string[]; files: readonly string[] },
): string[] {
  return installs.flatMap((install) => {
    const known = new Set(packages[install]);
    const added = packagesIn(dir, install).filter((path) => !known.has(path));
    if (added.length === 0) return [];
    if (install.endsWith("node_modules")) return undeclaredInNode(dir, install, added, files);
    // A whole new environment holds pip and the like, which no manifest names.
    return known.size > 0 ? undeclaredInPython(dir, added, files) : [];
  });
}

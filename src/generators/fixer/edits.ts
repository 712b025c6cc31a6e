// Turns the code blocks of a reply into new contents for files. A model gives back whole functions, a whole file, or a diff.
import { posix } from "node:path";
import { applyPatch } from "diff";
import { isCode } from "../../core/file-kinds.js";
import { isTestPath } from "../../workspace/protect/patterns.js";
import { type Definition, definitionsIn, indentOf, outermost } from "./definitions.js";

const BLOCK = /^[ \t]*(`{3,})(.*)\n([\s\S]*?)^[ \t]*\1[ \t]*$/gm;
const PATH = /[\w@-][\w@./-]*\.\w+/g;
const IMPORTS = /^(import .+|from \S+ import .+|use .+;|(const|let|var) .+= *require\(.+)$/;
const PLACEHOLDER = /^\s*(\/\/|#|\/\*)?\s*(\.\.\.|…)(?!\w|\[|\()|(rest of|existing) (the )?(code|function|file)/im;
const DECLARES_TEST = /\b(test|it)["')]*\(\s*["'`]|\bdef test|\bfunc Test|#\[test\]/;

/** Reads a file of the work. Undefined if there is none. */
export type ReadFile = (path: string) => string | undefined;

export interface Edits {
  files: Map<string, string>;
  /** Why a block was not applied, for the model. */
  problems: string[];
}

function indentedLike(lines: readonly string[], model: string): string[] {
  const own = indentOf(lines[0] ?? "");
  return lines.map((line) => (line.trim() && line.startsWith(own) ? indentOf(model) + line.slice(own.length) : line));
}

/** Each definition of the block takes the place of its namesake. New ones go before the first that is replaced. */
function withDefinitions(file: string, block: string): string {
  const [lines, given] = [file.split("\n"), block.split("\n")];
  const [old, all] = [definitionsIn(file), outermost(definitionsIn(block))];
  const depthOf = ({ start }: Definition): number => indentOf(lines[start] ?? "").length;
  const namesakeOf = ({ name, start }: Definition): Definition | undefined => {
    const same = old.filter((one) => one.name === name).sort((a, b) => depthOf(a) - depthOf(b));
    return same.find((one) => lines[one.start]?.trim() === given[start]?.trim()) ?? same[0];
  };
  // Small models repeat a function, first as it was and then corrected, so the last one counts.
  const replaced = new Map(all.flatMap((one) => [namesakeOf(one) ?? []].flat().map((place) => [place, one] as const)));
  const places = outermost([...replaced.keys()].sort((a, b) => a.start - b.start));
  if (places.length === 0) throw new Error("it has no whole function with the name of one in the file");
  const corrected = [...replaced.values()].map(({ start, end }) => given.slice(start, end).join("\n")).join("\n");
  const added = all.filter((one) => !namesakeOf(one) && new RegExp(String.raw`\b${one.name}\b`).test(corrected));
  for (const place of places.toReversed()) {
    const own = replaced.get(place) as Definition;
    const model = lines[place.start] ?? "";
    const body = indentedLike(given.slice(own.start, own.end), model);
    const prefix = /^\s*(export (default )?|pub )/.exec(model)?.[0];
    if (prefix && !/^\s*(export|pub)\b/.test(body[0] ?? "")) body[0] = prefix + body[0]?.trimStart();
    lines.splice(place.start, place.end - place.start, ...body);
  }
  const [first] = places as [Definition];
  const firstLine = lines[first.start] ?? "";
  const helpers = added.flatMap(({ start, end }) => [...indentedLike(given.slice(start, end), firstLine), ""]);
  lines.splice(first.lead, 0, ...helpers);
  const imports = given.filter(
    (line) => IMPORTS.test(line) && !lines.includes(line) && !all.some(({ start }) => given[start] === line),
  );
  const after = lines.findLastIndex((line) => /^(package \w+|#!.*|from __future__ .*|["']use strict.*)$/.test(line));
  return lines.toSpliced(after + 1, 0, ...imports).join("\n");
}

/** New tests go after the old ones, which stay as they are. */
function withTests(file: string, block: string): string {
  const squeezed = (text: string): string => text.replace(/\s+/g, "");
  if (squeezed(file).includes(squeezed(block))) return file;
  if (squeezed(block).startsWith(squeezed(file))) return `${block}\n`;
  const lines = new Set(file.split("\n").map(squeezed));
  const isRepeated = (line: string): boolean =>
    /^(package |import |from |use )|require\(.*\);?$/.test(line) && lines.has(squeezed(line));
  const added = block.split("\n").filter((line) => !isRepeated(line));
  return `${file.trimEnd()}\n\n${added.join("\n").trim()}\n`;
}

function edited(path: string, file: string | undefined, block: string, isNamed: boolean): string {
  if (/^@@ .* @@/m.test(block)) {
    const patched = applyPatch(file ?? "", `${block}\n`, { fuzzFactor: 2 });
    if (patched === false) throw new Error("the diff does not match the file");
    return patched;
  }
  if (PLACEHOLDER.test(block) && !PLACEHOLDER.test(file ?? "")) throw new Error("it leaves out part of the code");
  if (file === undefined) return `${block}\n`;
  if (isTestPath(path)) return withTests(file, block);
  // A script with no function in it can only be given whole.
  return isNamed && definitionsIn(file).length === 0 ? `${block}\n` : withDefinitions(file, block);
}

/** `shown` are the paths of the code that the model saw, and `test` that of the test. */
export function editsIn(reply: string, read: ReadFile, shown: readonly string[], test: string | undefined): Edits {
  const { files, problems }: Edits = { files: new Map(), problems: [] };
  const current = (path: string): string | undefined => files.get(path) ?? read(path)?.replaceAll("\r\n", "\n");
  const text = reply.replaceAll("\r\n", "\n");
  const blocks = text.includes("```") ? [...text.matchAll(BLOCK)] : [{ 2: "", 3: text, index: 0 }];
  for (const { 2: info = "", 3: body = "", index } of blocks) {
    const block = body.trimEnd();
    const labels = [
      info,
      /^(\/\/|#|\+\+\+) .*/m.exec(block.split("\n", 3).join("\n"))?.[0],
      text.slice(0, index).trimEnd().split("\n").at(-1),
    ];
    const paths = (labels.join(" ").match(PATH) ?? [])
      .map((path) => posix.normalize(path).replace(/^[ab]\//, ""))
      .filter(isCode);
    const known = [...shown, test ?? []].flat();
    const named = paths
      .map((path) => known.find((one) => `/${one}`.endsWith(`/${path}`)) ?? path)
      .find((path) => !path.startsWith("..") && (current(path) !== undefined || isTestPath(path)));
    const names = new Set(outermost(definitionsIn(block)).map(({ name }) => name));
    const holder = shown.find((path) => definitionsIn(current(path) ?? "").some(({ name }) => names.has(name)));
    const isTest = DECLARES_TEST.test(block) && !holder?.endsWith(".rs");
    // A block that redefines shown code, and declares no test, is code even if it is labelled as a test.
    const isMislabelled = named && isTestPath(named) && holder && !isTest;
    const path = (!isMislabelled && named) || holder || (isTest && test) || shown[0];
    if (!path) continue;
    try {
      const now = edited(path, current(path), block, path === named || shown.length === 1);
      if (now.trimEnd() !== current(path)?.trimEnd()) files.set(path, now);
    } catch (error) {
      problems.push(`A block for ${path} was not applied: ${(error as Error).message}.`);
    }
  }
  for (const [path, now] of files) if (read(path)?.includes("\r\n")) files.set(path, now.replaceAll("\n", "\r\n"));
  return { files, problems };
}

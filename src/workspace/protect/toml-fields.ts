// Statements are moved as text, since a parser and a printer would lose the comments and the layout.

import { parse } from "smol-toml";
import { tryRead } from "../../core/errors.js";

const TOOLS = "pytest coverage tox nox mypy pyright ruff pylint poe taskipy hatch.envs pdm.scripts".split(" ");

/** By the file's name, in lower case. */
export const TOML_SETTINGS: Record<string, string[]> = {
  "pyproject.toml": [
    ...TOOLS.map((name) => `tool.${name}`),
    ...["project.entry-points.pytest11", "tool.poetry.plugins.pytest11"],
  ],
  "setup.cfg": ["tool:pytest", "coverage:run", "coverage:report", "tox:tox", "testenv", "flake8", "mypy", "aliases"],
  "cargo.toml": [
    ...[
      "test",
      "profile",
      "patch",
      "replace",
      "lints",
      "lib.path",
      "package.autotests",
      "package.autolib",
      "package.autobins",
    ],
    ...["lib", "bin"].flatMap((target) => ["test", "doctest", "harness"].map((key) => `${target}.${key}`)),
    ...["members", "default-members", "exclude", "lints"].map((key) => `workspace.${key}`),
  ],
};

interface Statement {
  text: string;
  /** The table that it opens or is in, with a count, since `[[bin]]` can come many times. */
  table: string;
  /** Dotted, with its table. Undefined for a comment or a blank line. */
  key?: string;
  isHeader: boolean;
}

/** A line, or the lines of one value. `key` does not include the table. */
type Line = Pick<Statement, "text" | "key">;

/** The dotted key that leads to a statement's value, with quotes and escapes resolved. */
function keyOf(value: unknown): string[] {
  const [only, ...others] = typeof value === "object" && !Array.isArray(value) ? Object.entries(value ?? {}) : [];
  return only && others.length === 0 ? [only[0], ...keyOf(only[1])] : [];
}

/** Each statement is the fewest lines that parse by themselves. */
function tomlLines(lines: readonly string[]): Line[] {
  const read = (text: string) => parse(text.replace(/^\ufeff/, ""), { integersAsBigInt: true });
  read(lines.join(""));
  let text = "";
  return lines.flatMap((line) => {
    // A value of many lines ends in a bracket or a quote, so a long list is not parsed again for each item.
    const mayEnd = text === "" || /[\]}"']\s*(#|$)/.test(line);
    text += line;
    const value = mayEnd && tryRead(() => read(text));
    if (!value) return [];
    const statement = { text, key: keyOf(value).join(".") || undefined };
    text = "";
    return statement;
  });
}

const iniLine = (text: string): Line => ({ text, key: /^\s*\[*\s*([^\s#;=\]][^=\]]*)/.exec(text)?.[1]?.trim() });

function statementsOf(whole: string, isIni: boolean): Statement[] {
  const lines = whole.match(/[^\n]+\n?|\n/g)?.map((line) => line.replace(/\n?$/, "\n")) ?? [];
  const counts = new Map<string, number>();
  let [prefix, table] = ["", ""];
  return (isIni ? lines.map(iniLine) : tomlLines(lines)).map(({ text, key }) => {
    if (!key || !/^\s*\[/.test(text)) return { text, table, key: key && prefix + key, isHeader: false };
    counts.set(key, (counts.get(key) ?? 0) + 1);
    [prefix, table] = [`${key}.`, `${key} ${counts.get(key)}`];
    return { text, table, key, isHeader: true };
  });
}

/** A TOML or INI file with the settings under `keys` as they were. Throws if it cannot be read. */
export function withTomlFields(beforeText: string, nowText: string, keys: readonly string[], isIni: boolean): string {
  // `tool = { pytest = … }` sets a key from above it.
  const isSetting = ({ key, isHeader }: Statement): boolean =>
    keys.some((one) => `${key}.`.startsWith(`${one}.`) || (!isHeader && one.startsWith(`${key}.`)));
  const [before, now] = [statementsOf(beforeText, isIni), statementsOf(nowText, isIni)];
  const settingsIn = (all: Statement[]) => all.filter(isSetting).map(({ table, text }) => `${table} ${text.trim()}`);
  if (settingsIn(before).join("\n") === settingsIn(now).join("\n")) return nowText;
  const restOf = (all: Statement[]) => all.flatMap((one) => (one.key && !isSetting(one) ? one.text.trim() : [])).join();
  if (restOf(before) === restOf(now)) return beforeText;

  const wanted = now.filter((one) => !isSetting(one));
  for (const setting of before.filter(isSetting)) {
    const last = wanted.findLastIndex(({ table, key }) => table === setting.table && key !== undefined);
    const header = before.find(({ table, isHeader }) => isHeader && table === setting.table);
    if (last >= 0 || !header) wanted.splice(last + 1, 0, setting);
    else wanted.push(...new Set([header, setting]));
  }
  return wanted.map(({ text }) => text).join("");
}

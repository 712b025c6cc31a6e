// Statements are moved as text, since a parser and a printer would lose the comments and the layout.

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

const TOKEN = /"""(?:\\[\s\S]|[^\\])*?"{3,5}|'''[\s\S]*?'{3,5}|"(?:\\.|[^"\\\n])*"|'[^'\n]*'|#.*|[[\]{}\n]/g;
const KEY_PART = /"(?:\\.|[^"\\])*"|'[^']*'|[^\s."']+/g;

interface Statement {
  text: string;
  /** The table that it opens or is in, with a count, since `[[bin]]` can come many times. */
  table: string;
  /** Dotted, with its table. Undefined for a comment or a blank line. */
  key?: string;
  isHeader: boolean;
}

function splitToml(text: string): string[] {
  const lines: string[] = [];
  let [start, depth] = [0, 0];
  for (const { 0: token, index } of text.matchAll(TOKEN)) {
    depth += Number(token === "[" || token === "{") - Number(token === "]" || token === "}");
    if (token !== "\n" || depth > 0) continue;
    lines.push(text.slice(start, index + 1));
    start = index + 1;
  }
  if (start < text.length) throw new Error("A bracket is not closed.");
  return lines;
}

const unescaped = (part: string): string =>
  part.replace(/\\(?:x(\w\w)|u(\w{4})|U(\w{8}))/g, (_, ...codes) =>
    String.fromCodePoint(Number.parseInt(codes.find(Boolean), 16)),
  );
const dotted = (key: string): string =>
  (key.match(KEY_PART) ?? []).map((part) => unescaped(part).replace(/^["']|["']$/g, "")).join(".");

function statementsOf(text: string, isIni: boolean): Statement[] {
  const whole = text === "" || text.endsWith("\n") ? text : `${text}\n`;
  const counts = new Map<string, number>();
  let [name, table] = ["", ""];
  return (isIni ? whole.split(/(?<=\n)/) : splitToml(whole)).map((line) => {
    const header = /^\s*\[+([^\]]*)\]/.exec(line)?.[1];
    if (header === undefined) {
      const key = /^\s*([#;]|$)/.test(line) ? undefined : dotted(`${name}.${line.split("=", 1)[0]}`);
      return { text: line, table, key, isHeader: false };
    }
    name = dotted(header);
    counts.set(name, (counts.get(name) ?? 0) + 1);
    table = `${name} ${counts.get(name)}`;
    return { text: line, table, key: name, isHeader: true };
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

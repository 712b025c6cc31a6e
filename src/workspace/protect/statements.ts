// Reads source as statements, so that a change of layout, comments, imports or titles is no change. It is a rough
// reading that suits JavaScript, Python, Go, Rust and shell, and it runs nothing.

const STRING = String.raw`"(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'`;
const SLASH_COMMENT = new RegExp(
  String.raw`(${STRING}|\x60[^\x60]*\x60)|(?<![\\:])//(?!go:build).*|/\*[\s\S]*?\*/`,
  "g",
);
const HASH_COMMENT = new RegExp(String.raw`(${STRING})|(?<!\S)#.*`, "g");
const IMPORT = new RegExp(
  String.raw`^[ \t]*(?:${[
    String.raw`(?:from \S+ )?import \([^)]*\)`,
    String.raw`import [^;"'()=]*\bfrom (?:${STRING})`,
    String.raw`(?:from \S+ )?import (?!\{)[^;\n]*`,
    String.raw`use [\w:]+[^;()=]*(?=;)`,
    String.raw`(?:const|let|var) (?:\w+|\{[^}]*\}) *= *require\((?:${STRING})\)[\w.]*(?=;|\s*$)`,
    `["']use strict["']`,
  ].join("|")})`,
  "gm",
);
/** The string that comes before a test's function, or the name of a function that is a test. */
const TITLE = new RegExp(
  String.raw`(?<=\(\s{0,20})(?:${STRING})(?=,\s*(?:async\s*)?(?:func|\([^()]*\)\s*=>|\w+\s*=>))|(?<=\b(?:def test|func Test|fn ))\w+`,
  "g",
);
const LINE_GOES_ON = /(,\s{0,200}\{|[([,.+&|\\=]|=>)\s*\n\s*|\n\s*(?=[)\].])/g;
export const TOKEN = /[\p{L}\p{N}_$]+|\S/gu;

export const withoutComments = (path: string, text: string): string =>
  text.replace(/\.(py|rb|pl|(ba)?sh|bats|feature)$/.test(path) ? HASH_COMMENT : SLASH_COMMENT, "$1");

export const withoutImports = (code: string): string => code.replace(IMPORT, "");

const unquoted = (title: string): string => title.replace(/^["']|["']$/g, "");

export const titlesIn = (code: string): string[] => (code.match(TITLE) ?? []).map(unquoted);

/** Each statement is its tokens with one space between them. A title is left out, or is replaced by its mark. */
export function statementsIn(path: string, text: string, marks?: ReadonlyMap<string, string>): string[] {
  const code = withoutImports(withoutComments(path, text)).replace(TITLE, (title) => marks?.get(unquoted(title)) ?? "");
  return code
    .replace(LINE_GOES_ON, (_, end = "") => `${end.replace(/\s+/, " ")} `)
    .replace(/,(?=\s*[)\]}])/g, "")
    .replaceAll("'", '"')
    .split(/[\n;]/)
    .flatMap((line) => line.match(TOKEN)?.join(" ") ?? []);
}

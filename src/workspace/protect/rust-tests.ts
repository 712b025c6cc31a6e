// Rust keeps unit tests in the file that they test, so the two are told apart inside it.

const NOT_CODE = /\/\/.*|\/\*[\s\S]*?\*\/|\br(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'/g;
const WITH_ATTRIBUTES = /((?:#\[[^\]]*\]\s*)+)(?:pub(?:\([^)]*\))?\s+)?(?:async\s+)?((?:mod|fn)\s+\w+)[^{;]*[{;]/g;
const MARKS_TEST = /#\[\s*(cfg\((all\()?test\b|(\w+::)?test\b)/;

interface Item {
  name: string;
  start: number;
  end: number;
}

/** The outermost test modules and test functions. None in a comment or a string counts. */
function testsIn(source: string): Item[] {
  const code = source.replace(NOT_CODE, (found) => " ".repeat(found.length));
  const items: Item[] = [];
  for (const { 0: head, 1: attributes = "", 2: name = "", index: start } of code.matchAll(WITH_ATTRIBUTES)) {
    if (!MARKS_TEST.test(attributes) || start < (items.at(-1)?.end ?? 0)) continue;
    let end = start + head.length;
    for (let depth = Number(head.endsWith("{")); depth > 0 && end < code.length; end++) {
      depth += Number(code[end] === "{") - Number(code[end] === "}");
    }
    items.push({ name, start, end });
  }
  return items;
}

export const rustTestsOf = (source: string): string =>
  testsIn(source)
    .map(({ start, end }) => source.slice(start, end))
    .join("\n");

/** The code of one version of a file with the tests of another. Each goes where its namesake was, or else at the end. */
export function withRustTests(code: string, tests: string): string {
  const left = testsIn(tests);
  const textOf = ({ start, end }: Item): string => tests.slice(start, end);
  let [source, from] = ["", 0];
  for (const { name, start, end } of testsIn(code)) {
    const index = left.findIndex((one) => one.name === name);
    source += code.slice(from, start) + (index < 0 ? "" : left.splice(index, 1).map(textOf).join(""));
    from = end;
  }
  return [source + code.slice(from), ...left.map(textOf)].join("\n");
}

// Rust keeps unit tests in the file that they test, so they are protected inside it.

const NOT_CODE = /\/\/.*|\/\*[\s\S]*?\*\/|\br(#*)"[\s\S]*?"\1|"(?:\\[\s\S]|[^"\\])*"|'(?:\\.[^']*|[^'\\])'/g;
const ATTRIBUTES = String.raw`(?:#\[[^\]]*\]\s*)+(?:pub(?:\([^)]*\))?\s+)?`;
const MODULE = new RegExp(String.raw`${ATTRIBUTES}mod\s+(\w+)\s*[{;](?:\s*#!\[[^\]]*\])*`, "g");
const FUNCTION = new RegExp(String.raw`${ATTRIBUTES}(?:async\s+)?fn\s+(\w+)[^{;]*\{`, "g");

interface Item {
  name: string;
  start: number;
  end: number;
  /** Its attributes and signature, without spaces. */
  head: string;
  text: string;
}

const squeezed = (text: string): string => text.replace(/\s+/g, "");

/** The modules or functions that have attributes. None in a comment or a string counts. */
function itemsIn(source: string, opening: RegExp): Item[] {
  const code = source.replace(NOT_CODE, (found) => " ".repeat(found.length));
  return [...code.matchAll(opening)].map(({ 0: head, 1: name = "", index: start }) => {
    let end = start + head.length;
    for (let depth = Number(head.includes("{")); depth > 0 && end < code.length; end++) {
      depth += Number(code[end] === "{") - Number(code[end] === "}");
    }
    return { name, start, end, head: squeezed(head), text: source.slice(start, end) };
  });
}

const testsIn = (source: string): Item[] => itemsIn(source, FUNCTION).filter(({ head }) => /test[\](]/.test(head));

export const hasRustTests = (source: string): boolean => /#\[(cfg\(test\)|(\w+::)?test\b)/.test(source);

/** The source with each test that was changed, and each test module that was changed or lost one, as it was. */
export function withRustTests(before: string, now: string): string {
  let source = now;
  const putBack = (old: Item, current: Item | undefined): void => {
    source = current
      ? source.slice(0, current.start) + old.text + source.slice(current.end)
      : `${source.trimEnd()}\n\n${old.text}\n`;
  };
  const isIn = (text: string, test: Item) => testsIn(text).some((one) => squeezed(one.text) === squeezed(test.text));
  for (const old of itemsIn(before, MODULE).filter(({ head }) => head.includes("cfg(test)"))) {
    const current = itemsIn(source, MODULE).find(({ name }) => name === old.name);
    if (current?.head !== old.head || !testsIn(old.text).every((test) => isIn(current.text, test)))
      putBack(old, current);
  }
  for (const old of testsIn(before)) {
    if (isIn(source, old)) continue;
    const current = itemsIn(source, FUNCTION).find(({ name }) => name === old.name);
    putBack(old, current);
  }
  return source !== now && squeezed(source) === squeezed(before) ? before : source;
}

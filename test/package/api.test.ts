import { readFileSync } from "node:fs";
import { join } from "node:path";
import ts from "typescript";
import { expect, test } from "vitest";
import { programOf, root } from "./compiler.js";

const { exports } = JSON.parse(readFileSync(join(root, "package.json"), "utf8"));
const entries = Object.entries(exports)
  .filter(([, target]) => target.types)
  .map(([path, target]) => ({ name: join("harness-kit", path), file: join(root, target.types) }));
const program = programOf(entries.map(({ file }) => file));
const checker = program.getTypeChecker();
const printer = ts.createPrinter({ removeComments: true });

const original = (symbol) => (symbol.flags & ts.SymbolFlags.Alias ? checker.getAliasedSymbol(symbol) : symbol);
const byName = (a, b) => (a.name < b.name ? -1 : 1);
const exportsOf = ({ file }) =>
  checker
    .getExportsOfModule(checker.getSymbolAtLocation(program.getSourceFile(file)))
    .toSorted(byName)
    .map(original);
const statementsOf = (symbol) =>
  (symbol.declarations ?? [])
    .map((node) => (ts.isVariableDeclaration(node) ? node.parent.parent : node))
    .filter(
      (node) => node.parent && ts.isSourceFile(node.parent) && node.parent.fileName.startsWith(join(root, "dist")),
    )
    .filter((node) => !ts.isImportDeclaration(node));
const printed = (symbol) =>
  statementsOf(symbol)
    .map((node) => printer.printNode(ts.EmitHint.Unspecified, node, node.getSourceFile()))
    .join("\n")
    .replace(/^declare /gm, "");

/** Types that are not exported by name but show through those that are. Changing one changes the API too. */
function reachedFrom(exported) {
  const seen = new Set(exported);
  const visit = (node) => {
    const symbol = ts.isIdentifier(node) && checker.getSymbolAtLocation(node);
    if (symbol && statementsOf(original(symbol)).length > 0) seen.add(original(symbol));
    ts.forEachChild(node, visit);
  };
  for (const symbol of seen) statementsOf(symbol).forEach(visit);
  return [...seen].slice(exported.length).sort(byName);
}

test("the public API is the one in api-report.txt (after a change on purpose: npm test -- api -u)", async () => {
  const sections = [
    ...entries.map((entry) => [entry.name, exportsOf(entry)]),
    ["not exported by name", reachedFrom([...new Set(entries.flatMap(exportsOf))])],
  ];
  const report = sections.map(([title, symbols]) => `// ===== ${title}\n\n${symbols.map(printed).join("\n\n")}\n`);
  await expect(report.join("\n")).toMatchFileSnapshot("api-report.txt");
});

test("every export has a doc comment", () => {
  const bare = entries.flatMap(exportsOf).filter((symbol) => symbol.getDocumentationComment(checker).length === 0);
  expect(bare.map(({ name }) => name)).toEqual([]);
});

import { existsSync, readdirSync, readFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fromMarkdown } from "mdast-util-from-markdown";
import { toString as textOf } from "mdast-util-to-string";
import { expect, test } from "vitest";
import { root, typeErrors } from "./compiler.js";

const pages = [
  "README.md",
  ...["docs", "examples"].flatMap((dir) =>
    readdirSync(join(root, dir), { recursive: true })
      .filter((name) => name.endsWith(".md"))
      .map((name) => join(dir, name)),
  ),
];
const descendants = (node) => [node, ...(node.children ?? []).flatMap(descendants)];
const nodesIn = (page, type) =>
  descendants(fromMarkdown(readFileSync(join(root, page), "utf8"))).filter((node) => node.type === type);

test("every code block, every example and the type tests compile against the built package", () => {
  const blocks = pages.flatMap((page) =>
    nodesIn(page, "code")
      .filter(({ lang }) => ["ts", "typescript", "js", "javascript"].includes(lang))
      .map(({ position, value }) => [join(root, `${page}.line-${position.start.line}.ts`), value]),
  );
  const examples = readdirSync(join(root, "examples"), { recursive: true })
    .filter((name) => name.endsWith(".ts") && !name.endsWith(".test.ts"))
    .map((name) => join(root, "examples", name));
  expect(blocks.length).toBeGreaterThan(20);
  // pg ships no types, and nothing else here needs them.
  const pgTypes = [join(root, "docs/pg.d.ts"), 'declare module "pg";'];
  expect(typeErrors([...examples, join(root, "test/package/types.ts")], new Map([...blocks, pgTypes]))).toEqual([]);
}, 180_000);

test("every link between pages leads somewhere", () => {
  const anchorsIn = (page) =>
    nodesIn(page, "heading").map((heading) =>
      textOf(heading)
        .toLowerCase()
        .replace(/[^\w -]/g, "")
        .replaceAll(" ", "-"),
    );
  const broken = pages.flatMap((page) =>
    [...nodesIn(page, "link"), ...nodesIn(page, "image")]
      .filter(({ url }) => !/^https?:/.test(url))
      .filter(({ url }) => {
        const [path, anchor] = url.split("#");
        const target = path ? join(dirname(page), path) : page;
        return !existsSync(join(root, target)) || (anchor && !anchorsIn(target).includes(anchor));
      })
      .map(({ url }) => `${page}: ${url}`),
  );
  expect(broken).toEqual([]);
});

test("the README links to every page of the manual", () => {
  const linked = nodesIn("README.md", "link").map(({ url }) => join(url.split("#")[0]));
  expect(pages.filter((page) => page.startsWith("docs") && !linked.includes(page))).toEqual([]);
});

import type { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "playwright";

/** One axe-core rule, with the elements that it reports. */
export type Rule = Awaited<ReturnType<AxeBuilder["analyze"]>>["violations"][number];

/** Runs in the page. Recognises two kinds of valid, common markup that axe cannot decide. */
function isValidMarkup({ id, selector }: { id: string; selector: string }): boolean {
  const element = document.querySelector(selector);
  // A table in its empty state has no cells for its headers to describe.
  if (id === "th-has-data-cells") return element?.querySelector("td") === null;
  if (id !== "aria-valid-attr-value" || !element?.matches("[aria-haspopup][aria-controls]")) return false;
  // axe does not look for a popup, which may be made only when it opens.
  const references = ["aria-labelledby", "aria-describedby"];
  if (element.getAttribute("aria-expanded") !== "false") references.push("aria-controls");
  return references
    .flatMap((name) => element.getAttribute(name)?.trim().split(/\s+/) ?? [])
    .every((target) => document.getElementById(target));
}

/** The rules, of those that axe could not decide, that do need a person. */
export async function stillUndecided(page: Page, incomplete: Rule[]): Promise<Rule[]> {
  const open: Rule[] = [];
  for (const rule of incomplete) {
    // Contrast is measured apart. "bypass" is about blocks that repeat from page to page, which one page cannot show.
    if (rule.id === "color-contrast" || rule.id === "bypass") continue;
    const nodes: Rule["nodes"] = [];
    for (const node of rule.nodes) {
      const [selector, inFrame] = node.target;
      const isSettled =
        typeof selector === "string" && !inFrame && (await page.evaluate(isValidMarkup, { id: rule.id, selector }));
      if (!isSettled) nodes.push(node);
    }
    if (nodes.length > 0) open.push({ ...rule, nodes });
  }
  return open;
}

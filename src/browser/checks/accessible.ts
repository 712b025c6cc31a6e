import type { AxeBuilder } from "@axe-core/playwright";
import type { Page } from "playwright";
import * as z from "zod";
import { StepError } from "../../core/errors.js";
import { clip, plural } from "../../core/text.js";
import { someText } from "../../core/validate.js";
import { type BrowserCheck, type CheckOptions, defineCheck, listed } from "../check.js";
import { inPage } from "../in-page.js";
import { selectors } from "../options.js";
import { unlessBlank } from "./blank.js";
import { contrast } from "./contrast.js";

/** One axe-core rule, with the elements that it reports. */
type Rule = Awaited<ReturnType<AxeBuilder["analyze"]>>["violations"][number];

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
async function stillUndecided(page: Page, incomplete: Rule[]): Promise<Rule[]> {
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

/** The options of `accessible`. */
export interface AccessibleOptions extends CheckOptions {
  /** axe-core's tags for the rules to run. Default: WCAG 2.0, 2.1 and 2.2 at levels A and AA. */
  tags?: readonly string[];
  /** axe-core rule ids to leave out. Default: none. */
  disableRules?: readonly string[];
  /** CSS selectors of parts to leave out. Default: none. */
  exclude?: readonly string[];
  /** The verdict when axe-core leaves a rule to a person. "fail" sends it to the generator. Default: "error". */
  undecided?: "error" | "fail" | "pass";
}

const ELEMENTS_PER_RULE = 3;
const shape = {
  tags: z
    .array(someText)
    .min(1, { error: "give at least one tag" })
    .default(["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]),
  disableRules: z.array(someText).default([]),
  exclude: selectors.default([]),
  undecided: z.enum(["error", "fail", "pass"], { error: 'use "error", "fail" or "pass"' }).default("error"),
};

const oneLine = (text: string) => clip(text, 400).replace(/\s*\n\s*/g, " ");

function describeRule({ id, help, nodes }: Rule): string {
  const shown = nodes.slice(0, ELEMENTS_PER_RULE).map(({ target, html }) => `${target.join(" ")} ${oneLine(html)}`);
  return `${id}: ${help}. ${plural(nodes.length, "element")}: ${shown.join("; ")}`;
}

const fixesFor = (rules: Rule[]) =>
  listed(rules.map(({ id, help, nodes }) => `${id}: ${oneLine(nodes[0]?.failureSummary ?? help)}`));

/**
 * Fails on any violation that axe-core finds. Contrast that axe cannot decide is read from pixels, and another rule
 * that it cannot decide is `error` by default.
 */
export function accessible(options: AccessibleOptions = {}): BrowserCheck {
  return defineCheck("accessible", shape, options, ({ tags, disableRules, exclude, undecided }) =>
    unlessBlank(async (page, visit) => {
      const { AxeBuilder } = await import("@axe-core/playwright");
      await inPage(page, (dom) => dom.finishAnimations());
      const axe = new AxeBuilder({ page }).withTags(tags).disableRules(disableRules);
      // axe's default mode opens a second page, which only frames need.
      axe.setLegacyMode(page.frames().length === 1);
      for (const selector of exclude) axe.exclude(selector);
      const { violations, passes, incomplete, inapplicable } = await axe.analyze();

      const ran = [...violations, ...passes, ...incomplete, ...inapplicable];
      const unknown = tags.filter((tag) => !ran.some((rule) => rule.tags.includes(tag)));
      if (ran.length === 0 || (options.tags && unknown.length > 0)) {
        throw new StepError(`axe-core ran no rule tagged ${unknown.join(" or ")}; check tags.`, { retryable: false });
      }
      if (violations.length > 0) {
        const found = `axe-core found ${plural(violations.length, "broken rule")}:\n${listed(violations.map(describeRule))}`;
        return { status: "fail", evidence: found, fix: fixesFor(violations) };
      }
      const evidence = `axe-core found no violation (${plural(passes.length, "rule")} applied).`;
      if (incomplete.some(({ id }) => id === "color-contrast")) {
        const measured = await contrast({ exclude }).run(page, visit);
        if (typeof measured !== "object" || measured.status !== "pass") return measured;
      }
      const open = await stillUndecided(page, incomplete);
      if (open.length === 0) return { status: "pass", evidence };
      const doubts = `${evidence} It could not decide:\n${listed(open.map(describeRule))}`;
      if (undecided === "pass") return { status: "pass", evidence: doubts };
      const fix = fixesFor(open);
      if (undecided === "fail") return { status: "fail", evidence: doubts, fix };
      const advice = 'Check these yourself, or set undecided to "fail" to have the generator remove the doubt.';
      return { status: "error", evidence: `${doubts}\n${advice}`, fix, retry: { retryable: false } };
    }),
  );
}

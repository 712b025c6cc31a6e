import { z } from "zod";
import { someText } from "../../core/contract.js";
import { StepError } from "../../core/errors.js";
import { clip, plural } from "../../core/text.js";
import { type BrowserCheck, type CheckOptions, defineCheck, listed } from "../check.js";
import { inPage } from "../in-page.js";
import { selectors } from "../options.js";
import { unlessBlank } from "./blank.js";

/** The options of `accessible`. */
export interface AccessibleOptions extends CheckOptions {
  /** axe-core's tags for the rules to run. Default: WCAG 2.0, 2.1 and 2.2 at levels A and AA. */
  tags?: readonly string[];
  /** axe-core rule ids to leave out. Default: none. */
  disableRules?: readonly string[];
  /** CSS selectors of parts to leave out. Default: none. */
  exclude?: readonly string[];
}

const ELEMENTS_PER_RULE = 3;
const shape = {
  tags: z
    .array(someText)
    .min(1, { error: "give at least one tag" })
    .default(["wcag2a", "wcag2aa", "wcag21a", "wcag21aa", "wcag22aa"]),
  disableRules: z.array(someText).default([]),
  exclude: selectors.default([]),
};

const oneLine = (text: string) => clip(text, 400).replace(/\s*\n\s*/g, " ");

/** Fails on any violation that axe-core finds. Rules that axe leaves to a person are named, and do not fail. */
export function accessible(options: AccessibleOptions = {}): BrowserCheck {
  return defineCheck("accessible", shape, options, ({ tags, disableRules, exclude }) =>
    unlessBlank(async (page) => {
      const { AxeBuilder } = await import("@axe-core/playwright");
      await inPage(page, (dom) => dom.rest());
      const axe = new AxeBuilder({ page }).withTags(tags).disableRules(disableRules);
      // Its default mode opens a second page, which only frames need.
      axe.setLegacyMode(page.frames().length === 1);
      for (const selector of exclude) axe.exclude(selector);
      const { violations, passes, incomplete, inapplicable } = await axe.analyze();

      const ran = [...violations, ...passes, ...incomplete, ...inapplicable];
      const unknown = tags.filter((tag) => !ran.some((rule) => rule.tags.includes(tag)));
      if (ran.length === 0 || (options.tags && unknown.length > 0)) {
        throw new StepError(`axe-core ran no rule tagged ${unknown.join(" or ")}; check tags.`, { retryable: false });
      }
      if (violations.length === 0) {
        const open = incomplete.length > 0 ? ` It could not decide: ${incomplete.map(({ id }) => id).join(", ")}.` : "";
        return {
          status: "pass",
          evidence: `axe-core found no violation (${plural(passes.length, "rule")} applied).${open}`,
        };
      }
      const found = violations.map(({ id, help, nodes }) => {
        const shown = nodes
          .slice(0, ELEMENTS_PER_RULE)
          .map(({ target, html }) => `${target.join(" ")} ${oneLine(html)}`);
        return `${id}: ${help}. ${plural(nodes.length, "element")}: ${shown.join("; ")}`;
      });
      return {
        status: "fail",
        evidence: `axe-core found ${plural(violations.length, "broken rule")}:\n${listed(found)}`,
        fix: listed(violations.map(({ id, help, nodes }) => `${id}: ${oneLine(nodes[0]?.failureSummary ?? help)}`)),
      };
    }),
  );
}

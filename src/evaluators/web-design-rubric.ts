import * as z from "zod";
import type { Criterion } from "../core/contract.js";
import { parseOptions, score } from "../core/validate.js";

const thresholdsSchema = z.strictObject({
  designQuality: score.default(0.7),
  originality: score.default(0.6),
  craft: score.default(0.7),
  function: score.default(0.8),
});

/**
 * Four scored criteria for a web page, for a judge that can see it: `design-quality`, `originality`, `craft` and
 * `function`. The argument replaces their thresholds, which are 0.7, 0.6, 0.7 and 0.8.
 */
export function webDesignRubric(
  minScores: { designQuality?: number; originality?: number; craft?: number; function?: number } = {},
): Criterion[] {
  const thresholds = parseOptions("webDesignRubric", thresholdsSchema, minScores);
  return [
    {
      id: "design-quality",
      minScore: thresholds.designQuality,
      description:
        "As rendered, the page has one visual idea that suits its subject and its readers, and colour, type, " +
        "layout and imagery all serve it. 0.2: parts that clash. 0.5: tidy, with no character. 0.7: a clear " +
        "character, kept on every screen. 0.9: a professional designer would show it off.",
    },
    {
      id: "originality",
      minScore: thresholds.originality,
      description:
        "As rendered, the page shows choices made for this subject. 0.2: browser or component-library defaults, or " +
        "a stock layout of gradient banner and three cards. 0.5: a template in new colours. 0.7: several choices " +
        "that would fit no other product. 0.9: recognisable with its name removed.",
    },
    {
      id: "craft",
      minScore: thresholds.craft,
      description:
        "The details are right: an evident type scale, even spacing and alignment, readable contrast, visible " +
        "focus, and nothing clipped or overlapping. 0.2: faults at first glance. 0.5: several on a close look. " +
        "0.7: one or two small ones. 0.9: none found after looking for them.",
    },
    {
      id: "function",
      minScore: thresholds.function,
      description:
        "A first-time visitor can tell what the page is for and finish its main tasks; each control does what it " +
        "says and shows the result. 0.2: a main task cannot be finished. 0.5: it takes guessing, or a lesser " +
        "control is dead. 0.8: everything tried works. 0.9: so do empty, wrong and repeated input.",
    },
  ];
}

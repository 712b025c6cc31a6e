import type { JSHandle } from "playwright";
import * as z from "zod";
import { type BrowserCheck, type CheckOptions, defineCheck, listed } from "../check.js";
import { type Dom, pageCall } from "../in-page.js";
import { DEFAULT_VIEWPORT, pixels } from "../options.js";
import { unlessBlank } from "./blank.js";

/** The options of `noOverflow`. */
export interface NoOverflowOptions extends CheckOptions {
  /** In CSS pixels. Default: 375, 768 and 1280. */
  widths?: readonly number[];
}

const CULPRITS_PER_WIDTH = 5;
const shape = {
  widths: z
    .array(pixels, { error: "use a list of widths" })
    .min(1, { error: "give at least one width" })
    .default([375, 768, 1280]),
};

/** Runs in the page, and outlines what it finds until `unmark` is called. */
async function findOverflow(dom: Dom, most: number) {
  await dom.finishAnimations();
  scrollTo({ left: 0, behavior: "instant" });
  const root = document.documentElement;
  const scroller = document.scrollingElement ?? root;
  const width = scroller.clientWidth;
  const overflowOf = (element: Element | null) => (element ? getComputedStyle(element).overflowX : "visible");
  const pageOverflow = overflowOf(root) === "visible" ? overflowOf(document.body) : overflowOf(root);
  const scrolls = scroller.scrollWidth > width && !/hidden|clip/.test(pageOverflow);
  const scrollsLeft = getComputedStyle(document.body ?? root).direction === "rtl";

  const excess = (box: DOMRect) => Math.max(box.right - width, -box.left);
  const widensPage = (box: DOMRect) => scrolls && (scrollsLeft ? -box.left : box.right - width) >= 0.5;
  // Wholly off screen is a closed drawer or a skip link; partly off screen is cut off.
  const isCutOff = (box: DOMRect) => excess(box) > 2 && box.right > 2 && box.left < width - 2;
  // Hiding the overflow of a box around the whole page is the same as hiding the body's.
  const wrappers = new Set<Element>([root, document.body]);
  const { elements, texts } = dom.walk();
  const [first, last] = [texts[0], texts.at(-1)].map((text) => text && dom.parentOf(text));
  for (const each of first && last
    ? dom.withAncestors(first).filter((one) => dom.withAncestors(last).includes(one))
    : []) {
    const hides = /hidden|clip/.test(overflowOf(each)) && getComputedStyle(each).textOverflow === "clip";
    if (hides && each.clientWidth >= Math.min(width, (document.body ?? root).clientWidth)) wrappers.add(each);
  }
  const isContained = (element: Element | null) =>
    element !== null && dom.containers(element).some((each) => !wrappers.has(each) && overflowOf(each) !== "visible");
  const isShown = (element: Element) => element.checkVisibility({ visibilityProperty: true, opacityProperty: true });

  const found = new Map<Element, string>();
  const note = (element: Element, box: DOMRect, what: string) => {
    if (dom.withAncestors(element).some((each) => found.has(each))) return;
    const side = box.right - width >= -box.left ? "right" : "left";
    const size = `${Math.round(box.width)}px wide and sticks out ${Math.ceil(excess(box))}px on the ${side}`;
    found.set(element, `${what}${dom.describe(element)} is ${size}${widensPage(box) ? "" : ", where it is cut off"}`);
  };
  for (const element of elements) {
    const box = element.getBoundingClientRect();
    if (excess(box) < 0.5 || box.width === 0) continue;
    const isFixed = dom.withAncestors(element).some((each) => getComputedStyle(each).position === "fixed");
    const matters = element.matches('input, select, textarea, button, table, video, img:not([alt=""])');
    // No scrolling brings the far end of a fixed bar on view.
    const isWideBar =
      getComputedStyle(element).position === "fixed" && box.width > width && element.textContent?.trim();
    const counts = (widensPage(box) && !isFixed) || (isCutOff(box) && (matters || isWideBar) && isShown(element));
    const holder = getComputedStyle(element).position === "fixed" ? null : dom.parentOf(element);
    if (counts && !isContained(holder)) note(element, box, "");
  }
  const range = document.createRange();
  for (const text of texts) {
    range.selectNodeContents(text);
    const [box, element] = [range.getBoundingClientRect(), dom.parentOf(text)];
    if (element && (widensPage(box) || isCutOff(box)) && isShown(element) && !isContained(element)) {
      note(element, box, "the text in ");
    }
  }
  const lines = [...found.values()];
  if (scrolls && lines.length === 0) {
    // A pseudo-element or a margin has no box to measure, but its owner's content is too wide.
    const owner = elements.findLast((each) => each.scrollWidth > width && !isContained(each)) ?? root;
    lines.push(`something in ${dom.describe(owner)} makes the page ${scroller.scrollWidth}px wide`);
  }
  const marked = [...found.keys()].slice(0, most);
  dom.mark(marked);
  return { lines, unmark: () => dom.unmark(marked) };
}

/** Fails where the page scrolls sideways, or its edge cuts off text or a control. Takes a screenshot at each width. */
export function noOverflow(options: NoOverflowOptions = {}): BrowserCheck {
  return defineCheck("noOverflow", shape, options, ({ widths }) =>
    unlessBlank(async (page, visit) => {
      const original = page.viewportSize() ?? DEFAULT_VIEWPORT;
      const failures: { width: number; lines: string[] }[] = [];
      for (const width of widths) {
        await page.setViewportSize({ width, height: original.height });
        const overflow: JSHandle<Awaited<ReturnType<typeof findOverflow>>> = await page.evaluateHandle(
          pageCall(findOverflow, CULPRITS_PER_WIDTH),
        );
        const lines = await overflow.evaluate((found) => found.lines);
        await visit.screenshot(`${width}px`);
        if (lines.length === 0) continue;
        failures.push({ width, lines });
        await overflow.evaluate((found) => found.unmark());
      }
      await page.setViewportSize(original);
      const named = (list: readonly number[]) => list.map((width) => `${width}px`).join(", ");
      if (failures.length === 0) return { status: "pass", evidence: `Nothing sticks out at ${named(widths)}.` };
      return {
        status: "fail",
        evidence: failures.map(({ width, lines }) => `At ${width}px:\n${listed(lines, CULPRITS_PER_WIDTH)}`).join("\n"),
        fix:
          `Make these fit at ${named(failures.map(({ width }) => width))}: use max-width: 100% instead of a fixed ` +
          "width, let rows and long words wrap, or put wide content in its own box with overflow-x: auto. " +
          "The screenshots outline them in pink.",
      };
    }),
  );
}

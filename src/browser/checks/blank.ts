import { setTimeout as sleep } from "node:timers/promises";
import type { Page } from "playwright";
import { type CheckFunction, listed } from "../check.js";
import { type Dom, inPage } from "../in-page.js";

const RENDER_WAIT_MS = 2000;

function hasContent(dom: Dom): boolean {
  // A page stays hidden like this when the script that should reveal it breaks.
  const body = document.body ?? document.documentElement;
  const isHidden = !body.checkVisibility({ opacityProperty: true, visibilityProperty: true });
  if (isHidden && getComputedStyle(body).display !== "contents") return false;
  const { elements, texts } = dom.walk();
  const shows = (element: Element) => {
    if (/^(img|svg|canvas|video|audio|iframe|object|embed|input|select|textarea|button)$/.test(element.localName)) {
      return true;
    }
    const { width, height } = element.getBoundingClientRect();
    const { backgroundColor, backgroundImage } = getComputedStyle(element);
    const isPainted = backgroundImage !== "none" || backgroundColor !== "rgba(0, 0, 0, 0)";
    return width * height > 0 && isPainted && !/^(html|body)$/.test(element.localName);
  };
  return texts.length > 0 || elements.some(shows);
}

async function rendersSomething(page: Page): Promise<boolean> {
  const deadline = performance.now() + RENDER_WAIT_MS;
  while (!(await inPage(page, hasContent))) {
    if (performance.now() > deadline) return false;
    await sleep(50);
  }
  return true;
}

/** Wraps a check that looks for faults, so that a blank page does not pass for having none. */
export function unlessBlank(run: CheckFunction): CheckFunction {
  return async (page, visit) => {
    const rendered = await rendersSomething(page);
    const result = await run(page, visit);
    if (rendered || (typeof result === "object" && result.status === "fail")) return result;
    const errors = visit.errors.length > 0 ? `\nThe console shows:\n${listed(visit.errors)}` : "";
    return {
      status: "fail",
      evidence: `The page is blank: it shows no text, image or control.${errors}`,
      fix: "Make the page show its content when it loads.",
    };
  };
}

import type { Page } from "playwright";

/** Helpers for functions that run in the page. Those are sent as source, so they can use nothing else from here. */
function domHelpers() {
  /** The parent as rendered, through slots and shadow roots. */
  const parentOf = (node: Node): Element | null =>
    (node as Element).assignedSlot ?? node.parentElement ?? (node.parentNode as ShadowRoot | null)?.host ?? null;

  /** The element, then its ancestors. */
  const withAncestors = (element: Element): Element[] => {
    const all = [];
    for (let next: Element | null = element; next; next = parentOf(next)) all.push(next);
    return all;
  };

  /** Every element and every text node with something in it, open shadow roots included, in document order. */
  const walk = (root: Node = document, found = { elements: [] as Element[], texts: [] as Text[] }) => {
    for (let node = root.firstChild; node; node = node.nextSibling) {
      if (node.nodeType === Node.TEXT_NODE && node.textContent?.trim()) found.texts.push(node as Text);
      const element = node as Element;
      if (node.nodeType !== Node.ELEMENT_NODE || /^(head|script|style|noscript)$/.test(element.localName)) continue;
      found.elements.push(element);
      if (element.shadowRoot) walk(element.shadowRoot, found);
      walk(element, found);
    }
    return found;
  };

  /** A short selector and the start of the text: enough to find the element in the source. */
  const describe = (element: Element, text = element.textContent ?? ""): string => {
    const steps = [];
    for (const each of withAncestors(element).slice(0, 3)) {
      if (steps.length > 0 && /^(body|html)$/.test(each.localName)) break;
      const id = each.getAttribute("id");
      const classes = [...each.classList].slice(0, 3).map((name) => `.${CSS.escape(name)}`);
      steps.unshift(`${each.localName}${id ? `#${CSS.escape(id)}` : classes.join("")}`.slice(0, 80));
      if (id) break;
    }
    const words = [...text.trim().slice(0, 400).replace(/\s+/g, " ")];
    const quote = words.length > 40 ? `${words.slice(0, 40).join("")}…` : words.join("");
    return `${steps.join(" > ")}${quote && ` (${JSON.stringify(quote)})`}`;
  };

  /** Waits for fonts, takes animations to their end, and pauses those that never end. */
  const finishAnimations = async () => {
    await document.fonts.ready;
    // This observer fires with the page's own, which reveal text on scroll and can lag behind frames.
    await new Promise((resolve) => {
      const observer = new IntersectionObserver(() => resolve(observer.disconnect()));
      observer.observe(document.documentElement);
    });
    await new Promise((resolve) => requestAnimationFrame(resolve));
    const roots = [document, ...walk().elements.flatMap((element) => element.shadowRoot ?? [])];
    for (const animation of roots.flatMap((root) => root.getAnimations())) {
      if (animation.timeline !== document.timeline || animation.playState !== "running") continue;
      try {
        animation.finish();
      } catch {
        animation.pause();
      }
    }
  };

  /** The ancestors whose `overflow` applies to the element's content, nearest first. */
  const containers = (element: Element): Element[] => {
    let escapes = "static";
    return withAncestors(element).filter((each) => {
      const { position, transform, display } = getComputedStyle(each);
      const holds = transform !== "none" || (escapes === "absolute" ? position !== "static" : escapes !== "fixed");
      if (holds) escapes = position;
      return holds && display !== "inline" && display !== "contents";
    });
  };

  /** Outlines elements for a screenshot, and scrolls to the first. */
  const mark = (elements: Element[]) => {
    for (const element of elements) {
      const look = { outline: "3px dashed #e5007d", outlineOffset: "-1px" };
      element.animate([look, look], { id: "harness-kit-mark", fill: "forwards" });
    }
    const left = scrollX;
    elements[0]?.scrollIntoView({ block: "nearest", behavior: "instant" });
    scrollTo({ left, behavior: "instant" });
  };
  const unmark = (elements: Element[]) => {
    for (const animation of elements.flatMap((element) => element.getAnimations())) {
      if (animation.id === "harness-kit-mark") animation.cancel();
    }
  };

  return { parentOf, withAncestors, walk, describe, finishAnimations, containers, mark, unmark };
}

export type Dom = ReturnType<typeof domHelpers>;

/** An expression that calls `run` in the page. Functions among `args` are sent as source, and the rest as JSON. */
export function pageCall<Args extends unknown[]>(run: (dom: Dom, ...args: Args) => unknown, ...args: Args): string {
  const sources = args.map((arg) => (typeof arg === "function" ? String(arg) : JSON.stringify(arg)));
  // Compilers that keep function names, such as tsx, wrap inner functions in `__name`.
  return `((__name) => (${run})((${domHelpers})(), ${sources.join(", ")}))((f) => f)`;
}

export function inPage<Result>(page: Page, run: (dom: Dom) => Result): Promise<Result> {
  return page.evaluate(pageCall(run));
}

import type { Dom } from "../in-page.js";

/**
 * Runs in the page. The letters of `::before` and `::after` have no box that a script can ask for, so each that holds
 * text is replaced by an element with the same style, until `remove` is called.
 */
export function addStandIns(dom: Dom) {
  const textOf = (content: string) =>
    // Only the colours matter, so any digit will do for a counter. What follows a slash is for screen readers.
    [...content.matchAll(/url\("(?:[^"\\]|\\.)*"\)|"((?:[^"\\]|\\.)*)"|(counters?\()|(\/.*)/g)]
      .map(([, text = "", counter]) => (counter ? "1" : text.replace(/\\(?:[\da-f]{1,6} ?|.)/g, " ")))
      .join("");

  // All are read before any is added, which could change what a selector matches.
  const found = dom.walk().elements.flatMap((owner) =>
    ["before", "after"].flatMap((side) => {
      const style = getComputedStyle(owner, `::${side}`);
      const text = textOf(style.content);
      if (!/[\p{L}\p{N}]/u.test(text) || style.display === "none") return [];
      const standIn = document.createElement(`harness-kit-${side}`);
      for (const name of style) {
        if (!/^(content|animation|transition)/.test(name))
          standIn.style.setProperty(name, style.getPropertyValue(name), "important");
      }
      standIn.textContent = text;
      return [{ owner, side, standIn, root: owner.getRootNode() as Document | ShadowRoot }];
    }),
  );
  const sheet = new CSSStyleSheet();
  const roots = new Set(found.map(({ root }) => root));
  for (const side of ["before", "after"])
    sheet.insertRule(`[harness-kit-${side}]::${side} { content: none !important }`);
  for (const root of roots) root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
  for (const { owner, side, standIn } of found) {
    owner.setAttribute(standIn.localName, "");
    (owner.shadowRoot ?? owner)[side === "before" ? "prepend" : "append"](standIn);
  }

  return {
    count: found.length,
    remove: () => {
      for (const root of roots) root.adoptedStyleSheets = root.adoptedStyleSheets.filter((each) => each !== sheet);
      for (const { owner, standIn } of found) {
        owner.removeAttribute(standIn.localName);
        standIn.remove();
      }
    },
  };
}

export type StandIns = ReturnType<typeof addStandIns>;

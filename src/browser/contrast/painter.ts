import type { Dom } from "../in-page.js";
import type { Piece } from "./pieces.js";

/** `hidden` shows what lies behind the text. `solid` fills each character's box with the text's paint. */
export type Paint = "hidden" | "solid" | "normal";

/**
 * Runs in the page. Smoothed glyphs seldom hold a pixel of their true colour; a solid box does, after the same
 * opacity, filters and overlays. CSS highlights paint it without touching the DOM or the layout.
 */
export function makePainter(dom: Dom) {
  const undo: (() => void)[] = [];
  const isClear = (colour: string) => /^rgba\(.*, 0\)$|\/ 0\)$/.test(colour);
  const clippers = (element: Element) =>
    dom.withAncestors(element).filter((each) => getComputedStyle(each).backgroundClip.includes("text"));

  /** The colours that draw the piece. */
  const coloursOf = ({ element }: Piece) => {
    const style = getComputedStyle(element, element.matches(":placeholder-shown") ? "::placeholder" : null);
    const fill = style.webkitTextFillColor;
    const stroke = Number.parseFloat(style.webkitTextStrokeWidth) > 0 ? style.webkitTextStrokeColor : undefined;
    const isShadowOnly = isClear(fill) && !stroke && style.textShadow !== "none" && clippers(element).length === 0;
    return { fill, stroke, isShadowOnly };
  };

  const override = (element: Element, declarations: Record<string, string>) => {
    const { style } = element as HTMLElement;
    for (const [name, value] of Object.entries({ "transition-property": "none", ...declarations })) {
      const before = [style.getPropertyValue(name), style.getPropertyPriority(name)] as const;
      style.setProperty(name, value, "important");
      undo.push(() => {
        style.setProperty(name, ...before);
        // Reading it applies it now, while transitions are still off.
        getComputedStyle(element).getPropertyValue(name);
      });
    }
  };

  const paint = (pieces: Piece[], how: Paint) => {
    for (const step of undo.splice(0).reverse()) step();
    if (how === "normal") return;
    const highlights = new Map<string, Highlight>();
    const roots = new Set<Document | ShadowRoot>([document]);
    const inks = pieces
      .filter(({ element, node }) => (node ?? element).isConnected)
      .map((piece) => ({ ...piece, ...coloursOf(piece) }));
    // Gradient text is a background, cut to the glyphs.
    for (const element of new Set(pieces.flatMap(({ element }) => clippers(element)))) {
      const none = { "background-image": "none", "background-color": "transparent" };
      override(element, how === "hidden" ? none : { "background-clip": "border-box" });
    }
    for (const { element, node, fill, stroke } of inks) {
      if (stroke) override(element, { "-webkit-text-stroke-color": "transparent" });
      if (!node) {
        override(element, { "-webkit-text-fill-color": "transparent" });
        continue;
      }
      const colour = how === "solid" ? fill : "transparent";
      const highlight = highlights.get(colour) ?? new Highlight();
      highlight.add(
        new StaticRange({ startContainer: node, startOffset: 0, endContainer: node, endOffset: node.length }),
      );
      highlights.set(colour, highlight);
      roots.add(node.getRootNode() as ShadowRoot).add(element.getRootNode() as ShadowRoot);
    }
    const sheet = new CSSStyleSheet();
    [...highlights].forEach(([colour, highlight], index) => {
      const name = `harness-kit-${index}`;
      sheet.insertRule(`::highlight(${name}) { color: transparent; background-color: ${colour} }`);
      CSS.highlights.set(name, highlight);
      undo.push(() => CSS.highlights.delete(name));
    });
    for (const root of roots) {
      root.adoptedStyleSheets = [...root.adoptedStyleSheets, sheet];
      undo.push(() => {
        root.adoptedStyleSheets = root.adoptedStyleSheets.filter((each) => each !== sheet);
      });
    }
  };
  return { coloursOf, paint };
}

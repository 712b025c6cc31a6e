import type { Dom } from "../in-page.js";
import type { Piece } from "./pieces.js";
import type { Box } from "./survey.js";

/** Runs in the page. Where letters are, what hides them, and how a user would scroll to them. */
export function makeGeometry(dom: Dom) {
  const range = document.createRange();
  const root = document.documentElement;
  const viewport = document.scrollingElement ?? root;
  const scrolledFrom = new Map<Element, { left: number; top: number }>();

  const paddingBox = (element: Element): Box => {
    const { left, top, right, bottom } = element.getBoundingClientRect();
    const { clientLeft, clientTop } = element;
    return [left + clientLeft, top + clientTop, right - clientLeft, bottom - clientTop];
  };
  const overlap = (a: Box, b: Box): Box => [
    Math.max(a[0], b[0]),
    Math.max(a[1], b[1]),
    Math.min(a[2], b[2]),
    Math.min(a[3], b[3]),
  ];
  const area = ([left, top, right, bottom]: Box) => Math.max(0, right - left) * Math.max(0, bottom - top);
  const screen = (): Box => [0, 0, innerWidth, innerHeight];

  /** The box of one letter, or of the whole piece. */
  const boxOf = ({ element, node, text }: Piece, offset?: number): Box => {
    if (!node) return paddingBox(element);
    range.selectNodeContents(node);
    if (offset !== undefined && offset < node.length) {
      range.setStart(node, offset);
      range.setEnd(node, Math.min(node.length, offset + ((text.codePointAt(offset) ?? 0) > 0xffff ? 2 : 1)));
    }
    const { left, top, right, bottom } = range.getBoundingClientRect();
    return [left, top, right, bottom];
  };

  /** The body's `overflow` belongs to the viewport, unless the root has its own. */
  const clippersOf = (element: Element) =>
    dom
      .containers(element)
      .filter((each) => each !== root && (each !== document.body || getComputedStyle(root).overflow !== "visible"))
      .filter((each) => getComputedStyle(each).overflow !== "visible");

  const clipOf = (element: Element): Box =>
    clippersOf(element).reduce((clip, each) => {
      const { overflowX, overflowY } = getComputedStyle(each);
      const box = paddingBox(each);
      if (overflowX === "visible") [box[0], box[2]] = [clip[0], clip[2]];
      if (overflowY === "visible") [box[1], box[3]] = [clip[1], clip[3]];
      return overlap(clip, box);
    }, screen());

  /** A letter at an edge waits until it is whole, unless this is the best view of it. */
  const visiblePart = (box: Box, clip: Box, isBestView: boolean): Box | undefined => {
    const part = overlap(box, clip);
    const isLegible = part[2] - part[0] > 1 && part[3] - part[1] > 2;
    return isLegible && (isBestView || area(part) >= 0.7 * area(box)) ? part : undefined;
  };

  const isPinned = (element: Element) => /fixed|sticky/.test(getComputedStyle(element).position);
  let bars: Box[] = [];
  const findBars = () => {
    bars = dom.walk().elements.filter(isPinned).map(paddingBox);
  };

  /** A fixed or sticky element over the box, or "faded" for text that scrolling may yet reveal. */
  const obstacle = ({ element }: Piece, box: Box): Element | "faded" | undefined => {
    const [left, top, right, bottom] = box;
    // Hit testing every letter would be most of the work.
    const onTop =
      bars.some((bar) => area(overlap(bar, box)) > 0) &&
      (element.getRootNode() as Document).elementFromPoint((left + right) / 2, (top + bottom) / 2);
    if (onTop && onTop !== element) {
      const own = dom.withAncestors(element);
      const bar = dom.withAncestors(onTop).find((each) => !own.includes(each) && isPinned(each));
      if (bar) return bar;
    }
    return top > innerHeight / 2 && !element.checkVisibility({ opacityProperty: true }) ? "faded" : undefined;
  };

  /** Scrolls as a user can, so that the letter sits near the top, clear of a header. */
  const bringOnView = (piece: Piece, offset: number): boolean => {
    const { element } = piece;
    const isOnView = (isBestView: boolean) => visiblePart(boxOf(piece, offset), clipOf(element), isBestView);
    const here = isOnView(false);
    if (here && !obstacle(piece, here)) return true;
    const scrollers = clippersOf(element).filter((each) => /auto|scroll/.test(getComputedStyle(each).overflow));
    for (const scroller of [...scrollers, viewport]) {
      const [frame, box] = [scroller === viewport ? screen() : paddingBox(scroller), boxOf(piece, offset)];
      if (area(box) === 0) return false;
      if (!scrolledFrom.has(scroller))
        scrolledFrom.set(scroller, { left: scroller.scrollLeft, top: scroller.scrollTop });
      const left = box[0] < frame[0] || box[2] > frame[2] ? box[0] - frame[0] - (frame[2] - frame[0]) / 5 : 0;
      scroller.scrollBy({ left, top: box[1] - frame[1] - (frame[3] - frame[1]) / 5, behavior: "instant" });
    }
    return isOnView(true) !== undefined;
  };

  return {
    boxOf,
    clipOf,
    visiblePart,
    findBars,
    obstacle,
    bringOnView,
    touchesViewport: (box: Box) => area(overlap(box, screen())) > 0,
    scrollBack: () => {
      for (const [scroller, from] of scrolledFrom) scroller.scrollTo({ ...from, behavior: "instant" });
    },
  };
}

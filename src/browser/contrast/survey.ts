import type { Dom } from "../in-page.js";
import type { makeGeometry } from "./geometry.js";
import type { makePainter, Paint } from "./painter.js";
import type { findPieces, Piece } from "./pieces.js";

/** Left, top, right and bottom, in the frame's viewport. */
export type Box = [number, number, number, number];

/** The letters of one piece that the viewport shows now. */
export interface Sample {
  /** The same for every sample of a piece. */
  id: number;
  label: string;
  boxes: Box[];
  isLarge: boolean;
  /** Colours that `solid` cannot show: an outline, or a form control's text. Red, green, blue and alpha, to 255. */
  declared: number[][];
  isShadowOnly: boolean;
  /** Its colour, if nothing covers it and the page has not said that it is hidden on purpose. */
  meantToShowIn?: number[];
}

export type Survey = ReturnType<typeof makeSurvey>;

/** Runs in the page. Scrolls through the text a screenful at a time, until every letter has been on view. */
export function makeSurvey(
  dom: Dom,
  find: typeof findPieces,
  painterOf: typeof makePainter,
  geometryOf: typeof makeGeometry,
  exclude: readonly string[],
) {
  /** `waiting` holds the offsets of the letters still to measure. */
  type Entry = Piece & { id: number; waiting: Set<number> };
  const painter = painterOf(dom);
  const geometry = geometryOf(dom);
  const canvas = new OffscreenCanvas(1, 1).getContext("2d") as OffscreenCanvasRenderingContext2D;
  const elements: Element[] = [];
  const known = new Map<Node, Entry>();
  let entries: Entry[] = [];
  let nearby: Entry[] = [];
  let shown: { entry: Entry; offsets: number[]; state: string }[] = [];
  let anchor: { entry: Entry; offset: number } | undefined;

  /** Scripts add and replace text. A piece is known by its place, so that a ticking clock is measured once. */
  const refresh = () => {
    geometry.findBars();
    const places = new Map<Element, Entry[]>();
    for (const entry of entries.filter(({ node }) => node && !node.isConnected)) {
      places.set(entry.element, [...(places.get(entry.element) ?? []), entry]);
    }
    entries = find(dom, exclude).map((piece) => {
      const before = known.get(piece.node ?? piece.element) ?? places.get(piece.element)?.shift();
      const offsets = () => (piece.node ? [...piece.text.matchAll(/[\p{L}\p{N}]/gu)].map(({ index }) => index) : [0]);
      const isSettled =
        before && before.exempt === piece.exempt && (before.text === piece.text || before.waiting.size === 0);
      const waiting = isSettled ? before.waiting : new Set(piece.exempt ? [] : offsets());
      const entry = Object.assign(before ?? { id: elements.push(piece.element) - 1 }, piece, { waiting });
      known.set(piece.node ?? piece.element, entry);
      return entry;
    });
  };
  const stateOf = (entry: Entry) => JSON.stringify([geometry.boxOf(entry), entry.node?.data]);

  /** A canvas reads every colour syntax. */
  const rgbaOf = (colour: string, element: Element) => {
    const styles = dom.withAncestors(element).map((each) => getComputedStyle(each));
    if (element.matches(":placeholder-shown")) styles.push(getComputedStyle(element, "::placeholder"));
    canvas.reset();
    canvas.globalAlpha = styles.reduce((alpha, { opacity }) => alpha * Number(opacity), 1);
    canvas.fillStyle = colour;
    canvas.fillRect(0, 0, 1, 1);
    return [...canvas.getImageData(0, 0, 1, 1).data];
  };

  const sampleOf = (entry: Entry, boxes: Box[]): Sample => {
    const { element, id, text } = entry;
    const { fill, stroke, isShadowOnly } = painter.coloursOf(entry);
    const { fontSize, fontWeight } = getComputedStyle(element);
    const points = Number.parseFloat(fontSize) * 0.75 + 0.01;
    const isLarge = points >= 18 || (points >= 14 && Number(fontWeight) >= 700);
    const declared = [entry.node ? undefined : fill, stroke].flatMap((colour) =>
      colour ? [rgbaOf(colour, element)] : [],
    );
    const [left, top, right, bottom] = boxes[0] as Box;
    const onTop = (element.getRootNode() as Document).elementFromPoint((left + right) / 2, (top + bottom) / 2);
    const isHidden =
      bottom - top < 3 || dom.withAncestors(element).some((each) => each.matches('[aria-hidden="true" i]'));
    const meantToShowIn = fill && onTop === element && !isHidden ? rgbaOf(fill, element) : undefined;
    const label = dom.describe(element, text).replace(/(?: > )?harness-kit-(before|after)/, "::$1");
    return { id, label, boxes, isLarge, isShadowOnly, declared, meantToShowIn };
  };

  return {
    /** Scrolls to the first letter still to measure. False when there is none that a user could scroll to. */
    advance: async (): Promise<boolean> => {
      if (entries.length === 0) await dom.finishAnimations();
      refresh();
      for (const entry of entries) {
        for (const offset of entry.waiting) {
          if (geometry.bringOnView(entry, offset)) {
            anchor = { entry, offset };
            await dom.finishAnimations();
            return true;
          }
          entry.waiting.delete(offset);
        }
      }
      return false;
    },

    /** What can be measured here. Letters under a bar or not yet faded in wait, unless scrolling did not help. */
    look: (): Sample[] => {
      refresh();
      const unavoidable = anchor && geometry.obstacle(anchor.entry, geometry.boxOf(anchor.entry, anchor.offset));
      nearby = entries.filter((entry) => geometry.touchesViewport(geometry.boxOf(entry)));
      shown = [];
      return nearby.flatMap((entry) => {
        if (entry.waiting.size === 0) return [];
        const clip = geometry.clipOf(entry.element);
        const letters = [...entry.waiting].flatMap((offset) => {
          const isAnchor = entry === anchor?.entry && offset === anchor.offset;
          const box = geometry.visiblePart(geometry.boxOf(entry, offset), clip, isAnchor);
          const obstacle = box && geometry.obstacle(entry, box);
          return box && (!obstacle || obstacle === unavoidable) ? [{ offset, box }] : [];
        });
        if (letters.length === 0) return [];
        shown.push({ entry, offsets: letters.map(({ offset }) => offset), state: stateOf(entry) });
        const boxes = letters.map(({ box }) => box);
        return sampleOf(entry, boxes);
      });
    },

    paint: (how: Paint) => painter.paint(nearby, how),

    /** Marks as measured what did not move during the screenshots, and returns the ids of what did. */
    finish: (): number[] => {
      const moved = shown.filter(({ entry, state }) => stateOf(entry) !== state);
      for (const each of shown) {
        if (!moved.includes(each)) for (const offset of each.offsets) each.entry.waiting.delete(offset);
      }
      return moved.map(({ entry }) => entry.id);
    },

    mark: (ids: number[]) => dom.mark(ids.flatMap((id) => elements[id] ?? [])),
    restore: () => {
      painter.paint([], "normal");
      dom.unmark(elements);
      geometry.scrollBack();
    },
  };
}

import type { Task } from "../core/roles.js";
import { asPattern, THINKING_MARKS } from "./thinking.js";

const OPENS = THINKING_MARKS.map(([opens]) => opens);
const MARKS = THINKING_MARKS.flat();
const ANY_MARK = new RegExp(`(${MARKS.map(asPattern).join("|")})`, "i");
const LONGEST = Math.max(...MARKS.map(({ length }) => length));

/** Where a mark may have begun that the next piece will complete. */
function startOfOpenMark(text: string): number {
  for (let at = Math.max(0, text.length - LONGEST); at < text.length; at++) {
    const tail = text.slice(at).toLowerCase();
    if (MARKS.some((mark) => mark.startsWith(tail))) return at;
  }
  return text.length;
}

/** Models whose chat template opens the tag itself. Nothing tells their thinking from an answer until one reply has shown it. */
const startsByThinking = new WeakSet<object>();

/** One reply as a draft for a watcher: `add` takes the raw pieces, and `finish` makes the draft the final text. */
export function draftText(onText: NonNullable<Task<unknown>["onText"]>, model: object) {
  let [held, shown] = ["", ""];
  let isThinking = startsByThinking.has(model);
  const show = (text: string): void => {
    const piece = shown === "" ? text.trimStart() : text;
    if (piece !== "") onText(piece, { restart: shown === "" });
    shown += piece;
  };
  return {
    add: (piece: string): void => {
      const parts = (held + piece).split(ANY_MARK);
      const last = parts.pop() as string;
      held = last.slice(startOfOpenMark(last));
      for (const [index, part] of [...parts, last.slice(0, last.length - held.length)].entries()) {
        if (index % 2 === 0) {
          if (!isThinking) show(part);
          continue;
        }
        const opens = OPENS.includes(part.toLowerCase());
        // Some chat templates open the tag themselves, so all before this was thinking.
        if (!opens && !isThinking) {
          startsByThinking.add(model);
          onText("", { restart: true });
          shown = "";
        }
        isThinking = opens;
      }
    },
    finish: (text: string): void => {
      if (!text.startsWith(shown) || shown === "") onText(text, { restart: true });
      else if (text !== shown) onText(text.slice(shown.length));
    },
  };
}

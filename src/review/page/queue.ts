import { byId, type Catalog, type Entry, searchable } from "./catalog.js";

/** What the page's address asks for. */
export interface Query {
  view: "waiting" | "sample" | "all";
  /** Words that must all be there. */
  q?: string;
  status?: string;
  failing?: string;
}

/** The items of one view, in order. */
export class Queue {
  readonly entries: Entry[];
  readonly #view: Query["view"];

  constructor(catalog: Catalog, { view, q = "", status, failing }: Query) {
    this.#view = view;
    const words = searchable(q).split(/\s+/).filter(Boolean);
    const isListed = {
      waiting: ({ standing }: Entry) => standing === "waiting",
      // The random order is known only once every pass is.
      sample: () => !catalog.loading,
      all: (entry: Entry) =>
        (!status || entry.standing === status) &&
        (!failing || entry.failing.includes(failing)) &&
        words.every((word) => entry.text.includes(word)),
    };
    this.entries = (view === "sample" ? catalog.passes : catalog.entries).filter(isListed[view]);
  }

  /** Where an entry stands, or would stand: one that has been answered is no longer listed. */
  positionOf(entry: Entry): number {
    const own = this.entries.findIndex(({ key }) => key === entry.key);
    if (own !== -1 || this.#view === "sample") return Math.max(0, own);
    const next = this.entries.findIndex((other) => byId(other, entry) > 0);
    return next === -1 ? this.entries.length : next;
  }

  /** What to show next. Items in `taken` are open on another reviewer's screen, and come last. */
  next(taken: ReadonlySet<string>, { after, q }: { after?: Entry; q?: string }): Entry | undefined {
    const from = after && this.#view !== "sample" ? this.positionOf(after) : 0;
    const open = [...this.entries.slice(from), ...this.entries.slice(0, from)].filter(
      ({ key, pass }) => key !== after?.key && !(this.#view === "sample" && pass?.check),
    );
    if (this.#view !== "all") return open.find(({ key }) => !taken.has(key)) ?? open[0];
    // A search for "call-7" finds call-70 too, and whatever mentions either.
    return open.find(({ id }) => id === q?.trim()) ?? open[0] ?? after;
  }
}

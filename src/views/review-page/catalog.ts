import { statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate, setTimeout } from "node:timers/promises";
import pMap from "p-map";
import { messageOf } from "../../core/errors.js";
import { sha256 } from "../../core/fingerprint.js";
import type { ProjectRecord } from "../../jobs/project/types.js";
import { JOURNAL, LOGS } from "../../system/files/work-dir.js";
import { type ItemView, viewItem } from "../item-view.js";
import { type Item, itemAt, type Omissions, type Place, placesIn, READ_AHEAD } from "../rows.js";
import { byRank, type Pass } from "../spot-checks.js";
import { tallyOf } from "../sprint-view.js";
import { nameOf, readTarget, type Target } from "../target.js";
import { outputText } from "../words.js";

const STATS_PER_TURN = 50;
const MAX_GIVE_WAY_MS = 300;
/** The pause between two looks at every item is five seconds for 10,000. The item shown is read at every request. */
const PAUSE_PER_ITEM_MS = 0.5;
const MIN_PAUSE_MS = 500;
/** How much of an item's objective, of its output and of its evidence is searched. */
const MAX_SEARCHED_LENGTH = 20_000;

/** What is kept in memory of each item, for the list, the search and the sample. */
export interface Entry extends ItemView {
  /** Its name in a link. */
  key: string;
  place: Place;
  /** The ids of the criteria that it fails. */
  failing: string[];
  /** What a search looks through, in lower case. */
  text: string;
}

/** A place, with its entry and its stamp from when it was read last. */
interface Slot {
  place: Place;
  entry?: Entry;
  stamp?: string;
}

const searchable = (text: string): string => text.normalize("NFC").toLowerCase();

const keyOf = ({ workDir }: Place): string => sha256(workDir).slice(0, 16);

/** A stamp that changes with the journal, the lock, a batch's note of an error, the row in its input, or its project. */
function stampOf({ workDir, store, stamp, inProject, isNew, hash }: Place): string {
  if (store || isNew) return `${stamp} ${hash}`;
  const stats = [JOURNAL, "", LOGS].map((name) => statSync(join(workDir, name), { throwIfNoEntry: false }));
  return `${stats.map((one) => `${one?.size} ${one?.mtimeMs}`)} ${JSON.stringify(inProject)} ${hash}`;
}

function needsReading({ place, entry, stamp }: Slot): boolean {
  // No stamp shows that a process was killed, or that a row's new fields have been stored.
  const isInFlux = entry?.standing === "running" || (entry?.standing === "not-reached" && !place.isNew);
  return isInFlux || stamp === undefined || stamp !== stampOf(place);
}

async function entryOf(place: Place, item: Item): Promise<Entry> {
  const { id, record, error } = item;
  const { review, output = "", contract, answer } = record ?? {};
  const evidence = review?.items.map((verdict) => verdict.evidence ?? "").join("\n");
  const texts = [id, contract?.objective, outputText(output), evidence, answer?.by, answer?.note, error?.message];
  return {
    ...(await viewItem(item)),
    key: keyOf(place),
    place,
    failing: review && !record?.notYetJudged ? tallyOf(review).failed : [],
    text: searchable(texts.map((text = "") => text.slice(0, MAX_SEARCHED_LENGTH)).join("\n")),
  };
}

/** Every item of a batch, project or sprint. It fills in the background, and then reads again only what has changed. */
export class Catalog {
  readonly kind: Target["kind"];
  readonly name: string;
  /** How many stored items are left out, since the latest input does not have them. */
  unlisted: number | undefined;
  /** How far the first reading has come. Undefined once it is done. */
  loading: { done: number; total: number } | undefined = { done: 0, total: 0 };
  /** Why the latest look at the directory failed. */
  failure: string | undefined;
  /** A project's record, from the latest look. */
  project: ProjectRecord | undefined;
  readonly #target: Target;
  #slots = new Map<string, Slot>();
  #passes: Entry[] | undefined;
  #requests = 0;
  #sweep: Promise<void> | undefined;
  #restUntil = 0;
  #isClosed = false;

  constructor(target: Target) {
    this.kind = target.kind;
    this.name = nameOf(target);
    this.#target = target;
  }

  /** In the order of the export. */
  get entries(): Entry[] {
    return Array.from(this.#slots.values(), ({ entry }) => entry).filter((entry) => entry !== undefined);
  }

  /** The items of a batch that the evaluator passed, in the random order of the spot checks. */
  get passes(): Entry[] {
    if (this.kind !== "batch") return [];
    this.#passes ??= this.entries.filter(({ pass }) => pass).sort((a, b) => byRank(a.pass as Pass, b.pass as Pass));
    return this.#passes;
  }

  /** Holds the background reading back while a person waits for `work`. */
  async promptly<T>(work: () => Promise<T>): Promise<T> {
    this.#requests++;
    try {
      return await work();
    } finally {
      this.#requests--;
    }
  }

  async #giveWay(): Promise<void> {
    const until = performance.now() + MAX_GIVE_WAY_MS;
    while (this.#requests > 0 && performance.now() < until) await setTimeout(10);
  }

  /** Starts a look at every item, unless one is under way or has only just ended. With no page open, nothing runs. */
  refresh(): Promise<void> {
    if (this.#sweep || performance.now() < this.#restUntil) return this.#sweep ?? Promise.resolve();
    this.#sweep = this.#lookAtAll()
      .then(
        () => undefined,
        (error) => messageOf(error),
      )
      .then((failure) => {
        this.failure = failure;
        this.#sweep = this.loading = undefined;
      });
    return this.#sweep;
  }

  /** Reads an item as it is stored now. */
  async read(key: string): Promise<{ entry: Entry; item: Item } | undefined> {
    const slot = this.#slots.get(key);
    if (!slot) return undefined;
    const { place } = slot;
    // The stamp is taken first, so that a change during the read is seen next time.
    const stamp = stampOf(place);
    const item = await itemAt(place);
    const entry = item && (await entryOf(place, item));
    Object.assign(slot, { entry, stamp });
    this.#passes = undefined;
    return entry && { entry, item };
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#sweep;
  }

  async #lookAtAll(): Promise<void> {
    // The request that asked for this look goes first.
    if (!this.loading) await this.#giveWay();
    const target =
      this.kind === "batch" ? this.#target : await readTarget("serveReview", this.#target.dir, this.#target);
    const omissions: Omissions = {};
    const slots = new Map<string, Slot>();
    const changed: string[] = [];
    for await (const { fields: _notShown, ...place } of placesIn(target, omissions)) {
      // A repeat and a row with no id have no place of their own, and nothing to answer.
      if (place.isRepeat || place.error !== undefined || place.isLeftOut) continue;
      if (!this.loading && slots.size % STATS_PER_TURN === 0) await setImmediate().then(() => this.#giveWay());
      const key = keyOf(place);
      const slot = Object.assign(this.#slots.get(key) ?? {}, { place });
      slots.set(key, slot);
      if (needsReading(slot)) changed.push(key);
    }
    this.#slots = slots;
    this.#passes = undefined;
    this.unlisted = omissions.unlisted;
    if (target.kind === "project") this.project = target.record;
    if (this.loading) this.loading.total = slots.size;
    const read = async (key: string): Promise<void> => {
      await this.#giveWay();
      if (!this.#isClosed) await this.read(key);
      if (this.loading) this.loading.done++;
    };
    await pMap(changed, read, READ_AHEAD);
    this.#restUntil = performance.now() + Math.max(MIN_PAUSE_MS, slots.size * PAUSE_PER_ITEM_MS);
  }
}

/** What the page's address asks for. */
export interface Query {
  view: "waiting" | "sample" | "all" | "overview";
  /** Words that must all be there. */
  q?: string;
  status?: string;
  failing?: string;
}

/** The items of one view, in order. */
export class Queue {
  readonly entries: Entry[];
  readonly #view: Query["view"];
  readonly #candidates: Entry[];

  constructor(catalog: Catalog, { view, q = "", status, failing }: Query) {
    this.#view = view;
    const words = searchable(q).split(/\s+/).filter(Boolean);
    const isListed = {
      waiting: ({ standing }: Entry) => standing === "waiting",
      // The random order is known only once every pass is.
      sample: () => !catalog.loading,
      overview: () => true,
      all: (entry: Entry) =>
        (!status || entry.standing === status) &&
        (!failing || entry.failing.includes(failing)) &&
        words.every((word) => entry.text.includes(word)),
    };
    this.#candidates = view === "sample" ? catalog.passes : catalog.entries;
    this.entries = this.#candidates.filter(isListed[view]);
  }

  /** Where an entry stands, or would stand: one that has been answered is no longer listed. */
  positionOf(entry: Entry): number {
    const at = this.#candidates.findIndex(({ key }) => key === entry.key);
    const before = new Set(this.#candidates.slice(0, Math.max(0, at)));
    return this.entries.filter((other) => before.has(other)).length;
  }

  /** What to show next. Items in `taken` are open on another reviewer's screen, and come last. */
  next(taken: ReadonlySet<string>, { after, q }: { after?: Entry; q?: string }): Entry | undefined {
    if (this.#view === "overview") return undefined;
    const from = after && this.#view !== "sample" ? this.positionOf(after) : 0;
    const open = [...this.entries.slice(from), ...this.entries.slice(0, from)].filter(
      ({ key, pass }) => key !== after?.key && !(this.#view === "sample" && pass?.check),
    );
    if (this.#view !== "all") return open.find(({ key }) => !taken.has(key)) ?? open[0];
    // A search for "call-7" finds call-70 too, and whatever mentions either.
    return open.find(({ id }) => id === q?.trim()) ?? open[0] ?? after;
  }
}

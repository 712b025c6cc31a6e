import type { Html } from "../report/html.js";
import { type Catalog, type Query, Queue } from "./catalog.js";
import { itemArticle } from "./item.js";
import { type ScreenContent, screen } from "./screen.js";

/** A page asks once a second, so one that has been silent for this long is closed or hidden. */
const PRESENCE_MS = 4000;
const MAX_VIEWS_KEPT = 8;

/** Makes each reviewer's screen, and steers reviewers to different items. */
export class Screens {
  readonly #catalog: Catalog;
  readonly #token: string;
  readonly #viewers = new Map<string, { key: string; until: number }>();
  /** The latest items' markup is kept, since making it may run git and a page asks for it every second. */
  readonly #views = new Map<string, Html>();

  constructor(catalog: Catalog, token: string) {
    this.#catalog = catalog;
    this.#token = token;
  }

  async render(params: URLSearchParams): Promise<Html> {
    const catalog = this.#catalog;
    void catalog.refresh();
    const given = (name: string) => params.get(name) || undefined;
    const view = (["waiting", "sample", "all"] as const).find((one) => one === given("view"));
    const hasQueue = catalog.kind === "batch" || catalog.entries.some(({ standing }) => standing === "waiting");
    const query: Query = { view: view ?? (hasQueue ? "waiting" : "all") };
    if (query.view === "all")
      Object.assign(query, { q: given("q"), status: given("status"), failing: given("failing") });

    const viewer = given("viewer");
    const taken = this.#takenFrom(viewer);
    const after = catalog.entries.find(({ key }) => key === given("after"));
    const found =
      (await catalog.read(given("item") ?? "")) ??
      (await catalog.read(new Queue(catalog, query).next(taken, { after, q: query.q })?.key ?? ""));
    let shown: ScreenContent["shown"];
    if (found) {
      const { entry, item } = found;
      if (viewer) this.#viewers.set(viewer, { key: entry.key, until: performance.now() + PRESENCE_MS });
      const state = JSON.stringify([entry.key, entry.standing, item.record?.seq, item.error, item.refused]);
      const made = this.#views.get(state) ?? (await itemArticle(catalog.kind, entry, item));
      this.#views.set(state, made);
      if (this.#views.size > MAX_VIEWS_KEPT) this.#views.delete(this.#views.keys().next().value as string);
      shown = { entry, view: made, isTaken: viewer !== undefined && taken.has(entry.key) };
    }
    return screen({ catalog, query, queue: new Queue(catalog, query), shown, linkTo: this.#linkTo });
  }

  readonly #linkTo: ScreenContent["linkTo"] = (query) =>
    `?${new URLSearchParams([["token", this.#token], ...Object.entries(query).filter(([, value]) => value)])}`;

  /** The items that others have open. */
  #takenFrom(viewer: string | undefined): Set<string> {
    for (const [other, { until }] of this.#viewers) if (until < performance.now()) this.#viewers.delete(other);
    return new Set([...this.#viewers].flatMap(([other, { key }]) => (other === viewer ? [] : key)));
  }
}

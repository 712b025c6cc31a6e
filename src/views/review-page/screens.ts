import { type Content, type Html, html } from "../report/html.js";
import { projectStory, readStory } from "../report/project-page.js";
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
  readonly #runCommand: string | undefined;
  readonly #viewers = new Map<string, { key: string; until: number }>();
  /** The latest items' markup is kept, since making it may run git and a page asks for it every second. */
  readonly #views = new Map<string, Content>();

  constructor(catalog: Catalog, token: string, runCommand: string | undefined) {
    this.#catalog = catalog;
    this.#token = token;
    this.#runCommand = runCommand;
  }

  async render(params: URLSearchParams): Promise<Html> {
    const catalog = this.#catalog;
    void catalog.refresh();
    const given = (name: string) => params.get(name) || undefined;
    const view = (["waiting", "sample", "all", "overview"] as const).find((one) => one === given("view"));
    const hasQueue = catalog.kind === "batch" || catalog.entries.some(({ standing }) => standing === "waiting");
    const query: Query = { view: view ?? (hasQueue ? "waiting" : catalog.kind === "project" ? "overview" : "all") };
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
      const context = {
        kind: catalog.kind,
        inProject: catalog.project?.sprints.get(entry.workDir),
        attempt: Number(given("attempt")),
        runCommand: this.#runCommand,
        linkTo: (attempt: number) => this.#linkTo({ ...query, item: entry.key, attempt: String(attempt) }),
      };
      const state = [query, context, entry.key, entry.standing, item.record?.seq, item.error, item.refused];
      const made = await this.#kept(state, () => itemArticle(entry, item, context));
      shown = { entry, view: made, isTaken: viewer !== undefined && taken.has(entry.key) };
    }
    const overview = !shown && query.view === "overview" && (await this.#overview());
    return screen({ catalog, query, queue: new Queue(catalog, query), shown, overview, linkTo: this.#linkTo });
  }

  async #kept(state: unknown[], make: () => Promise<Content>): Promise<Content> {
    const key = JSON.stringify(state);
    const made = this.#views.get(key) ?? (await make());
    this.#views.set(key, made);
    if (this.#views.size > MAX_VIEWS_KEPT) this.#views.delete(this.#views.keys().next().value as string);
    return made;
  }

  /** A project as its report tells it. */
  async #overview(): Promise<Content> {
    const { project, entries, loading } = this.#catalog;
    if (!project || loading) return false;
    const { record, sprints } = project;
    return this.#kept([record.updatedAt, record.status, entries.length], async () => {
      const keys = new Map(entries.map(({ workDir, key }) => [sprints.get(workDir)?.number, key]));
      const link = (number: number | undefined, text: string): Content =>
        keys.has(number) ? html`<a href="${this.#linkTo({ view: "all", item: keys.get(number) })}">${text}</a>` : text;
      return projectStory(await readStory(record), link);
    });
  }

  readonly #linkTo: ScreenContent["linkTo"] = (query) =>
    `?${new URLSearchParams([["token", this.#token], ...Object.entries(query).filter(([, value]) => value)])}`;

  /** The items that others have open. */
  #takenFrom(viewer: string | undefined): Set<string> {
    for (const [other, { until }] of this.#viewers) if (until < performance.now()) this.#viewers.delete(other);
    return new Set([...this.#viewers].flatMap(([other, { key }]) => (other === viewer ? [] : key)));
  }
}

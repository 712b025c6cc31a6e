import { type Content, type Html, html } from "../report/html.js";
import { projectStory, readStory } from "../report/project-page.js";
import { type Catalog, type Query, Queue } from "./catalog.js";
import { itemArticle } from "./item.js";
import { type ScreenContent, screen } from "./screen.js";

/** A page asks once a second, so one that has been silent for this long is closed or hidden. */
const PRESENCE_MS = 4000;
const MAX_VIEWS_KEPT = 8;
const VIEWS = ["waiting", "sample", "all", "overview"] as const;

type Params = Record<string, string | undefined>;

function queryIn({ view: named, q, status, failing }: Params, { kind, entries }: Catalog): Query {
  const hasQueue = kind === "batch" || entries.some(({ standing }) => standing === "waiting");
  const view = VIEWS.find((one) => one === named) ?? (hasQueue ? "waiting" : kind === "project" ? "overview" : "all");
  return view === "all" ? { view, q, status, failing } : { view };
}

/** Gives the function that makes each reviewer's screen. It steers reviewers to different items. */
export function screensOf(catalog: Catalog, token: string, runCommand?: string): (params: Params) => Promise<Html> {
  const viewers = new Map<string, { key: string; until: number }>();
  /** The latest items' markup is kept, since making it may run git and a page asks for it every second. */
  const views = new Map<string, Content>();

  const linkTo: ScreenContent["linkTo"] = (query) =>
    `?${new URLSearchParams([["token", token], ...Object.entries(query).filter(([, value]) => value)])}`;

  async function kept(state: unknown[], make: () => Promise<Content>): Promise<Content> {
    const key = JSON.stringify(state);
    const made = views.get(key) ?? (await make());
    views.set(key, made);
    if (views.size > MAX_VIEWS_KEPT) views.delete(views.keys().next().value as string);
    return made;
  }

  /** A project as its report tells it. */
  async function overview(): Promise<Content> {
    const { project, entries, loading } = catalog;
    if (!project || loading) return false;
    const keys = new Map(entries.map(({ place, key }) => [place.inProject?.number, key]));
    const link = (number: number | undefined, text: string): Content =>
      keys.has(number) ? html`<a href="${linkTo({ view: "all", item: keys.get(number) })}">${text}</a>` : text;
    return kept([project.updatedAt, project.status, keys.size], async () =>
      projectStory(await readStory(project), link),
    );
  }

  /** The items that others have open. */
  function takenFrom(viewer: string | undefined): Set<string> {
    for (const [other, { until }] of viewers) if (until < performance.now()) viewers.delete(other);
    return new Set([...viewers].flatMap(([other, { key }]) => (other === viewer ? [] : key)));
  }

  return async (params) => {
    void catalog.refresh();
    const { viewer } = params;
    const query = queryIn(params, catalog);
    const taken = takenFrom(viewer);
    const after = catalog.entries.find(({ key }) => key === params.after);
    const found =
      (await catalog.read(params.item ?? "")) ??
      (await catalog.read(new Queue(catalog, query).next(taken, { after, q: query.q })?.key ?? ""));
    let shown: ScreenContent["shown"];
    if (found) {
      const { entry, item } = found;
      if (viewer) viewers.set(viewer, { key: entry.key, until: performance.now() + PRESENCE_MS });
      const attempt = Number(params.attempt);
      const linkToAttempt = (number: number) => linkTo({ ...query, item: entry.key, attempt: String(number) });
      const context = { kind: catalog.kind, attempt, runCommand, linkTo: linkToAttempt };
      const { record, error, refused } = item;
      const state = [query, attempt, entry.key, entry.place.inProject, entry.standing, record?.seq, error, refused];
      const view = await kept(state, () => itemArticle(entry, item, context));
      shown = { entry, view, isTaken: !!viewer && taken.has(entry.key) };
    }
    const story = !shown && query.view === "overview" && (await overview());
    return screen({ catalog, query, queue: new Queue(catalog, query), shown, overview: story, linkTo });
  };
}

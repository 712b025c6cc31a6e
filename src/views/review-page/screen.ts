import { badge, type Content, type Html, html } from "../report/html.js";
import { spotChecksInWords, spotChecksOf } from "../spot-checks.js";
import { count, countBy, countsInWords, oneLine, unlistedInWords } from "../words.js";
import type { Catalog, Entry, Query, Queue } from "./catalog.js";

const PAGE_SIZE = 50;
const MAX_FILTER_OPTIONS = 200;

export interface ScreenContent {
  catalog: Catalog;
  query: Query;
  queue: Queue;
  shown?: { entry: Entry; view: Content; isTaken: boolean };
  /** The story of a project, where no item is shown. */
  overview: Content;
  /** The address of the page with this query. */
  linkTo: (query: Query & { item?: string; attempt?: string }) => string;
}

function filter(name: string, label: string, counts: Record<string, number>, chosen: string | undefined): Html {
  const values = new Set([...Object.keys(counts).sort().slice(0, MAX_FILTER_OPTIONS), ...(chosen ? [chosen] : [])]);
  const options = [...values].map(
    (value) =>
      html`<option value="${value}" ${value === chosen && "selected"}>${oneLine(value, 40)} (${count(counts[value] ?? 0)})</option>`,
  );
  return html`<select name="${name}" aria-label="${label}"><option value="">${label}: any</option>${options}</select>`;
}

function header({ catalog, query, linkTo }: ScreenContent): Html {
  const { entries, loading, failure, kind, name, unlisted } = catalog;
  const counts = countBy(entries, ({ standing }) => standing);
  const failures = entries.flatMap(({ failing }) => failing);
  const tab = (view: Query["view"], label: string) =>
    html`<a href="${linkTo({ view })}" ${view === query.view && html`aria-current="page"`}>${label}</a>`;
  const features = catalog.project && countBy(catalog.project.features, ({ status }) => status);
  const totals = features ? `Features: ${countsInWords(features)}` : countsInWords(counts);
  const standing = loading ? `Reading ${count(loading.done)} of ${count(loading.total)} items…` : totals;
  return html`<header><div class="title"><h1 dir="auto">${oneLine(name, 80)}</h1>
      <span class="quiet" id="standing" ${loading && "data-loading"}>${standing}</span>
      <label class="quiet name">Your name <input name="by" size="10" autocomplete="name"></label></div>
    <div class="bar"><nav aria-label="Views">${kind === "project" && tab("overview", "Overview")}${tab("waiting", `To review (${count(counts.waiting ?? 0)})`)}
      ${kind === "batch" && tab("sample", "Spot checks")}${tab("all", `${kind === "project" ? "Sprints" : "All"} (${count(entries.length)})`)}</nav>
      <input type="search" name="q" aria-label="Search every item" placeholder="Search every item">
      ${filter("status", "Status", counts, query.status)}${filter("failing", "Fails", countBy(failures, String), query.failing)}</div>
    ${!!unlisted && html`<p class="quiet" id="unlisted">${unlistedInWords(unlisted)}</p>`}
    ${failure && html`<p class="callout bad">${failure}</p>`}</header>`;
}

function list({ queue, query, shown, linkTo }: ScreenContent): Html {
  const { entries } = queue;
  const at = shown ? queue.positionOf(shown.entry) : 0;
  const isListed = entries[at]?.key === shown?.entry.key;
  const first = Math.floor(Math.max(0, Math.min(at, entries.length - 1)) / PAGE_SIZE) * PAGE_SIZE;
  const link = (entry: Entry | undefined, label: Content, more?: Content): Content =>
    entry && html`<a href="${linkTo({ ...query, item: entry.key })}" ${more}>${label}</a>`;
  const rows = entries.slice(first, first + PAGE_SIZE).map((entry) => {
    const check = entry.pass?.check && (entry.pass.check.isWrong ? "overturned" : "confirmed");
    const { inProject } = entry.place;
    const label = html`<strong dir="auto">${oneLine(inProject?.title ?? entry.id, 80)}</strong> ${query.view !== "waiting" && badge(check ?? entry.standing)}
      ${inProject && html`<span class="quiet story">${oneLine(entry.id, 80)}: ${inProject.story}</span>`}
      ${!(inProject && entry.isDone) && html`<span class="quiet" dir="auto">${oneLine(entry.message, 90)}</span>`}`;
    return html`<li id="row-${entry.key}">${link(entry, label, entry.key === shown?.entry.key && html`aria-current="true"`)}</li>`;
  });
  return html`<nav class="queue" aria-label="Items"><p class="steps quiet">
      <span id="position">${shown && isListed && `${count(at + 1)} of `}${count(entries.length)}${!(shown && isListed) && " listed"}</span>
      ${link(entries[at - 1], "Previous", html`data-key="k"`)} ${link(entries[isListed ? at + 1 : at], "Next", html`data-key="j"`)}</p>
    <ol>${first > 0 && html`<li>${link(entries[first - 1], "Earlier items")}</li>`}${rows}
      ${first + PAGE_SIZE < entries.length && html`<li>${link(entries[first + PAGE_SIZE], "More items")}</li>`}</ol></nav>`;
}

function nothingToShow({ catalog, query }: ScreenContent): string {
  if (catalog.loading) return "Still reading the items…";
  if (query.view === "all") return catalog.entries.length > 0 ? "No item matches." : "No item has begun yet.";
  return query.view === "sample" ? "No pass is left to check." : "Nothing is waiting for a person.";
}

/**
 * All of the page that the server keeps up to date. What comes and goes has a box that is always there, since an
 * element that appears before a field would make the update move that field.
 */
export function screen(given: ScreenContent): Html {
  const { catalog, query, queue, shown, overview } = given;
  const passes = query.view === "sample" && !catalog.loading && queue.entries.flatMap(({ pass }) => pass ?? []);
  return html`<div id="screen" data-view="${query.view}">${header(given)}${list(given)}<main><div>
    ${passes && html`<p class="callout info" id="rate">${spotChecksInWords(spotChecksOf(passes))}</p>`}
    ${shown?.isTaken && html`<p class="callout warn" id="taken">Someone else has this item open too.</p>`}</div>
    ${shown?.view || overview || html`<p class="nothing">${nothingToShow(given)}</p>`}</main></div>`;
}

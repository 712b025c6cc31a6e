import type { ProjectState, SprintEntry } from "../../jobs/project/state/state.js";
import type { ProjectRecord, ProjectSprint } from "../../jobs/project/types.js";
import { leadsToNotes } from "../../workspace/project-notes.js";
import type { SprintView } from "../sprint-view.js";
import { oneLine } from "../words.js";
import { fileChanges } from "./diffs.js";
import { Budget, badge, type Content, firstOf, type Html, html, prose, when } from "./html.js";

const MAX_INCIDENTS = 100;
const MAX_SUSPECTS = 5;

interface Sources {
  record: ProjectRecord;
  journal: ProjectState;
  /** Every sprint in order, and the view of each. */
  all: ProjectSprint[];
  views: (SprintView | undefined)[];
  link: (sprint: number, text: string) => Content;
}

interface Incident {
  time: string;
  label: string;
  /** Makes its text. Only the incidents that are shown are told, since each diff runs git. */
  tell: () => Promise<Content>;
}

/** Tells a project's incidents in words, each with its diff. */
class Teller {
  readonly #sources: Sources;
  readonly #budget = new Budget();
  readonly #descriptions: Map<string, string>;

  constructor(sources: Sources) {
    this.#sources = sources;
    this.#descriptions = new Map(
      sources.record.features.map(({ id, title, description }) => [id, title ?? description]),
    );
  }

  isFeature(id: string): boolean {
    return this.#descriptions.has(id);
  }

  #feature(id = ""): Html {
    const description = this.#descriptions.get(id);
    return html`feature ${oneLine(id, 40)}${description && ` (“${oneLine(description, 80)}”)`}`;
  }

  #sprint({ number }: SprintEntry): Content {
    return this.#sources.link(number, `Sprint ${number}`);
  }

  async #diff(title: string, from: string | undefined, to: string | undefined, ofList = false): Promise<Content> {
    const { all, journal } = this.#sources;
    const wanted = (path: string) => (path === journal.listPath) === ofList && !leadsToNotes(path);
    const diff = from && to && (await fileChanges(all[0]?.workDir as string, from, to, this.#budget, wanted));
    return diff && html`<p class="label">${title}</p>${diff}`;
  }

  /** What was committed between a feature's last pass and the check that found it broken. */
  #suspects(check: SprintEntry, key: string): { who: Content; title: string; from?: string; to?: string }[] {
    const earlier = this.#sources.journal.sprints.slice(0, check.number - 1);
    const lastPass = earlier.findLastIndex(({ end }) => end?.verified?.includes(key));
    let head = earlier[lastPass]?.end?.commit ?? earlier[lastPass]?.base;
    return [...earlier.slice(lastPass + 1), check].flatMap((sprint) => {
      const { base, end, featureId, number } = sprint;
      const outside = head !== undefined &&
        base !== head && { who: "A commit from outside the harness", title: "That commit", from: head, to: base };
      const own = featureId !== undefined &&
        (end?.status === "passed" || end?.status === "accepted") && {
          who: html`${this.#sprint(sprint)}, on ${this.#feature(featureId)},`,
          title: `What sprint ${number} changed`,
          from: base,
          to: end.commit,
        };
      head = end?.commit ?? base;
      return [outside, own].filter((suspect) => suspect !== false);
    });
  }

  async regression(check: SprintEntry, { key, id, evidence }: { key: string; id: string; evidence: string }) {
    const suspects = this.#suspects(check, key);
    const [shown, more] = firstOf(suspects.toReversed(), MAX_SUSPECTS, "earlier changes");
    const feature = this.#feature(id);
    const cause =
      suspects.length === 0
        ? html`<p>A check found ${feature} broken, with no commit since it last passed.</p>`
        : suspects.length === 1
          ? html`<p>${suspects[0]?.who} broke ${feature}.</p>`
          : html`<p>One of these broke ${feature}, which was not checked between them:</p>
            <ul>${shown.map(({ who, title }) => html`<li>${who} shown under “${title}”</li>`)}</ul>${more}`;
    const fix = this.#sources.journal.sprints
      .slice(check.number)
      .find(({ keys, featureId, end }) => featureId !== undefined && keys[0] === key && end?.status === "passed");
    const diffs: Content[] = [];
    for (const { title, from, to } of shown) diffs.push(await this.#diff(title, from, to));
    return html`${cause}<p>${this.#sprint(check)} found it: ${prose(evidence)}</p>
      <p>${fix ? html`${this.#sprint(fix)} fixed it.` : "No sprint has fixed it."}</p>
      ${diffs}${fix && (await this.#diff(`The fix in sprint ${fix.number}`, fix.base, fix.end?.commit))}`;
  }

  /** A break that the sprint's own review caught. */
  async caught(sprint: SprintEntry, id: string, reviews: SprintView["reviewed"]): Promise<Content> {
    const first = reviews.findIndex(({ tally }) => tally.failed.includes(id));
    const [before, broke] = [reviews[first - 1], reviews[first]];
    const fix = reviews.slice(first).find(({ tally }) => tally.passed);
    const ending = sprint.end?.status === "accepted" ? "A person accepted the work." : "That work was not committed.";
    return html`<p>${this.#sprint(sprint)}, on ${this.#feature(sprint.featureId)}, broke ${this.#feature(id)} in
      attempt ${broke?.number}. ${fix ? `Attempt ${fix.number} fixed it before the commit.` : ending}</p>
      ${await this.#diff(`What attempt ${broke?.number} changed`, before?.snapshot ?? sprint.base, broke?.snapshot)}
      ${await this.#diff("The fix", broke?.snapshot, fix?.snapshot)}`;
  }

  async tampering({ time, featureId, message, ref }: ProjectRecord["tampering"][number]): Promise<Content> {
    const sprint = this.#sources.journal.sprints.findLast(({ startedAt }) => startedAt <= time);
    const task = featureId !== undefined && html`, on ${this.#feature(featureId)},`;
    return html`${sprint && html`<p>${this.#sprint(sprint)}${task} tampered with the feature list.</p>`}
      <p>${prose(message)} <code>${ref}</code></p>${await this.#diff("What was undone", `${ref}^`, ref, true)}`;
  }
}

/** Which feature broke which and what fixed it, which sprint tampered, and what was set aside. Latest first. */
export async function incidents(sources: Sources): Promise<Content> {
  const { record, journal, views } = sources;
  const teller = new Teller(sources);
  const inSprint = (sprint: SprintEntry, index: number): Incident[] => {
    const time = sprint.end?.time ?? sprint.startedAt;
    const reviews = sprint.featureId === undefined ? [] : (views[index]?.reviewed ?? []);
    const others = [...new Set(reviews.flatMap(({ tally }) => tally.failed))].filter(
      (id) => id !== sprint.featureId && teller.isFeature(id),
    );
    return [
      ...(sprint.end?.broken ?? []).map((one) => ({
        time,
        label: "regressed",
        tell: () => teller.regression(sprint, one),
      })),
      ...others.map((id) => ({ time, label: "caught", tell: () => teller.caught(sprint, id, reviews) })),
    ];
  };
  const list: Incident[] = [
    ...journal.sprints.flatMap(inSprint),
    ...record.tampering.map((one) => ({ time: one.time, label: "undone", tell: () => teller.tampering(one) })),
    ...record.kept.map(({ time, message, ref }) => ({
      time,
      label: "set aside",
      tell: async () => html`<p>${prose(message)} <code>${ref}</code></p>`,
    })),
  ].sort((a, b) => (a.time < b.time ? 1 : -1));
  const [shown, more] = firstOf(list, MAX_INCIDENTS, "earlier ones");
  const items: Html[] = [];
  for (const { time, label, tell } of shown) {
    items.push(html`<li>${badge(label)} <span class="quiet">${when(time)}</span>${await tell()}</li>`);
  }
  return items.length > 0 && html`<ol class="card log">${items}</ol>${more}`;
}

import type { ProjectState, SprintEntry } from "../../jobs/project/state/state.js";
import type { ProjectRecord, Tampering } from "../../jobs/project/types.js";
import { leadsToNotes } from "../../workspace/project-notes.js";
import type { SprintView } from "../sprint-view.js";
import { oneLine } from "../words.js";
import { fileChanges } from "./diffs.js";
import { Budget, badge, type Content, firstOf, type Html, html, prose, when } from "./html.js";

const MAX_INCIDENTS = 100;
const MAX_SUSPECTS = 5;

interface Incident {
  time: string;
  label: string;
  /** Makes its text. Only the incidents that are shown are told, since each diff runs git. */
  tell: () => Promise<Content>;
}

/** A change that may have broken a feature. One with no `sprint` was committed from outside. */
interface Suspect {
  sprint?: SprintEntry;
  title: string;
  from?: string;
  to?: string;
}

/** What was committed between a feature's last pass and the check that found it broken, latest first. */
function suspectsOf({ sprints }: ProjectState, check: SprintEntry, key: string): Suspect[] {
  const lastPass = sprints.slice(0, check.number - 1).findLastIndex(({ end }) => end?.verified?.includes(key));
  let head = sprints[lastPass]?.end?.commit ?? sprints[lastPass]?.base;
  const suspects: Suspect[] = [];
  for (const sprint of sprints.slice(lastPass + 1, check.number)) {
    const { base, end, featureId, number } = sprint;
    if (head !== undefined && base !== head) suspects.unshift({ title: "That commit", from: head, to: base });
    if (featureId !== undefined && (end?.status === "passed" || end?.status === "accepted"))
      suspects.unshift({ sprint, title: `What sprint ${number} changed`, from: base, to: end.commit });
    head = end?.commit ?? base;
  }
  return suspects;
}

/**
 * Which feature broke which and what fixed it, which sprint tampered, and what was set aside. Latest first.
 * `views` has one for each sprint of the journal.
 */
export async function incidents(
  record: ProjectRecord,
  journal: ProjectState,
  views: (SprintView | undefined)[],
  link: (sprint: number, text: string) => Content,
): Promise<Content> {
  const budget = new Budget();
  const workDir = (record.sprints[0] ?? record.checks[0])?.workDir as string;
  const descriptions = new Map(record.features.map(({ id, title, description }) => [id, title ?? description]));

  function feature(id: string): Html {
    const description = descriptions.get(id);
    return html`feature ${oneLine(id, 40)}${description && ` (“${oneLine(description, 80)}”)`}`;
  }
  const named = ({ number }: SprintEntry): Content => link(number, `Sprint ${number}`);
  const withTask = (sprint: SprintEntry, id: string | undefined): Html =>
    html`${named(sprint)}${id !== undefined && html`, on ${feature(id)},`}`;

  async function diff(
    title: string,
    from: string | undefined,
    to: string | undefined,
    ofList = false,
  ): Promise<Content> {
    const wanted = (path: string) => (path === journal.listPath) === ofList && !leadsToNotes(path);
    const changes = from && to && (await fileChanges(workDir, from, to, budget, wanted));
    return changes && html`<p class="label">${title}</p>${changes}`;
  }

  async function regression(check: SprintEntry, { key, id, evidence }: { key: string; id: string; evidence: string }) {
    const [suspects, more] = firstOf(suspectsOf(journal, check, key), MAX_SUSPECTS, "earlier changes");
    const who = ({ sprint }: Suspect) =>
      sprint ? withTask(sprint, sprint.featureId) : "A commit from outside the harness";
    const cause =
      suspects.length === 0
        ? html`<p>A check found ${feature(id)} broken, with no commit since it last passed.</p>`
        : suspects.length === 1
          ? html`<p>${suspects.map(who)} broke ${feature(id)}.</p>`
          : html`<p>One of these broke ${feature(id)}, which was not checked between them:</p>
            <ul>${suspects.map((one) => html`<li>${who(one)} shown under “${one.title}”</li>`)}</ul>${more}`;
    const fix = journal.sprints
      .slice(check.number)
      .find(({ keys, featureId, end }) => featureId !== undefined && keys[0] === key && end?.status === "passed");
    const diffs: Content[] = [];
    for (const { title, from, to } of suspects) diffs.push(await diff(title, from, to));
    return html`${cause}<p>${named(check)} found it: ${prose(evidence)}</p>
      <p>${fix ? html`${named(fix)} fixed it.` : "No sprint has fixed it."}</p>
      ${diffs}${fix && (await diff(`The fix in sprint ${fix.number}`, fix.base, fix.end?.commit))}`;
  }

  /** A break that the sprint's own review caught. */
  async function caught(sprint: SprintEntry, id: string, reviews: SprintView["reviewed"]): Promise<Content> {
    const first = reviews.findIndex(({ tally }) => tally.failed.includes(id));
    const [before, broke] = [reviews[first - 1], reviews[first]];
    const fix = reviews.slice(first).find(({ tally }) => tally.passed);
    const ending = sprint.end?.status === "accepted" ? "A person accepted the work." : "That work was not committed.";
    return html`<p>${withTask(sprint, sprint.featureId)} broke ${feature(id)} in
      attempt ${broke?.number}. ${fix ? `Attempt ${fix.number} fixed it before the commit.` : ending}</p>
      ${await diff(`What attempt ${broke?.number} changed`, before?.snapshot ?? sprint.base, broke?.snapshot)}
      ${await diff("The fix", broke?.snapshot, fix?.snapshot)}`;
  }

  async function tampering({ time, featureId, message, ref }: Tampering): Promise<Content> {
    const sprint = journal.sprints.findLast(({ startedAt }) => startedAt <= time);
    return html`${sprint && html`<p>${withTask(sprint, featureId)} tampered with the feature list.</p>`}
      <p>${prose(message)} <code>${ref}</code></p>${await diff("What was undone", `${ref}^`, ref, true)}`;
  }

  const list: Incident[] = [];
  for (const [index, sprint] of journal.sprints.entries()) {
    const { featureId, end, startedAt } = sprint;
    const time = end?.time ?? startedAt;
    for (const one of end?.broken ?? []) list.push({ time, label: "regressed", tell: () => regression(sprint, one) });
    const reviews = featureId === undefined ? [] : (views[index]?.reviewed ?? []);
    for (const id of new Set(reviews.flatMap(({ tally }) => tally.failed))) {
      if (id !== featureId && descriptions.has(id))
        list.push({ time, label: "caught", tell: () => caught(sprint, id, reviews) });
    }
  }
  for (const one of record.tampering) list.push({ time: one.time, label: "undone", tell: () => tampering(one) });
  for (const { time, message, ref } of record.kept)
    list.push({ time, label: "set aside", tell: async () => html`<p>${prose(message)} <code>${ref}</code></p>` });
  list.sort((a, b) => (a.time < b.time ? 1 : -1));
  const [shown, more] = firstOf(list, MAX_INCIDENTS, "earlier ones");
  const items: Html[] = [];
  for (const { time, label, tell } of shown) {
    items.push(html`<li>${badge(label)} <span class="quiet">${when(time)}</span>${await tell()}</li>`);
  }
  return items.length > 0 && html`<ol class="card log">${items}</ol>${more}`;
}

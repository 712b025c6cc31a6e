import { messageOf } from "../../core/errors.js";
import { readSprint } from "../../sprint/read-sprint.js";
import { count, oneLine } from "../format.js";
import { type AttemptHistory, addByStep, noUsageByStep, readHistory, type UsageByStep } from "../history.js";
import { spendByRole } from "../wording.js";
import { folded } from "./attempts.js";
import { Budget } from "./budget.js";
import { asPercent, costChart, grouped, lineChart, mean } from "./charts.js";
import { type Content, type Html, html } from "./html.js";
import { badge, leftOut, when } from "./parts.js";
import { callout, sprintParts } from "./sprint-page.js";

export const MAX_SPRINTS_IN_FULL = 40;
const LATEST_ATTEMPTS_SHOWN = 4;
const MAX_GROUPS = 40;

/** A summary of one sprint, small enough to keep for thousands. */
export interface Digest {
  usage: UsageByStep;
  unpricedTokens: number;
  asked: boolean;
  reviews: (NonNullable<AttemptHistory["verdicts"]> & Pick<AttemptHistory, "number" | "snapshot">)[];
}

/** Undefined if it cannot be read: one damaged sprint must not hide the rest. */
export async function digestOf(workDir: string): Promise<Digest | undefined> {
  const history = await readHistory(workDir).catch(() => undefined);
  if (!history) return undefined;
  const { usage, unpricedTokens, asked, attempts } = history;
  const reviews = attempts.flatMap(({ verdicts, number, snapshot }) =>
    verdicts ? { ...verdicts, number, snapshot } : [],
  );
  return { usage, unpricedTokens, asked, reviews };
}

export function spendOfAll(digests: Digest[]): string {
  const usage = noUsageByStep();
  for (const digest of digests) addByStep(usage, digest.usage);
  return spendByRole(
    usage,
    digests.reduce((total, { unpricedTokens }) => total + unpricedTokens, 0),
  );
}

/** Groups of five or more once there are enough, since single verdicts hide a trend in their noise. */
export const smoothed = <T>(list: T[]): T[][] =>
  grouped(list, Math.min(MAX_GROUPS, Math.max(4, Math.floor(list.length / 5))));

export const shortTime = (time: string | undefined): string => (time ? when(time).slice(5, 19) : "");

/** Every review counts, not each sprint's last alone: those nearly all pass, however the judge drifts. */
export function scoresOverTime(digests: Digest[]): Content {
  const reviews = digests.flatMap((digest) => digest.reviews).sort((a, b) => (a.time < b.time ? -1 : 1));
  const groups = smoothed(reviews);
  return lineChart({
    title: "The judge's scores over time",
    labels: groups.map((group) => shortTime(group[0]?.time)),
    series: [
      {
        name: "Criteria passing",
        values: groups.map((group) => mean(group.map(({ passing, total }) => passing / total))),
      },
      { name: "Mean score", values: groups.map((group) => mean(group.flatMap(({ scores }) => scores))) },
    ],
    format: asPercent,
    top: 1,
  });
}

export function costOverTime(per: string, digests: Digest[]): Content {
  const timed = digests.filter(({ reviews }) => reviews.length > 0);
  const timeOf = (digest?: Digest) => digest?.reviews[0]?.time ?? "";
  const groups = grouped(
    timed.sort((a, b) => (timeOf(a) < timeOf(b) ? -1 : 1)),
    MAX_GROUPS,
  );
  const labels = groups.map((group) => shortTime(timeOf(group[0])));
  return costChart(
    per,
    labels,
    groups.map((group) => group.map(({ usage }) => usage)),
  );
}

export interface Listed {
  title: string;
  status: string;
  workDir: string;
  anchor: string;
  /** The commit that it started from, in a project. */
  start?: string;
}

/** The first sprints of `list` in full, each folded away, and the anchors of those. */
export async function sprintsInFull(list: Listed[]): Promise<{ cards: Content; anchors: Set<string> }> {
  const budget = new Budget();
  const shown = list.slice(0, MAX_SPRINTS_IN_FULL);
  const cards: Html[] = [];
  for (const { title, status, workDir, anchor, start } of shown) {
    let body: Content;
    try {
      const record = await readSprint(workDir);
      const parts = await sprintParts(record, anchor, budget, LATEST_ATTEMPTS_SHOWN, start);
      const objective = folded("Objective", record.contract?.objective, budget);
      body = [callout(record), objective, parts.grid, parts.attempts, parts.screenshots, parts.log];
    } catch (error) {
      body = html`<p class="callout bad">${messageOf(error)}</p>`;
    }
    cards.push(html`<details class="card"><summary>${badge(status)} <strong dir="auto">${oneLine(title)}</strong></summary>
      <div><p class="quiet place" id="${anchor}"><code>${workDir}</code></p>${body}</div></details>`);
  }
  const more = list.length - cards.length;
  const rest = `${count(more)} more are not shown in full. harness-kit review shows every one.`;
  return { cards: [cards, more > 0 && leftOut(rest)], anchors: new Set(shown.map(({ anchor }) => anchor)) };
}

import { basename } from "node:path";
import pMap from "p-map";
import { messageOf } from "../../core/errors.js";
import { plural } from "../../core/text.js";
import { type Address, placeOf, sprintAt } from "../../sprint/place.js";
import { readRecord, type SprintRecord } from "../../sprint/read-sprint.js";
import { READ_AHEAD } from "../rows.js";
import { answersTo, readView, type SprintView, tallyOf } from "../sprint-view.js";
import {
  count,
  duration,
  explain,
  NOT_YET_JUDGED,
  oneLine,
  sentence,
  shellWord,
  spend,
  spendByRole,
} from "../words.js";
import { screenshotsByAttempt } from "./attachments.js";
import { attemptCard, chooseRows, folded, grid } from "./attempts.js";
import { charts, costChart, grouped, scoreChart, sum } from "./charts.js";
import { startOf } from "./diffs.js";
import { Budget, badge, type Content, firstOf, type Html, html, leftOut, page, prose, section, tiles } from "./html.js";
import { eventLog, isLogged } from "./log.js";

/** How many of the latest attempts are shown in a sprint's own report, and where it is one of many. */
const LATEST_ATTEMPTS = { alone: 20, amongMany: 4 };
const MAX_SPRINTS_IN_FULL = 40;

/** The parts of a page on one sprint. `all` has them in one piece. */
type SprintParts = Record<"grid" | "attempts" | "screenshots" | "log" | "all", Content> & { view: SprintView };

/** The first attempt, the best, and the `latest` ones, in full. Links within them begin with `anchor`. */
export async function sprintParts(
  record: SprintRecord,
  address: Address,
  budget: Budget,
  { anchor = "", latest = LATEST_ATTEMPTS.amongMany, start = startOf(record) },
): Promise<SprintParts> {
  const { workDir, bestAttempt } = record;
  const criteria = record.contract?.criteria ?? [];
  const isShown = (number: number) => number === 1 || number === bestAttempt || number > record.attempts - latest;
  // An attempt's diff needs the one before it.
  const keepsAttempt = (number: number) => isShown(number) || isShown(number + 1);
  const view = await readView(address, { keepsAttempt, keepsEvent: isLogged });
  const shown = view.attempts.filter(({ number }) => isShown(number));
  const [rows, moreRows] = chooseRows(criteria, shown);
  const context = { workDir, criteria, rows, anchor, start, budget };
  const cards: Content[] = [];
  // The newest is made first, so that if the page runs out of room, the old attempts are the ones shortened.
  for (const attempt of shown.toReversed()) {
    const isOpen = attempt.number === (bestAttempt ?? shown.at(-1)?.number);
    cards.unshift(await attemptCard(attempt, view.attempts[attempt.number - 2], isOpen, context));
  }
  const hidden = view.attempts.length - shown.length;
  const more =
    hidden > 0 &&
    leftOut(`${plural(hidden, "earlier attempt")} left out${workDir ? "; each has its review-NN.md" : ""}.`);
  const parts = {
    grid: criteria.length > 0 && [grid(shown, bestAttempt, context), moreRows, more],
    attempts: cards,
    screenshots: await screenshotsByAttempt(workDir, shown, budget),
    log: eventLog(view, budget),
  };
  return { ...parts, all: Object.values(parts), view };
}

const ANSWER_FLAGS: Record<string, string> = { edit: " --output FILE", retry: ' --note "what to change"' };

function callout(record: SprintRecord, { workDir }: Address): Content {
  const { error, purged } = record;
  if (purged) return html`<p class="callout idle">This sprint was purged: only its status and spend are left.</p>`;
  const why = error !== undefined && html`<p>${prose(error.message)}</p>`;
  const commands = answersTo(record)?.map(
    (decision) => `harness-kit answer ${shellWord(workDir)} ${decision}${ANSWER_FLAGS[decision] ?? ""}`,
  );
  if (!commands) return why && html`<div class="callout warn">${why}<p>Fix that, and run it again.</p></div>`;
  return html`<div class="callout warn">${why}<p>It needs one of these answers:</p><pre>${commands.join("\n")}</pre></div>`;
}

function attemptCharts({ attempts }: SprintView): Content {
  const groups = grouped(attempts);
  const labels = groups.map((group) => String(group.at(-1)?.number));
  const tallies = groups.map((group) => group.flatMap(({ tally }) => tally ?? []));
  return charts(scoreChart("Scores by attempt", labels, tallies), costChart("attempt", labels, groups));
}

export async function sprintPage(record: SprintRecord, address: Address): Promise<string> {
  const { contract, usage, bestAttempt } = record;
  const review = record.notYetJudged ? undefined : record.review;
  const parts = await sprintParts(record, address, new Budget(), { latest: LATEST_ATTEMPTS.alone });
  const { view } = parts;
  const objective = contract?.objective.trim() ?? "";
  // An objective that is JSON would make a poor heading, so the directory's name is used.
  const firstLine = /^(\{\s*"|\[\s*["{[])/.test(objective) ? basename(address.workDir) : objective.split("\n", 1)[0];
  const title = firstLine || "A sprint with no contract";
  const regressions = sum(view.attempts.map(({ regressed }) => regressed.length));
  const [constraints, more] = firstOf(contract?.constraints ?? [], 100, "constraints");
  const body = [
    callout(record, address),
    record.editedBy &&
      html`<p class="callout info">The output is as ${record.editedBy} edited it. ${record.notYetJudged && NOT_YET_JUDGED}</p>`,
    tiles([
      {
        label: "Criteria passing",
        value: review ? `${tallyOf(review).passing} of ${count(review.items.length)}` : "–",
        remark: review && `in attempt ${bestAttempt}, the best`,
      },
      { label: "Attempts", value: count(record.attempts), remark: plural(regressions, "regression") },
      { label: "Cost", value: spend(usage), remark: spendByRole([view]) },
      { label: "Running time", value: duration(record.activeMs), remark: `began ${record.startedAt.slice(0, 10)}` },
    ]),
    section("Criteria by attempt", parts.grid),
    section("Scores and cost", attemptCharts(view)),
    section("Evidence and changes", parts.attempts),
    section("Screenshots by attempt", parts.screenshots),
    section("Notes, retries, resets and decisions", parts.log),
    section(
      "The task",
      objective !== oneLine(title, 160) && objective && html`<p>${prose(objective, 20_000)}</p>`,
      constraints.length > 0 &&
        html`<h3>Constraints</h3><ul>${constraints.map((one) => html`<li>${prose(one)}</li>`)}</ul>`,
      more,
    ),
  ];
  const summary = sentence(explain(record));
  return page({ kind: "Sprint", title, status: record.status, summary, dir: address.workDir, body });
}

/** Reads the views of many sprints. One that cannot be read is undefined, so that it does not hide the rest. */
export const readViews = (sprints: Address[]): Promise<(SprintView | undefined)[]> =>
  pMap(sprints, (sprint) => readView(sprint).catch(() => undefined), READ_AHEAD);

interface Listed extends Address {
  title: string;
  status: string;
  anchor: string;
  /** The commit that it started from, in a project. */
  start?: string;
}

/** The first sprints of `list` in full, each folded away, and the anchors of those. */
export async function sprintsInFull(list: Listed[]): Promise<{ cards: Content; anchors: Set<string> }> {
  const budget = new Budget();
  const shown = list.slice(0, MAX_SPRINTS_IN_FULL);
  const cards: Html[] = [];
  for (const { title, status, anchor, start, ...address } of shown) {
    let body: Content;
    try {
      const record = await readRecord(placeOf("writeReport", sprintAt(address)));
      const parts = await sprintParts(record, address, budget, { anchor, start });
      const objective = folded("Objective", record.contract?.objective, budget);
      body = [callout(record, address), objective, parts.all];
    } catch (error) {
      body = html`<p class="callout bad">${messageOf(error)}</p>`;
    }
    cards.push(html`<details class="card"><summary>${badge(status)} <strong dir="auto">${oneLine(title)}</strong></summary>
      <div><p class="quiet place" id="${anchor}"><code>${address.workDir}</code></p>${body}</div></details>`);
  }
  const more = list.length - cards.length;
  const rest = `${count(more)} more are not shown in full. harness-kit review shows every one.`;
  return { cards: [cards, more > 0 && leftOut(rest)], anchors: new Set(shown.map(({ anchor }) => anchor)) };
}

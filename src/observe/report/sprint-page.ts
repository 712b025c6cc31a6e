import { basename } from "node:path";
import { plural } from "../../core/text.js";
import type { SprintRecord } from "../../sprint/read-sprint.js";
import { isProjectSprint } from "../../stores/directory/read.js";
import { count, duration, oneLine, shellWord, spend } from "../format.js";
import { readHistory, type SprintHistory } from "../history.js";
import { explain, sentence, spendByRole } from "../wording.js";
import { screenshotsByAttempt } from "./attachments.js";
import { attemptCard } from "./attempts.js";
import { Budget } from "./budget.js";
import { asPercent, charts, costChart, grouped, lineChart, mean } from "./charts.js";
import { startOf } from "./diffs.js";
import { chooseRows, grid } from "./grid.js";
import { type Content, html, prose } from "./html.js";
import { EventLog } from "./log.js";
import { firstOf, leftOut, page, section, tiles } from "./parts.js";

const LATEST_ATTEMPTS_SHOWN = 20;

export interface SprintParts {
  history: SprintHistory;
  grid: Content;
  attempts: Content;
  screenshots: Content;
  log: Content;
}

/** The first attempt, the best, and the `latest` ones, in full. Links within them begin with `anchor`. */
export async function sprintParts(
  record: SprintRecord,
  anchor: string,
  budget: Budget,
  latest: number,
  start = startOf(record),
): Promise<SprintParts> {
  const { workDir, bestAttempt } = record;
  const criteria = record.contract?.criteria ?? [];
  const isShown = (number: number) => number === 1 || number === bestAttempt || number > record.attempts - latest;
  const log = new EventLog();
  const history = await readHistory(workDir, {
    keeps: (number) => isShown(number) || isShown(number + 1),
    onEvent: log.add,
  });
  const shown = history.attempts.filter(({ number }) => isShown(number));
  const context = { workDir, criteria, rows: chooseRows(criteria, shown)[0], anchor, start, budget };
  const cards: Content[] = [];
  // Newest first, so that if the page runs out of room, the old attempts are the ones shortened.
  for (const attempt of shown.toReversed()) {
    const isOpen = attempt.number === (bestAttempt ?? shown.at(-1)?.number);
    cards.unshift(await attemptCard(attempt, history.attempts[attempt.number - 2], isOpen, context));
  }
  const hidden = history.attempts.length - shown.length;
  const more = hidden > 0 && leftOut(`${plural(hidden, "earlier attempt")} left out; each has its review-NN.md.`);
  return {
    history,
    grid: criteria.length > 0 && [grid(criteria, shown, bestAttempt, anchor), more],
    attempts: cards,
    screenshots: await screenshotsByAttempt(workDir, shown, budget),
    log: log.render(budget),
  };
}

export function callout({ reason, error, workDir, purged }: SprintRecord): Content {
  if (purged) return html`<p class="callout idle">This sprint was purged: only its status and spend are left.</p>`;
  const why = error !== undefined && html`<p>${prose(error.message)}</p>`;
  if (reason !== "needs-human")
    return why && html`<div class="callout warn">${why}<p>Fix that, and run it again.</p></div>`;
  const edit = isProjectSprint(workDir) ? [] : ["edit --output FILE"];
  const commands = ["accept", ...edit, "reject", 'retry --note "what to change"'].map(
    (decision) => `harness-kit answer ${shellWord(workDir)} ${decision}`,
  );
  return html`<div class="callout warn">${why}<p>It needs one of these answers:</p><pre>${commands.join("\n")}</pre></div>`;
}

function attemptCharts({ attempts }: SprintHistory): Content {
  const groups = grouped(attempts);
  const labels = groups.map((group) => String(group.at(-1)?.number));
  const judged = groups.map((group) => group.flatMap(({ verdicts }) => verdicts ?? []));
  const scores = lineChart({
    title: "Scores by attempt",
    labels,
    series: [
      { name: "Criteria passing", values: judged.map((all) => mean(all.map(({ passing, total }) => passing / total))) },
      { name: "Mean score", values: judged.map((all) => mean(all.flatMap((one) => one.scores))) },
    ],
    format: asPercent,
    top: 1,
  });
  const usage = groups.map((group) => group.map((attempt) => attempt.usage));
  return charts(scores, costChart("attempt", labels, usage));
}

export async function sprintPage(record: SprintRecord): Promise<string> {
  const { contract, review, usage, bestAttempt } = record;
  const parts = await sprintParts(record, "", new Budget(), LATEST_ATTEMPTS_SHOWN);
  const { history } = parts;
  const objective = contract?.objective.trim() ?? "";
  // An objective that is data makes no heading.
  const firstLine = /^(\{\s*"|\[\s*["{[])/.test(objective) ? basename(record.workDir) : objective.split("\n", 1)[0];
  const title = firstLine || "A sprint with no contract";
  const passing = review?.items.filter(({ status }) => status === "pass").length;
  const regressions = history.attempts.reduce((total, { regressed }) => total + regressed.length, 0);
  const [constraints, more] = firstOf(contract?.constraints ?? [], 100, "constraints");
  const body = [
    callout(record),
    record.editedBy && html`<p class="callout info">The output is as ${record.editedBy} edited it.</p>`,
    tiles([
      {
        label: "Criteria passing",
        value: review ? `${passing} of ${count(review.items.length)}` : "–",
        remark: review && `in attempt ${bestAttempt}, the best`,
      },
      { label: "Attempts", value: count(record.attempts), remark: plural(regressions, "regression") },
      { label: "Cost", value: spend(usage), remark: spendByRole(history.usage, history.unpricedTokens) },
      { label: "Running time", value: duration(record.activeMs), remark: `began ${record.startedAt.slice(0, 10)}` },
    ]),
    section("Criteria by attempt", parts.grid),
    section("Scores and cost", attemptCharts(history)),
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
  return page({
    kind: "Sprint",
    title,
    status: record.status,
    summary: sentence(explain(record)),
    dir: record.workDir,
    body,
  });
}

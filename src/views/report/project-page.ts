import { basename } from "node:path";
import { groupBy } from "../../core/lists.js";
import { plural } from "../../core/text.js";
import type { ProjectRecord, ProjectSprint } from "../../jobs/project/types.js";
import { projectJournal } from "../project-sprints.js";
import { totalOf } from "../sprint-view.js";
import {
  count,
  countBy,
  countsInWords,
  duration,
  oneLine,
  projectMessage,
  shellWord,
  spend,
  spendByRole,
} from "../words.js";
import { charts, costOverTime, grouped, lineChart, scoresOverTime, shortTime, sum } from "./charts.js";
import { anchorOf, badge, type Content, firstOf, html, leftOut, page, section, table, tiles } from "./html.js";
import { incidents } from "./incidents.js";
import { readViews, sprintsInFull } from "./sprint-page.js";

const MAX_FEATURES = 2000;
const MAX_UNFOLDED = 30;

/** The passes are counted back from today's list, since some features may have passed before the harness came. */
function featuresOverTime({ features, startedAt }: ProjectRecord, all: ProjectSprint[]): Content {
  const passing = new Set(features.filter(({ passes }) => passes).map(({ id }) => id));
  const known = new Set(features.map(({ id }) => id));
  const points: { time: string; passing: number }[] = [];
  for (const { endedAt, status, featureId, broken = [] } of all.toReversed()) {
    const built = status === "passed" && featureId !== undefined;
    if (!endedAt || (featureId === undefined && broken.length === 0)) continue;
    points.push({ time: endedAt, passing: passing.size });
    if (built) passing.delete(featureId);
    for (const id of broken) if (known.has(id)) passing.add(id);
  }
  const shown = [
    { time: startedAt, passing: passing.size },
    ...grouped(points.reverse()).flatMap((group) => group.slice(-1)),
  ];
  return lineChart({
    title: "Features over time",
    labels: shown.map(({ time }) => shortTime(time)),
    series: [{ name: "Passing", values: shown.map((point) => point.passing) }],
    format: count,
    top: Math.max(2, Math.ceil(features.length / 2) * 2),
  });
}

/** A repair is made after a feature has passed, so it is no attempt at building it. */
function attemptsIn(sprints: ProjectSprint[], inWords: (attempts: number) => string): string {
  const repairs = sprints.filter(({ kind }) => kind === "repair").length;
  const attempts = sum(sprints.map((sprint) => (sprint.kind === "repair" ? 0 : sprint.attempts)));
  return `${inWords(attempts)}${repairs > 0 ? `, and ${plural(repairs, "later repair")}` : ""}`;
}

type Link = (sprint: number | undefined, text: string) => Content;

/** What the report and the review page both read of a project. */
export async function readStory(record: ProjectRecord) {
  const all = [...record.sprints, ...record.checks].sort((a, b) => a.number - b.number);
  const read = await readViews(all);
  const unread = all.filter((sprint, index) => !read[index] && sprint.endedAt);
  return { record, all, read, unread, journal: await projectJournal(record) };
}

/** A project's figures, charts, features and incidents. `link` leads to a sprint. */
export async function projectStory(story: Awaited<ReturnType<typeof readStory>>, link: Link): Promise<Content> {
  const { record, all, read, unread, journal } = story;
  const { dir, features, sprints, usage } = record;
  const views = read.filter((view) => view !== undefined);
  const byFeature = groupBy(sprints, ({ featureId }) => featureId);
  const listOf = (...statuses: string[]): Content => {
    const list = features.filter(({ status }) => statuses.includes(status));
    const [shown, more] = firstOf(list, MAX_FEATURES, "features");
    const rows = shown.map(({ id, description, status }) => {
      const own = byFeature.get(id) ?? [];
      const cost = spend(totalOf(own.map((sprint) => sprint.usage)));
      return [
        html`<code id="feature-${anchorOf(id)}">${oneLine(id, 40)}</code> ${link(own.at(-1)?.number, oneLine(description))}`,
        badge(status),
        own.length > 0 && attemptsIn(own, count),
        own.length > 0 && html`<span class="nowrap">${cost}</span>`,
      ];
    });
    const body = [table(["Feature", "Status", "Attempts", "Cost"], rows), more];
    if (list.length <= MAX_UNFOLDED) return body;
    return html`<details><summary>Show ${plural(list.length, "feature")}</summary>${body}</details>`;
  };

  const counts = countBy(features, ({ status }) => status);
  return [
    record.waiting &&
      html`<div class="callout warn"><p>${oneLine(record.waiting.title)} waits for a person. To see the answers that it takes:</p>
        <pre>harness-kit status ${shellWord(dir)}</pre></div>`,
    tiles([
      {
        label: "Features passing",
        value: `${count(counts.passed ?? 0)} of ${count(features.length)}`,
        remark: countsInWords(counts),
      },
      {
        label: "Sprints",
        value: count(sprints.length),
        remark: attemptsIn(sprints, (attempts) => plural(attempts, "attempt")),
      },
      { label: "Cost", value: spend(usage), remark: spendByRole(views) },
      { label: "Running time", value: duration(record.activeMs), remark: `began ${record.startedAt.slice(0, 10)}` },
    ]),
    section(
      "Over time",
      // The scores are not smoothed, since that would hide the one check that failed.
      charts(featuresOverTime(record, all), scoresOverTime(views, grouped), costOverTime("sprint", views)),
      unread.length > 0 &&
        leftOut(`${plural(unread.length, "sprint")} could not be read, and the charts leave that out.`),
    ),
    section("Open features", listOf("building", "waiting", "failed", "blocked", "accepted")),
    section("Regressions and work set aside", journal && (await incidents(record, journal, read, link))),
    section("Passed", listOf("passed")),
    section("Not begun", listOf("pending", "skipped")),
  ];
}

export async function projectPage(record: ProjectRecord): Promise<string> {
  const story = await readStory(record);
  const { all, unread, journal } = story;
  const { dir, status } = record;
  const need = (sprint: ProjectSprint): number => {
    if (unread.includes(sprint)) return 4;
    return sprint.status === "waiting" ? 3 : sprint.status !== "passed" ? 2 : Number(sprint.attempts > 1);
  };
  const { cards, anchors } = await sprintsInFull(
    all
      .filter((one) => one.featureId !== undefined || one.status !== "passed" || unread.includes(one))
      .sort((a, b) => need(b) - need(a) || b.number - a.number)
      .map(({ number, title, status, workDir }) => ({
        title: `Sprint ${number}: ${title}`,
        status,
        workDir,
        anchor: `sprint-${number}`,
        start: journal?.sprints[number - 1]?.base,
      })),
  );
  const link: Link = (number, text) =>
    anchors.has(`sprint-${number}`) ? html`<a href="#sprint-${number}">${text}</a>` : text;
  const body = [await projectStory(story, link), section("Sprints in full", cards)];
  const summary = oneLine(projectMessage(record), 1000);
  return page({ kind: "Project", title: basename(dir), status, summary, dir, body });
}

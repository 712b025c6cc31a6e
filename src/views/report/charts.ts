import type { StepName } from "../../core/journal/events.js";
import type { SprintView, Tally, UsageByStep } from "../sprint-view.js";
import { count, dollars } from "../words.js";
import { type Content, type Html, html, when } from "./html.js";

const MAX_POINTS = 60;
const MAX_GROUPS = 40;
const MAX_LABELS = 12;
const MAX_DOTS = 30;

interface Chart {
  title: string;
  /** A label for each point, left to right. */
  labels: string[];
  /** There are three series at most. A point with no value is skipped. */
  series: { name: string; values: (number | undefined)[] }[];
  format: (value: number) => string;
  /** The top of the scale. Default: a round number above the highest point. */
  top?: number;
}

export const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);
export const mean = (values: number[]): number | undefined =>
  values.length > 0 ? sum(values) / values.length : undefined;
export const asPercent = (share: number): string => `${Math.round(share * 100)}%`;

/** Puts neighbours in groups of equal size, so that a chart of any length stays readable. */
export function grouped<T>(list: readonly T[], most = MAX_POINTS): T[][] {
  const groups = Math.min(most, list.length);
  const edge = (index: number) => Math.floor((index * list.length) / groups);
  return Array.from({ length: groups }, (_, index) => list.slice(edge(index), edge(index + 1)));
}

function roundAbove(value: number): number {
  const unit = 10 ** Math.floor(Math.log10(value || 1));
  return ([1, 2, 4, 6, 8, 10].find((step) => step * unit >= value) ?? 10) * unit;
}

const at = (share: number): string => (share * 100).toFixed(2);

function frame({ title, labels, series, format }: Chart, top: number, marks: Content): Html {
  const rules = [0, 50, 100].map((y) => html`<line x1="0" x2="100%" y1="${y}%" y2="${y}%"/>`);
  const labelsEach = labels.length <= MAX_LABELS && labels.every((label) => label.length <= 4);
  const ticks = labelsEach ? labels : [...new Set([labels[0], labels.at(-1)])];
  const inWords = series.map(({ name, values }) => {
    const given = values.filter((value) => value !== undefined);
    return `${name} from ${format(given[0] ?? 0)} to ${format(given.at(-1) ?? 0)}`;
  });
  return html`<figure class="chart"><figcaption>${title}</figcaption>
    <ul class="legend quiet">${series.map(({ name }, index) => html`<li class="s${index}">${name}</li>`)}</ul>
    <div class="plot"><div class="y">${[top, top / 2, 0].map((value) => html`<span>${format(value)}</span>`)}</div>
    <svg role="img" aria-label="${title}: ${inWords.join("; ")}">${rules}${marks}</svg>
    <div class="x ${labelsEach && "each"}">${ticks.map((label) => html`<span>${label}</span>`)}</div></div></figure>`;
}

export function lineChart(given: Chart): Content {
  const chart = { ...given, series: given.series.filter(({ values }) => values.some((value) => value !== undefined)) };
  const { labels, series, format } = chart;
  if (series.length === 0) return false;
  const top = chart.top ?? roundAbove(Math.max(...series.flatMap(({ values }) => values.map((value) => value ?? 0))));
  const marks = series.map(({ name, values }, order) => {
    const points = values.flatMap((value, index) => {
      if (value === undefined) return [];
      const tip = `${labels[index]}: ${name} ${format(value)}`;
      return { x: at((index + 0.5) / labels.length), y: at(1 - value / top), tip };
    });
    const radius = labels.length > MAX_DOTS ? 2 : 3.5;
    // Only the line is stretched to fit, so that the dots stay round at any width.
    return html`<g class="s${order}"><svg viewBox="0 0 100 100" preserveAspectRatio="none">
      <polyline points="${points.map(({ x, y }) => `${x},${y}`).join(" ")}"/></svg>
      ${points.map(({ x, y, tip }) => html`<circle cx="${x}%" cy="${y}%" r="${radius}"><title>${tip}</title></circle>`)}</g>`;
  });
  return frame(chart, top, marks);
}

function stackedBars(chart: Chart): Content {
  const { labels, series, format } = chart;
  const heightAt = (index: number, layers: number) =>
    sum(series.slice(0, layers).map(({ values }) => values[index] ?? 0));
  const highest = Math.max(0, ...labels.map((_, index) => heightAt(index, series.length)));
  if (highest === 0) return false;
  const top = chart.top ?? roundAbove(highest);
  const width = Math.min(0.7 / labels.length, 0.14);
  const marks = series.map(({ name, values }, order) =>
    values.map((value, index) => {
      const [x, y] = [at((index + 0.5) / labels.length - width / 2), at(1 - heightAt(index, order + 1) / top)];
      return (
        !!value &&
        html`<rect class="s${order}" x="${x}%" y="${y}%" width="${at(width)}%" height="${at(value / top)}%">
          <title>${labels[index]}: ${name} ${format(value)}</title></rect>`
      );
    }),
  );
  return frame(chart, top, marks);
}

/** The cost in dollars, or in tokens where nothing had a price. Each bar is the mean of its group. */
export function costChart(per: string, labels: string[], groups: { usage: UsageByStep }[][]): Content {
  const isPriced = groups.flat().some(({ usage }) => Object.values(usage).some(({ costUsd }) => costUsd > 0));
  const valuesOf = (step: StepName) =>
    groups.map((group) =>
      mean(group.map(({ usage: { [step]: one } }) => (isPriced ? one.costUsd : one.inputTokens + one.outputTokens))),
    );
  const contract = valuesOf("contract");
  return stackedBars({
    title: `${isPriced ? "Cost" : "Tokens"} per ${per}`,
    labels,
    series: [
      { name: "Generator", values: valuesOf("generation") },
      { name: "Judge", values: valuesOf("review") },
      ...(contract.some(Boolean) ? [{ name: "Contract", values: contract }] : []),
    ],
    format: isPriced ? dollars : (tokens) => count(Math.round(tokens)),
  });
}

/** Each point is the mean over one group of reviews. */
export function scoreChart(title: string, labels: string[], groups: Tally[][]): Content {
  const series = [
    {
      name: "Criteria passing",
      values: groups.map((group) => mean(group.map(({ passing, total }) => passing / total))),
    },
    { name: "Mean score", values: groups.map((group) => mean(group.flatMap(({ scores }) => scores))) },
  ];
  return lineChart({ title, labels, series, format: asPercent, top: 1 });
}

/** Groups of five or more once there are enough, since single verdicts hide a trend in their noise. */
export const smoothed = <T>(list: T[]): T[][] =>
  grouped(list, Math.min(MAX_GROUPS, Math.max(4, Math.floor(list.length / 5))));

export const shortTime = (time: string | undefined): string => (time ? when(time).slice(5, 19) : "");

const byTime = (a: { time: string }, b: { time: string }): number => (a.time < b.time ? -1 : 1);

/** Every review counts, not each sprint's last alone: those nearly all pass, however the judge drifts. */
export function scoresOverTime(sprints: SprintView[], group = smoothed): Content {
  const groups = group(sprints.flatMap(({ reviewed }) => reviewed.map(({ tally }) => tally)).sort(byTime));
  const labels = groups.map(([first]) => shortTime(first?.time));
  return scoreChart("The judge's scores over time", labels, groups);
}

export function costOverTime(per: string, sprints: SprintView[]): Content {
  const timed = sprints.flatMap(({ reviewed: [first], usage }) => (first ? { time: first.tally.time, usage } : []));
  const groups = grouped(timed.sort(byTime), MAX_GROUPS);
  const labels = groups.map(([first]) => shortTime(first?.time));
  return costChart(per, labels, groups);
}

export function charts(...list: Content[]): Content {
  return list.some(Boolean) && html`<div class="charts">${list}</div>`;
}

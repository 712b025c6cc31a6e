import { createHash } from "node:crypto";
import { sha256 } from "../../core/fingerprint.js";
import { clip, printable } from "../../core/text.js";
import { count, oneLine } from "../words.js";
import { STYLES } from "./styles.js";

const MAX_TEXT_LENGTH = 4000;

/** Markup that we wrote. Any other value that reaches a page is text. */
export class Html {
  readonly markup: string;

  constructor(markup: string) {
    this.markup = markup;
  }
}

export type Content = Html | string | number | false | undefined | Content[];

function render(content: Content): string {
  if (content instanceof Html) return content.markup;
  if (Array.isArray(content)) return content.map(render).join("");
  if (content === false || content === undefined) return "";
  return printable(String(content)).replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** Escapes every value, unless it came from `html` itself. */
export function html(parts: TemplateStringsArray, ...values: Content[]): Html {
  return new Html(parts.map((part, index) => part.replace(/\n\s*/g, "\n") + render(values[index])).join(""));
}

/** Text with its line breaks. A long one keeps its head and tail, and says how much is left out. */
export const prose = (text: string, maxLength = MAX_TEXT_LENGTH): Html =>
  html`<span class="prose" dir="auto">${clip(text, maxLength)}</span>`;

/** How much room one page has left for its large parts, over all its sprints. */
export class Budget {
  attachmentBytes = 20_000_000;
  diffMs = 3000;
  diffCharacters = 1_500_000;
  /** The room for evidence, fixes, notes and handoffs. */
  textCharacters = 4_000_000;
}

const STATUSES_BY_TONE = Object.entries({
  good: ["pass", "passed"],
  bad: ["fail", "failed", "regressed", "errored", "overturned"],
  warn: ["error", "paused", "interrupted", "waiting", "blocked", "undone", "caught"],
  info: ["accepted", "running", "ready", "building", "confirmed"],
});

export const toneOf = (status: string): string =>
  STATUSES_BY_TONE.find(([, statuses]) => statuses.includes(status))?.[0] ?? "idle";

export const badge = (status: string): Html => html`<span class="badge ${toneOf(status)}">${status}</span>`;

/** The name of a place in a page, made from an id so that a link still holds when the report is written again. */
export function anchorOf(id: string): string {
  if (id.length > 80) return `${anchorOf(id.slice(0, 40))}_${sha256(id).slice(0, 16)}_`;
  return id.replace(/[^A-Za-z0-9-]/g, (character) => `_${character.charCodeAt(0).toString(16)}_`);
}

export const when = (time: string): string => `${time.slice(0, 10)} ${time.slice(11, 19)} UTC`;

export const percent = (part: number, whole: number): string => {
  if (whole === 0) return "–";
  // Rounding must not turn "nearly all" into "all", nor "a few" into "none".
  const tenths = Math.round((part / whole) * 1000);
  return `${(part > 0 && part < whole ? Math.min(999, Math.max(1, tenths)) : tenths) / 10}%`;
};

export function tiles(list: { label: string; value: string; remark?: string }[]): Html {
  const each = list.map(
    ({ label, value, remark }) =>
      html`<div><dt>${label}</dt><dd class="figure">${value}</dd>${remark && html`<dd class="quiet">${remark}</dd>`}</div>`,
  );
  return html`<dl class="tiles">${each}</dl>`;
}

export function section(title: string, ...body: Content[]): Content {
  return body.flat().some(Boolean) && html`<section><h2>${title}</h2>${body}</section>`;
}

export const leftOut = (what: string): Html => html`<p class="quiet left-out">${what}</p>`;

/** The first `most` of a list, and a line that says how many more there are. */
export function firstOf<T>(list: readonly T[], most: number, noun: string): [T[], Content] {
  const more = list.length - most;
  return [list.slice(0, most), more > 0 && leftOut(`${count(more)} more ${noun} left out.`)];
}

export function table(headings: string[], rows: Content[][]): Content {
  if (rows.length === 0) return false;
  const body = rows.map(
    (cells) => html`<tr>${cells.map((cell, index) => html`<td data-label="${headings[index]}">${cell}</td>`)}</tr>`,
  );
  return html`<div class="card"><table class="list">
    <thead><tr>${headings.map((heading) => html`<th scope="col">${heading}</th>`)}</tr></thead>
    <tbody>${body}</tbody></table></div>`;
}

interface Page {
  kind: string;
  title: string;
  status: string;
  summary: string;
  dir: string;
  body: Content;
}

/** The source by which a content security policy allows this one inline style or script. */
export const hashSource = (text: string): string => `'sha256-${createHash("sha256").update(text).digest("base64")}'`;

/** A whole page. It may load nothing but what `allowed` adds to its policy. */
export function pageFrame(title: string, styles: string, body: Html, allowed = ""): string {
  const policy = `default-src 'none'; img-src data:; style-src ${hashSource(styles)}; base-uri 'none'; form-action 'none'`;
  return html`<!doctype html>
    <html lang="en"><head><meta charset="utf-8"><meta name="generator" content="harness-kit">
    <meta http-equiv="Content-Security-Policy" content="${new Html(policy + allowed)}">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>${title}</title>
    <link rel="icon" href="data:,">
    <style>${new Html(styles)}</style></head>
    <body>${body}</body></html>
  `.markup;
}

export function page({ kind, title, status, summary, dir, body }: Page): string {
  const content = html`<header><p class="kind">${kind} report</p><h1 dir="auto">${oneLine(title, 160)}</h1>
    <p class="verdict">${badge(status)} <span>${summary}</span></p></header>
    <main>${body}</main>
    <footer class="quiet">Made by harness-kit at ${when(new Date().toISOString())} from <code>${dir}</code></footer>`;
  return pageFrame(`${kind} ${status}: ${oneLine(title, 80)}`, STYLES, content);
}

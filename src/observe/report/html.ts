import { clip, printable } from "../../core/text.js";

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

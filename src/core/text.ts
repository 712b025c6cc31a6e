/** Keeps the head and the tail, where the cause and the summary usually are, and says how much was left out. */
export function clip(text: string, maxLength: number): string {
  if (text.length <= maxLength) return text;
  const half = Math.floor(maxLength / 2);
  // A cut can fall inside a surrogate pair, and half of one is not valid in a request.
  const head = text.slice(0, half).replace(/[\ud800-\udbff]$/, "");
  const tail = text.slice(text.length - half).replace(/^[\udc00-\udfff]/, "");
  return `${head}\n[… ${text.length - head.length - tail.length} characters left out …]\n${tail}`;
}

export function plural(count: number, one: string, many = `${one}s`): string {
  return `${count} ${count === 1 ? one : many}`;
}

/** Shows control and text-direction characters as escapes, so that text cannot drive a terminal. Keeps tabs and line ends. */
export function printable(text: string): string {
  return text
    .replace(/\r\n/g, "\n")
    .replace(
      /[^\P{Cc}\n\t]|[\u202a-\u202e\u2066-\u2069]/gu,
      (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`,
    );
}

const MAX_NAMED = 20;

export function nameSome(names: readonly string[]): string {
  const more = names.length - MAX_NAMED;
  return `${names.slice(0, MAX_NAMED).join(", ")}${more > 0 ? ` and ${more} more` : ""}`;
}

const MAX_LINE_LENGTH = 400;

/** The text on one line, cut to `maxLength` characters. */
export function shortLine(text: string, maxLength: number = MAX_LINE_LENGTH): string {
  const characters = [
    ...printable(text.slice(0, 4 * maxLength))
      .replace(/\s+/g, " ")
      .trim(),
  ];
  return characters.length > maxLength ? `${characters.slice(0, maxLength - 1).join("")}…` : characters.join("");
}

/** The first words of a text in any script, as a name for a file or a git ref. */
export function slugOf(text: string): string {
  const words = text
    .slice(0, 200)
    .toLowerCase()
    .match(/[\p{L}\p{N}\p{M}]+/gu) ?? ["feature"];
  return [...words.join("-").normalize()].slice(0, 40).join("").replace(/-$/, "");
}

const MAX_PREVIEW = 80;

/** A value as JSON, kept short. */
export function preview(value: unknown): string {
  if (value === undefined) return "nothing";
  if (typeof value === "number") return String(value);
  const json = JSON.stringify(value);
  if (json.length <= MAX_PREVIEW) return json;
  if (Array.isArray(value)) return `an array of ${plural(value.length, "item")}`;
  return `${json.slice(0, MAX_PREVIEW).replace(/[\ud800-\udbff]$/, "")}…`;
}

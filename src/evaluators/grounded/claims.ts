// What an output says that a source must hold.
import { isObject } from "../../core/json.js";
import { fold, unfolder } from "../../core/matching/fold.js";
import { VALUE_FOLDING } from "../../core/matching/values.js";
import type { Path } from "../../core/schema-parts.js";
import { formatPath } from "../../core/validate.js";
import { withCellsApart } from "./cells.js";
import { datesIn } from "./dates.js";
import { type Figure, type Senses, withoutFigures, withoutTaken } from "./figure.js";
import type { Conventions } from "./locale.js";
import { decimalMarkIn, numbersIn } from "./numbers.js";
import { readable } from "./source.js";

/** One value of the output. */
export interface Claim {
  /** The path of its field. Prose has none. */
  field?: string;
  /** As the output has it. */
  written: string;
  /** Missing where it is text, which must be found word for word. */
  figure?: Omit<Figure, "start" | "end">;
  /** What else would vouch for it, such as a date for a year. */
  senses?: Senses;
  /** The field is named as a date, and holds a code. */
  isNoDate?: boolean;
  /** In prose, the figure with the text that is joined to its start, which may be a row of CSV. */
  inRow?: string;
}

const YEAR_FIELD = /year|jahr|ann[eé]e|año|jaar/i;
const SHARE_FIELD = /rate|ratio|percent|share|satz|taux/i;
const DATE_FIELD = /(?:(?:^|[\W_])(?:date|DATE)|Date|[dD]atum)$|(?:^|\.)[dD]ate[ _]?(?:[oO]f|[iI]ssued|[dD]ue)/;
/** As INV-1042, CS00123 and 03/290900 are. No calendar writes a date so, though FY-2024 may stand for one. */
const CODE = /^(?:[a-z]{2,4}-(?!(?:19|20)\d\d$)\d{3,}(?:-\d+)*|[a-z]{1,4}\d{5,}|\d{1,4}[/-]\d{5,})$/i;

/** The numbers of lists, headings and footnotes, and the marks of emphasis, are layout. */
const LIST_NUMBER = /(?<=^[ \t>#*]{0,12})\d{1,3}(?:\.\d{1,2})*[.)](?=[ *]+\S)|\[\^?\d{1,3}\]/gm;
const EMPHASIS = /\*{1,3}|`+|(?<![\p{L}\d])_{1,3}|_{1,3}(?![\p{L}\d])/gu;
const QUOTATION =
  /(?<![a-zI\d])"(?=\S)([^"]{2,5000})"|(?<![\p{L}\d])'(?=\p{L})((?:[^'\n]|'(?=\p{L})){2,500}?)'(?![\p{L}\d])|[「『]([^「『」』]{1,5000})[」』]/gu;
const ADDRESS = /(?<![\w.+-])(?:https?:\/\/[^\s<>()"\0]+|[\w.+-]{1,64}@[\w-]+(?:\.[\w-]+)+)/g;
const ID_CHARACTERS = /[\p{sc=Latin}\d]+(?:[-/_.:⁄^][\p{sc=Latin}\d]+)*/gu;

function figuresIn(folded: string, conventions: Conventions): { figures: Figure[]; rest: string } {
  const { dates, rest } = datesIn(withCellsApart(folded), conventions);
  const all = numbersIn(rest, { decimalMark: decimalMarkIn(rest), ...conventions, isOutput: true });
  // The zeros of 00123 are part of an id.
  const numbers = all.filter(({ start, end }) => !/^0\d+$/.test(rest.slice(start, end)));
  return { figures: [...dates, ...numbers].sort((a, b) => a.start - b.start), rest: withoutFigures(rest, numbers) };
}

function claimOn(figure: Claim["figure"], written: string, field?: string, others?: Senses): Claim {
  const readings = figure?.kind === "number" ? figure.readings : [];
  const mayBeYear = (figure?.units?.[0] ?? "year") === "year" && (field === undefined || YEAR_FIELD.test(field));
  const mayBeShare = !figure?.units && SHARE_FIELD.test(field ?? "");
  // However 1.234 is read, it is there if the source spells it so.
  const spelled = figure?.senses?.spelled;
  const senses = { year: mayBeYear ? readings : [], share: mayBeShare ? readings : [], spelled, ...others };
  return { field, written, figure, senses };
}

/** A field that is all in brackets is a negative amount. */
function claimOnBracketed(figure: Figure, written: string, field: string): Claim | undefined {
  const bracketed = figure.senses?.bracketed;
  const readings = figure.readings.map((size) => `-${size}`);
  return bracketed && { field, written, figure: { ...figure, readings }, senses: { bracketed } };
}

/** Every number, amount, date, time, id, address and quotation. */
function claimsInProse(prose: string, conventions: Conventions): Claim[] {
  const text = readable(prose.replace(EMPHASIS, "").replace(/«\s?|\s?»/g, '"'));
  const [folded, unfold] = [fold(text, VALUE_FOLDING), unfolder(text, VALUE_FOLDING)];
  const writtenAt = (start: number, length: number): string => text.slice(unfold(start), unfold(start + length));
  const quotations = [...folded.matchAll(QUOTATION)].flatMap(({ 0: quoted, index }) =>
    // What an ellipsis or brackets leave out or add is not quoted.
    writtenAt(index + 1, quoted.length - 2).split(/\.{3}|…|\[[^[\]]*\]/),
  );
  const addresses: string[] = [];
  // "3. März" is no item of a list.
  const isLayout = ({ 0: mark, index }: RegExpExecArray) =>
    !datesIn(folded.substr(index, mark.length + 24), conventions).dates.some(({ start }) => start === 0);
  const plain = withoutTaken(
    withoutTaken(folded, LIST_NUMBER, isLayout),
    ADDRESS,
    ({ 0: address, index }) => addresses.push(writtenAt(index, address.length)) > 0,
  );
  const { figures, rest } = figuresIn(plain, conventions);
  const ids = [...rest.matchAll(ID_CHARACTERS)].filter(([id]) => /\d/.test(id));
  const texts = [...quotations, ...addresses, ...ids.map(({ 0: id, index }) => writtenAt(index, id.length))];
  const claimAt = (figure: Figure): Claim => {
    const written = writtenAt(figure.start, figure.end - figure.start);
    const head = folded
      .slice(Math.max(0, figure.start - 40), figure.start)
      .split(/\s/)
      .at(-1);
    return {
      ...claimOn(figure, written, undefined, { unpadded: figure.readings }),
      inRow: written.includes(",") ? head + written : undefined,
    };
  };
  return [
    ...figures.map(claimAt),
    ...texts.filter((one) => /[\p{L}\d]/u.test(one)).map((one) => ({ written: one.trim() })),
  ];
}

/** A string is a figure if it is nothing else, or a date with its time. */
function claimsInString(value: string, field: string, conventions: Conventions): Claim[] {
  const folded = fold(readable(value.trim()), VALUE_FOLDING);
  const { figures, rest } = folded.length < 80 ? figuresIn(folded, conventions) : { figures: [], rest: folded };
  const kinds = figures.map(({ kind }) => kind).join(" ");
  if (!/^(number|date|time|date time)$/.test(kinds) || !/^[\0\s,.()]*(?:(?<=\0)t\0+)?$/.test(rest))
    return [
      {
        field,
        written: value,
        isNoDate: DATE_FIELD.test(field) && !kinds.includes("date") && CODE.test(folded),
      },
    ];
  // A `Date` becomes midnight in JSON, where the source gave only the day.
  const meant = figures.filter(({ readings }, index) => index === 0 || readings[0] !== "00:00");
  return meant.map((figure) => {
    const written = meant.length > 1 && figure.kind === "date" ? folded.slice(figure.start, figure.end) : value;
    return claimOnBracketed(figure, value, field) ?? claimOn(figure, written, field);
  });
}

/** `except` names a field at any depth, or gives its path, in which `[]` or `*` for a list's items may be left out. */
export function exceptions(except: readonly string[]): (path: Path) => boolean {
  const names = new Set([...except, ...except.map((name) => name.replace(/\[\*?\]|\.\*/g, "").replace(/^\*?\./, ""))]);
  return (path) => {
    const keys = path.filter((key) => typeof key === "string");
    return path.length > 0 && [keys.at(-1) ?? "", keys.join("."), formatPath(path)].some((name) => names.has(name));
  };
}

/** A program that is asked for JSON gives it as text. */
function asData(output: unknown): unknown {
  if (typeof output !== "string") return output;
  try {
    const data: unknown = JSON.parse(output.trim().replace(/^```(?:json)?\n(.*)```$/s, "$1"));
    return typeof data === "object" && data !== null ? data : output;
  } catch {
    return output;
  }
}

/** No source can be asked about `true`, `false`, `null` or an empty string, so those are left out. */
export function claimsIn(
  output: unknown,
  conventions: Conventions,
  isExcepted?: (path: Path, value: unknown) => boolean,
): Claim[] {
  const data = asData(output);
  if (typeof data === "string") return claimsInProse(data, conventions);
  const claimsAt = (value: unknown, path: Path): Claim[] => {
    if (isExcepted?.(path, value)) return [];
    if (Array.isArray(value)) return value.flatMap((item, index) => claimsAt(item, [...path, index]));
    if (isObject(value)) return Object.entries(value).flatMap(([key, child]) => claimsAt(child, [...path, key]));
    const field = formatPath(path) || "the output";
    if (typeof value === "string") return value.trim() === "" ? [] : claimsInString(value, field, conventions);
    if (typeof value !== "number") return [];
    const written = /e/.test(String(value))
      ? value.toLocaleString("en-US", { useGrouping: false, maximumSignificantDigits: 17 })
      : String(value);
    return [claimOn({ kind: "number", readings: [written] }, written, field, { unpadded: [written] })];
  };
  return claimsAt(data, []);
}

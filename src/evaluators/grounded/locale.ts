import { fold } from "../../core/matching/fold.js";
import { VALUE_FOLDING } from "../../core/matching/values.js";

/** How figures are written. Without a locale, the order and the decimal mark are not known. */
export interface Conventions {
  /** Of a numeric date, such as "dmy". */
  order?: string;
  decimalMark?: string;
  /** The decimal mark that the sources show. It counts for an output that shows none. */
  markOfSources?: string;
  groupsWithCommas?: boolean;
  /** The months that a word can name. Short names from other languages, such as "set" and "out", are `isRare`. */
  monthsOf: (word: string) => { months: number[]; isRare: boolean } | undefined;
}

const COMMON = ["en", "en-GB", "de", "de-AT", "fr", "nl"];
const LANGUAGES = "es it pt ca ro pl cs sk sl hr hu sv da nb fi et lv lt el tr ru uk bg id ms ar he hi".split(" ");

type Months = Map<string, { months: number[]; isRare: boolean }>;

const keyOf = (word: string): string =>
  word
    .replace(/[Iı]/g, "i")
    .normalize("NFD")
    .replace(/[\u0300-\u036f.]/g, "");

function addMonths(all: Months, locale: string, isCommon: boolean): void {
  // Many languages bend a month's name when a day stands before it.
  for (const day of [undefined, "numeric"] as const) {
    for (const length of ["long", "short"] as const) {
      const format = new Intl.DateTimeFormat(locale, { day, month: length, calendar: "gregory", timeZone: "UTC" });
      for (let month = 1; month <= 12; month++) {
        const name = format.formatToParts(Date.UTC(2001, month - 1)).find(({ type }) => type === "month")?.value ?? "";
        const key = keyOf(fold(name, VALUE_FOLDING).replace(/^d(e |')/, ""));
        const known = all.get(key) ?? { months: [], isRare: true };
        const isRare = !isCommon && length === "short";
        // A rare short name must not make a common name ambiguous.
        if (isRare && !known.isRare) continue;
        all.set(key, { months: [...new Set([...known.months, month])], isRare });
      }
    }
  }
}

let worldMonths: Months | undefined;

function monthsOfTheWorld(): Months {
  if (worldMonths) return worldMonths;
  worldMonths = new Map([
    ["mrz", { months: [3], isRare: false }],
    ["maerz", { months: [3], isRare: false }],
  ]);
  for (const locale of [...COMMON, ...LANGUAGES]) addMonths(worldMonths, locale, COMMON.includes(locale));
  return worldMonths;
}

export function conventionsOf(locale: string | undefined): Conventions {
  const own: Months = new Map();
  const monthsOf = (word: string) => own.get(keyOf(word)) ?? monthsOfTheWorld().get(keyOf(word));
  if (locale === undefined) return { monthsOf };
  addMonths(own, locale, true);
  const fields = new Intl.DateTimeFormat(locale, { calendar: "gregory" }).formatToParts(0);
  const order = fields.flatMap(({ type }) => (/^(day|month|year)$/.test(type) ? type[0] : [])).join("");
  const { format } = new Intl.NumberFormat(locale, { numberingSystem: "latn" });
  return { order, decimalMark: format(0.5)[1], groupsWithCommas: format(10_000).includes(","), monthsOf };
}

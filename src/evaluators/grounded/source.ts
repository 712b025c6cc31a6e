import { lastIndexUpTo } from "../../core/lists.js";
import type { Span } from "../../core/matching/find.js";
import { fold, unescaped, unfolder } from "../../core/matching/fold.js";
import { VALUE_FOLDING, ValueIndex } from "../../core/matching/values.js";
import { withCellsApart } from "./cells.js";
import type { Claim } from "./claims.js";
import { currenciesIn, currenciesOf, type NamedCurrency } from "./currencies.js";
import { datesIn } from "./dates.js";
import { type Figure, keysOf } from "./figure.js";
import type { Conventions } from "./locale.js";
import { decimalMarkIn, numbersIn } from "./numbers.js";

const MAX_PLACES = 5;
const PHONE_NUMBER = /(?<![\w.-])(?:\(\d{2,5}\) ?|\d{2,5}[-.])\d{3,4}[-. ]\d{4}(?![\w-])/g;

/** A place in a source, by offsets into its text as it was written. */
export interface Place {
  source: Source;
  start: number;
  end: number;
  /** All the ways in which it can be read. */
  readings?: string[];
}

/** The Arabic, Persian, Devanagari, Bengali and Thai digits become ASCII ones, each in its place. */
export function readable(text: string): string {
  return text
    .replace(/[٠-٩۰-۹๐-๙]/g, (digit) => String(digit.charCodeAt(0) % 16))
    .replace(/[०-९০-৯]/g, (digit) => String((digit.charCodeAt(0) % 16) - 6))
    .replaceAll("٫", ".")
    .replaceAll("٬", ",");
}

function phoneNumbersIn(text: string): Map<string, Span> {
  const byDigits = new Map<string, Span>();
  for (const { 0: phone, index } of text.matchAll(PHONE_NUMBER))
    byDigits.set(phone.replace(/\D/g, ""), [index, index + phone.length]);
  return byDigits;
}

const QUALIFIERS = ["units", "days", "offsets"] as const;

/** €5 is not $5 or 5%, but a bare 5 may be any of them. */
const agree = (one: string[] | undefined, other: string[] | undefined): boolean =>
  !one || !other || one.some((unit) => other.includes(unit));

/** One source, read once, so that looking up a value costs the same however long it is. */
export class Source {
  readonly name: string;
  readonly text: string;
  readonly folded: string;
  readonly figures: Figure[];
  readonly decimalMark: string | undefined;
  readonly #byReading = new Map<string, Figure[]>();
  readonly #unfold: (offset: number) => number;
  readonly #lineStarts: number[];
  readonly #pageStarts: number[];
  readonly #cells: string;
  #words: ValueIndex[] | undefined;
  #phoneNumbers: Map<string, Span> | undefined;
  #currencies: NamedCurrency[] | undefined;

  constructor(name: string, text: string, conventions: Conventions) {
    this.name = name;
    this.text = text;
    const plain = readable(unescaped(text));
    this.folded = fold(plain, VALUE_FOLDING);
    this.#unfold = unfolder(plain, VALUE_FOLDING);
    const startsAfter = (mark: RegExp): number[] => [0, ...Array.from(text.matchAll(mark), ({ index }) => index + 1)];
    [this.#lineStarts, this.#pageStarts] = [startsAfter(/\n/g), startsAfter(/\f/g)];

    this.#cells = withCellsApart(this.folded);
    const { dates, compact, rest } = datesIn(this.#cells, conventions);
    this.decimalMark = decimalMarkIn(rest);
    this.figures = [...dates, ...numbersIn(rest, { decimalMark: this.decimalMark, ...conventions }), ...compact];
    for (const figure of this.figures) {
      for (const reading of keysOf([...figure.readings, ...(figure.implies ?? [])], figure.senses)) {
        const same = this.#byReading.get(reading);
        if (same) same.push(figure);
        else this.#byReading.set(reading, [figure]);
      }
    }
  }

  get #namedCurrencies(): NamedCurrency[] {
    this.#currencies ??= currenciesIn(this.folded);
    return this.#currencies;
  }

  get namesCurrency(): boolean {
    return this.#namedCurrencies.some(({ isInDoubt }) => !isInDoubt);
  }

  #firstOf(codes: string[] = []): Span | undefined {
    return this.#namedCurrencies.find(({ code }) => codes.includes(code))?.span;
  }

  placeOf([start, end]: Span, readings?: string[]): Place {
    return { source: this, start: this.#unfold(start), end: this.#unfold(end), readings };
  }

  /** Lines are counted from the top of their page. */
  describe(offset: number): string {
    const page = lastIndexUpTo(this.#pageStarts, offset);
    const lineAt = (at: number): number => lastIndexUpTo(this.#lineStarts, at);
    const line = lineAt(offset) - lineAt(this.#pageStarts[page] as number) + 1;
    return `${this.#pageStarts.length > 1 ? `page ${page + 1}, ` : ""}line ${line}`;
  }

  /** The first few places that hold the value. */
  find({ field, written, figure, senses, inRow = written }: Claim): Place[] {
    const value = fold(readable(written), VALUE_FOLDING).trim();
    if (!figure) return this.#findText(value).map((span) => this.placeOf(span));
    // Every amount is in one of the currencies that the source names, also a bare one under a heading "Price (EUR)".
    if (figure.measures === "money" && this.namesCurrency && !this.#firstOf(figure.units)) return [];
    // A field such as "5 mg" is not found in a bare 5.
    const needsUnit = field !== undefined && figure.measures === "quantity";
    const all = keysOf(figure.readings, senses).flatMap((key) => this.#byReading.get(key) ?? []);
    const found = [...new Set(all)]
      .filter((one) => (one.units || !needsUnit) && QUALIFIERS.every((name) => agree(one[name], figure[name])))
      .slice(0, MAX_PLACES);
    if (found.length > 0) return found.map(({ start, end, readings }) => this.placeOf([start, end], readings));
    // What looks like a date or a long number may be an id that was copied as it stands.
    const mayBeId = figure.kind === "number" ? /^\d(?: ?\d){7,}$/.test(value) : /^[\d./-]+$/.test(value);
    return (mayBeId || needsUnit ? this.#findText(value) : this.#findCells(inRow)).map((span) => this.placeOf(span));
  }

  /** Cells that are quoted without their header, as Jan,1500 is, look like one figure. */
  #findCells(row: string): Span[] {
    if (!row.includes(",") || this.#cells === this.folded) return [];
    const spans = this.#findText(fold(readable(row), VALUE_FOLDING));
    return spans.filter((span) => this.#cells.slice(...span) !== this.folded.slice(...span));
  }

  #findText(value: string): Span[] {
    // The A1 of the row A1,10,200 stands whole only once the cells are apart.
    this.#words ??= [...new Set([this.#cells, this.folded])].map((text) => new ValueIndex(text));
    for (const words of this.#words) {
      const spans = words.find(value, MAX_PLACES);
      if (spans.length > 0) return spans;
    }
    this.#phoneNumbers ??= phoneNumbersIn(this.folded);
    const phone = this.#phoneNumbers.get(value.replace(/[ ().-]/g, ""));
    const currencies = currenciesOf(value);
    const span = phone ?? (currencies && this.#firstOf(currencies));
    return span ? [span] : [];
  }
}

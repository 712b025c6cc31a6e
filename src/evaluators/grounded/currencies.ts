import { escaped, type Span } from "../../core/matching/find.js";

/** The signs and names of each currency, folded. Its code counts too. */
const SIGNS: Record<string, string> = {
  eur: "€ euro euros 欧元",
  usd: "$ us$ dollar dollars 美元",
  cad: "$ c$ ca$ dollar dollars",
  aud: "$ a$ au$ dollar dollars",
  nzd: "$ nz$ dollar dollars",
  sgd: "$ s$ dollar dollars",
  hkd: "$ hk$ dollar dollars",
  mxn: "$ mx$ pesos",
  brl: "r$ reais",
  gbp: "£",
  jpy: "¥ 円 yen",
  cny: "¥ 元 rmb yuan",
  krw: "₩ 원",
  inr: "₹ rs rupees",
  myr: "rm ringgit",
  idr: "rp",
  chf: "sfr",
  sek: "kr",
  nok: "kr",
  dkk: "kr",
  pln: "zł",
  czk: "kč",
  huf: "",
  zar: "",
  aed: "",
  thb: "฿",
  ils: "₪",
  uah: "₴",
  rub: "₽",
};

const CODES = new Map<string, string[]>();
for (const [code, signs] of Object.entries(SIGNS)) {
  for (const sign of `${code} ${signs}`.trim().split(" ")) CODES.set(sign, [...(CODES.get(sign) ?? []), code]);
}

/** The source of a pattern for any of them, which is no part of a longer word. */
export const CURRENCY = [...CODES.keys()]
  .sort((a, b) => b.length - a.length)
  .map((sign) => (/^[a-z]/.test(sign) ? "(?<![a-z])" : "") + escaped(sign) + (/[a-z]$/.test(sign) ? "(?![a-z])" : ""))
  .join("|");

/** The currencies that a sign, a name or a code can stand for. */
export const currenciesOf = (sign: string): string[] | undefined => CODES.get(sign.replaceAll("I", "i"));

/** The currencies that all the signs can stand for, as in $50 CAD. A sign that contradicts the first is left out. */
export function currenciesOfAll(signs: (string | undefined)[]): string[] | undefined {
  const [first, ...others] = signs.map((sign) => currenciesOf(sign ?? "")).filter((codes) => codes !== undefined);
  return others.map((codes) => codes.filter((code) => first?.includes(code))).find(({ length }) => length > 0) ?? first;
}

const ANY_SIGN = new RegExp(CURRENCY, "gu");

/** The CAD of "CAD drawings" is a word, and that of "50 CAD net" or "payable in CAD funds" is not. */
const isWord = (before: string, sign: string, after: string): boolean =>
  /^[a-z]+$/.test(sign) && /^ \p{L}/u.test(after) && !/(?:\d|\bin|currency:?)\s*$/.test(before);

/** Where a folded text names a currency, and which it can mean there. Where it names CAD, its $ is no other dollar. */
export function currenciesIn(folded: string): { span: Span; codes: string[] }[] {
  const text = folded.replaceAll("I", "i");
  const signs = [...text.matchAll(ANY_SIGN)].flatMap(({ 0: sign, index }) => {
    const span: Span = [index, index + sign.length];
    const [before, after] = [text.slice(Math.max(0, index - 12), index), text.substr(span[1], 2)];
    return isWord(before, sign, after) ? [] : { span, codes: currenciesOf(sign) ?? [] };
  });
  const named = new Set(signs.flatMap(({ codes }) => (codes.length === 1 ? codes : [])));
  return signs.map(({ span, codes }) => {
    const meant = codes.filter((code) => named.has(code));
    return { span, codes: meant.length > 0 ? meant : codes };
  });
}

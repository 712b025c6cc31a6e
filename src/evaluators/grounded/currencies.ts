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

/** These are also a room, a state, a part of a name or a word, so they rule out no other currency. */
const IN_DOUBT = /^(rub|rs|rm|kr|rp|yen|元|円|원)$/;
/** The CAD of "CAD drawings" is a word, and that of "50 CAD net" or "payable in CAD funds" is not. */
const CAD_AS_WORD = /(?<!(?:\d|\bin|currency:?)\s{0,3})\bcad(?= \p{L})/gu;

export interface NamedCurrency {
  code: string;
  span: Span;
  isInDoubt: boolean;
}

/** Each currency that a folded text can mean, at its first plain sign. Where it names CAD, its $ is no other dollar. */
export function currenciesIn(folded: string): NamedCurrency[] {
  const signs = [...folded.replaceAll("I", "i").replace(CAD_AS_WORD, "___").matchAll(ANY_SIGN)];
  const named = new Set(signs.map(([sign]) => currenciesOf(sign)).flatMap((all) => (all?.length === 1 ? all : [])));
  const found = new Map<string, NamedCurrency>();
  for (const { 0: sign, index } of signs) {
    const codes = currenciesOf(sign) ?? [];
    const meant = codes.filter((code) => named.has(code));
    const isInDoubt = IN_DOUBT.test(sign);
    for (const code of meant.length > 0 ? meant : codes) {
      const earlier = found.get(code);
      if (!earlier || (earlier.isInDoubt && !isInDoubt))
        found.set(code, { code, span: [index, index + sign.length], isInDoubt });
    }
  }
  return [...found.values()];
}

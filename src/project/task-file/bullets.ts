/** Ways of starting a list item that people use and Markdown lacks. In each, the first group is the indent. */
const BULLETS = {
  symbol: /^(\s*)[•◦▪▫‣⁃●○■□☐☑☒✓✔✅➤►▶→・\uf0b7]\ufe0f?\s*/,
  dash: /^(\s*)[–—·]\s+/,
  /** a), (b), iv) */
  letter: /^(\s*)\(?(?:[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})\)\s+/,
  /** (1), 2:, 3 -, 4.1. */
  number: /^(\s*)(?:\(\d{1,3}\)|\d{1,3}(?::| [-–]|\.\d{1,2}\.))\s+/,
  bareCheckbox: /^(\s*)(?=\[[ xX]?\]\s)/,
  wideSpaceAfter: /^(\s*)(?:[-*+]|\d{1,3}[.)])[\u00a0\u3000]+/,
  noSpaceAfter: /^()(?:[-+]|\*(?!.*\*)|\d{1,3}[.)、])(?=[\p{L}[`"])/u,
};

/** These also begin wrapped lines ("J. Smith", "2.5 seconds"), so they count only in a run that starts at the first. */
const SERIES = [
  { first: /^\s*[aAiI]\.\s/, any: /^(\s*)(?:[a-zA-Z]|[ivx]{2,4}|[IVX]{2,4})\.\s+/ },
  { first: /^\s*\d{1,2}\.1\s/, any: /^(\s*)\d{1,2}\.\d{1,2}\s+/ },
];

/** The patterns that start a list item in these lines, besides Markdown's own. */
export function bulletsUsedIn(lines: string[]): RegExp[] {
  const series = SERIES.filter(
    ({ first, any }) => lines.some((line) => first.test(line)) && lines.filter((line) => any.test(line)).length > 1,
  );
  return [...Object.values(BULLETS), ...series.map(({ any }) => any)];
}

const NOTICE =
  /^(?:You['’]ve (?:hit|reached) your [\w -]*limit|Claude (?:AI )?usage limit reached|[\w -]*limit reached [·∙])/;
const WHEN = /\b(?:resets?|try again)\b|\|\d{10}$/i;
const TIME =
  /\b(?:resets?|try again)(?: at)? (?:([a-z]{3})\w* (\d\d?)\w*,? (?:\d{4},? )?(?:at )?)?(\d\d?)(?::(\d\d))?\s?([ap])m\b/i;
const MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"];
const MINUTE_MS = 60_000;

/** Whether a program printed its notice of a usage limit and nothing else. Work that only quotes one is not that. */
export function isUsageLimitNotice(printed: string): boolean {
  const text = printed.trim();
  return text.length < 400 && !text.includes("\n") && NOTICE.test(text) && WHEN.test(text);
}

/** When a notice says that the limit ends. The programs print local time, and leave out the seconds. */
export function resetTimeIn(notice: string, now: Date = new Date()): number | undefined {
  const [, month, day, hour, minute = "0", half = ""] = TIME.exec(notice) ?? [];
  if (hour === undefined) return undefined;
  const reset = new Date(now);
  if (month) reset.setMonth(MONTHS.indexOf(month.toLowerCase()), Number(day));
  reset.setHours((Number(hour) % 12) + (half.toLowerCase() === "p" ? 12 : 0), Number(minute) + 1, 0, 0);
  // A time that has only just passed is not tomorrow's.
  if (reset.getTime() < now.getTime() - 15 * MINUTE_MS) {
    if (month) reset.setFullYear(reset.getFullYear() + 1);
    else reset.setDate(reset.getDate() + 1);
  }
  const waitMs = reset.getTime() - now.getTime();
  return waitMs > 0 && waitMs < 32 * 24 * 60 * MINUTE_MS ? reset.getTime() : undefined;
}

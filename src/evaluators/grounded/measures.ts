/** The names of each unit, folded and singular. A word that is not here is no unit, so it agrees with any. */
const MEASURES = [
  "mcg μg ug microgram, mg milligram, g gram, kg kilo kilogram, lb pound, oz ounce, iu, mmol",
  "ml milliliter millilitre, l liter litre, mm millimeter millimetre, cm centimeter centimetre",
  "km kilometer kilometre, mile, °c, °f, min minute, h hr hour, day, week, month, year yr",
]
  .flatMap((line) => line.split(", "))
  .map((names) => names.split(" "))
  // A pound may be money too.
  .map((names) => ({ names, units: names[0] === "lb" ? ["lb", "gbp"] : names.slice(0, 1) }));

const MEASURE = new RegExp(`^[ -]?(${MEASURES.flatMap(({ names }) => names).join("|")})s?(?![\\p{L}\\d'])`, "u");

/** The unit of measure with which a text begins. */
export function measureAt(text: string): { length: number; units: string[] } | undefined {
  const [written = "", name = ""] = MEASURE.exec(text) ?? [];
  const measure = MEASURES.find(({ names }) => names.includes(name));
  return measure && { length: written.length, units: measure.units };
}

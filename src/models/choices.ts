/** Adds up the likely first tokens that spell each choice. Undefined unless the choices hold most of the probability. */
export function probabilitiesOf(
  choices: readonly string[],
  tokens: readonly [text: string, probability: number][],
): Record<string, number> | undefined {
  const sums = choices.map((choice): [string, number] => {
    const spellings = tokens.filter(([text]) => text.trim().toLowerCase() === choice.toLowerCase());
    return [choice, spellings.reduce((sum, [, probability]) => sum + probability, 0)];
  });
  return sums.reduce((all, [, sum]) => all + sum, 0) >= 0.5 ? Object.fromEntries(sums) : undefined;
}

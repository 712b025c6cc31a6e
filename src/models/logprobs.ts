/** Every server gives the probabilities of at least this many tokens. */
export const TOP_TOKENS = 5;

/** A token of a reply, as OpenAI and Ollama describe it. */
export interface Token {
  token: string;
  top_logprobs?: { token: string; logprob: number }[];
}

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

/** How likely it was that the answer, after any thinking, began with each choice. */
export function choiceProbabilities(
  choices: readonly string[] | undefined,
  tokens: readonly Token[],
): Record<string, number> | undefined {
  const text = tokens.map(({ token }) => token).join("");
  const thinkingEnd = /^.*(<\/think>|<channel\|>)/s.exec(text)?.[0].length ?? 0;
  let offset = 0;
  const first = tokens.find(({ token }) => {
    offset += token.length;
    return offset > thinkingEnd && /\p{L}/u.test(token);
  });
  const alternatives = first?.top_logprobs?.map(({ token, logprob }): [string, number] => [token, Math.exp(logprob)]);
  return choices && probabilitiesOf(choices, alternatives ?? []);
}

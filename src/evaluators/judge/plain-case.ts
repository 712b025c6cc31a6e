import { paragraphs, plainFence } from "../../models/fence.js";
import { CERTAIN, CHOICES, probabilityOfYes } from "./answer.js";
import type { Judging } from "./options.js";

/** The odds of a yes to the work may be this many times lower than those of a yes to the plain case. */
const LEEWAY = 25;

const oddsOf = (probability: number): number => probability / (1 - probability);

/**
 * Some wordings of "it does what was asked" make a small model ten times surer of all work, good or bad. So the same
 * `question` is put about a plainly right answer, and the work must come near that. `name` is what the work is called.
 */
export async function isNearPlainCase({ ask }: Judging, name: string, question: string, yes: number): Promise<boolean> {
  if (yes >= CERTAIN) return true;
  const stable = paragraphs(
    plainFence("instruction", "Name the capital of France."),
    plainFence(name, "Paris is the capital of France."),
  );
  const plain = probabilityOfYes(await ask({ stable, changing: question, choices: CHOICES }));
  return plain === undefined || oddsOf(yes) * LEEWAY >= oddsOf(plain);
}

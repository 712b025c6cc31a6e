import { clip } from "../../core/text.js";
import { bullets, FENCE_RULE, paragraphs, section } from "../../models/fence.js";
import { type PromptSection, renderSections } from "../task-prompt.js";

// Nothing here says how full the context is, or what may still be spent: a model that feels a limit wraps up early.

const ROLE = `You are doing a piece of work in a working directory, with tools. A separate reviewer will check the \
result against the criteria. Do all of it, and check it yourself before you stop. Nobody is there to answer questions.`;

const WORKING_RULES = [
  "Keep your notes with the checkpoint tool. Work is always taken up again from those notes and the files alone.",
  'Begin by putting your plan in "remaining", unless the notes already hold one. Then checkpoint after each ' +
    "finished step, and whenever you make a decision that later work depends on, with its reason.",
  "Do not repeat a step that the notes call completed, and keep to their decisions. The files may be a little ahead " +
    "of the notes, so look before you write.",
  'When everything is done, checkpoint an empty "remaining", and reply without calling a tool.',
  "That last reply is the output, and the reviewer reads it. Make it the answer itself or, if the work is in files, a " +
    "plain list of them. Leave your reasoning, and any claim about quality, out of it and out of the files.",
];

export const CUT_OFF =
  "Your last reply was too long for one message, so it was dropped and none of its tool calls ran. Write a large " +
  "file in several smaller calls.";

export const EMPTY_REPLY =
  "Your last reply was empty. Carry on with the work or, if it is done, give your last reply now.";

export const REMINDER = "You have not called checkpoint for a while. Bring your notes up to date, then carry on.";

const MAX_SEND_BACK_LENGTH = 4000;

export function systemPrompt(instructions: string | undefined): string {
  return paragraphs(ROLE, bullets(WORKING_RULES), FENCE_RULE, section("Further instructions", instructions));
}

export function sendBack(remaining: readonly string[]): string {
  return paragraphs(
    "You stopped, but your own notes say that this is still to do:",
    clip(bullets(remaining), MAX_SEND_BACK_LENGTH),
    "Carry on with it. If it is in fact done, checkpoint that, and give your last reply again.",
  );
}

/** Shares `maxLength` evenly, and gives what short sections leave to the long ones, which keep both their ends. */
export function renderWithin(sections: readonly PromptSection[], maxLength: number): string {
  let left = maxLength;
  let share = maxLength;
  const lengths = sections.map(([, body]) => body.length).sort((a, b) => a - b);
  for (const [index, length] of lengths.entries()) {
    share = Math.floor(left / (sections.length - index));
    if (length > share) break;
    left -= length;
  }
  return renderSections(sections.map(([title, body]) => [title, clip(body, share)]));
}

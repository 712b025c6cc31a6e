import type { BrowserContext, Dialog } from "playwright";
import { clip } from "../core/text.js";

/** `{ text }` accepts, typing that into a prompt. "accept" leaves a prompt's default value. */
export type DialogAnswer = "accept" | "dismiss" | { text: string };

/** A native dialog that the page opened, and how it was answered. */
export interface DialogRecord {
  type: "alert" | "confirm" | "prompt" | "beforeunload";
  message: string;
  accepted: boolean;
  /** What an accepted prompt returned. */
  text?: string;
}

const MAX_RECORDS = 1000;
const OWN_LISTENER_WAIT_MS = 1000;

/** Records and answers the dialogs of every page in a context. */
export class Dialogs {
  readonly records: DialogRecord[] = [];
  answer: DialogAnswer;

  constructor(context: BrowserContext, answer: DialogAnswer) {
    this.answer = answer;
    context.on("dialog", (dialog) => this.#handle(dialog));
  }

  #handle(dialog: Dialog): void {
    const type = dialog.type() as DialogRecord["type"];
    const record: DialogRecord = { type, message: dialog.message(), accepted: false };
    if (this.records.length < MAX_RECORDS) this.records.push(record);

    // A journey's own `page.on("dialog")` gets this same object next, so its answer is recorded too. The first wins.
    const [accept, dismiss] = [dialog.accept.bind(dialog), dialog.dismiss.bind(dialog)];
    let answered: Promise<void> | undefined;
    const answerOnce = (send: () => Promise<void>) => {
      // Answering fails only when the page has closed.
      answered ??= send().catch(() => {});
      return answered;
    };
    dialog.dismiss = () => answerOnce(dismiss);
    dialog.accept = (text = dialog.defaultValue()) =>
      answerOnce(() => {
        Object.assign(record, { accepted: true }, type === "prompt" && { text });
        return accept(text);
      });

    const { answer } = this;
    const respond = () =>
      answer === "dismiss" ? dialog.dismiss() : dialog.accept(answer === "accept" ? undefined : answer.text);
    const page = dialog.page() as unknown as NodeJS.EventEmitter | null;
    if (page?.listenerCount("dialog")) setTimeout(respond, OWN_LISTENER_WAIT_MS).unref();
    else void respond();
  }
}

export function describeDialog({ type, message, accepted, text }: DialogRecord): string {
  const answer = accepted ? `accepted${text === undefined ? "" : ` with ${JSON.stringify(text)}`}` : "dismissed";
  return `${type} ${JSON.stringify(clip(message, 300))} was ${answer}`;
}

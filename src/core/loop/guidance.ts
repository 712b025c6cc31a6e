import type { Session } from "../journal/session.js";
import type { StoreMessage } from "../store.js";

/** What `guideSprint` leaves for the sprint's owner. */
export interface GuidanceMessage extends StoreMessage {
  kind: "guidance";
  note: string;
  by?: string;
}

/** Journals the notes that are waiting. One is removed only once it is durable, and its id keeps it from counting twice. */
export async function takeGuidance(session: Session): Promise<void> {
  for (const message of await session.log.messages()) {
    if (message.kind !== "guidance" || !session.isOpen) continue;
    const { id, note, by } = message as GuidanceMessage;
    if (session.state.noteIds.includes(id)) await session.log.sync();
    else await session.commit({ type: "guided", noteId: id, note, by });
    await session.log.removeMessage(id);
  }
}

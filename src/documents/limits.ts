export const MIB = 1024 * 1024;
export const MAX_FILE_BYTES = 100 * MIB;
export const MAX_TEXT_LENGTH = 20_000_000;

/** Why a document cannot be read, as the rest of a sentence that begins with its name. */
export class Unreadable extends Error {}

export const tooLarge = (what: string): Unreadable => new Unreadable(`is too large: ${what}. Split it`);

export const encrypted = (): Unreadable => new Unreadable("is encrypted. Save a copy without the password");

/** Makes a function that adds up the lengths of a document's pieces, and throws before too much is held. */
export function textCounter(): (piece: string) => string {
  let length = 0;
  return (piece) => {
    length += piece.length;
    if (length > MAX_TEXT_LENGTH) throw tooLarge("its text is over 20 million characters");
    return piece;
  };
}

import * as z from "zod";
import { HarnessError } from "../../core/errors.js";
import { type Sources, sourceText, withoutLayout } from "../../core/sources.js";
import { readDocument } from "../../documents/read-document.js";
import { sourcesOption } from "../../models/material.js";
import { type Conventions, conventionsOf } from "./locale.js";
import { Source } from "./source.js";

function isKnownLocale(locale: string): boolean {
  try {
    return Intl.DateTimeFormat.supportedLocalesOf(locale).length > 0;
  } catch {
    return false;
  }
}

export const sourceOptionsShape = {
  sources: sourcesOption
    .refine((all) => Object.keys(all).length > 0, { error: "add one, or leave it out to use the sprint's" })
    .optional(),
  locale: z.string().refine(isKnownLocale, { error: 'use a language tag, such as "de" or "en-GB"' }).optional(),
};

export interface Read {
  sources: Source[];
  /** Why each of the others has no text. */
  unread: string[];
  conventions: Conventions;
}

async function readSources(given: Sources, conventions: Conventions): Promise<Read> {
  const read: Read = { sources: [], unread: [], conventions };
  for (const [name, source] of Object.entries(given)) {
    try {
      const value = source instanceof Uint8Array ? await readDocument(new File([source as BlobPart], name)) : source;
      read.sources.push(new Source(name, sourceText(JSON.parse(JSON.stringify(withoutLayout(value)))), conventions));
    } catch (error) {
      if (!(error instanceof HarnessError)) throw error;
      read.unread.push(error.message);
    }
  }
  const marks = new Set(read.sources.flatMap(({ decimalMark }) => decimalMark ?? []));
  return { ...read, conventions: { ...conventions, markOfSources: marks.size === 1 ? [...marks][0] : undefined } };
}

/** Reads an evaluator's own sources once or, if it has none, the sprint's at each review. */
export function sourceReader(
  functionName: string,
  own: Sources | undefined,
  locale: string | undefined,
): (shared: Sources) => Promise<Read> {
  let ownRead: Promise<Read> | undefined;
  return async (shared) => {
    if (own) {
      ownRead ??= readSources(own, conventionsOf(locale));
      return ownRead;
    }
    if (Object.keys(shared).length > 0) return readSources(shared, conventionsOf(locale));
    const message = `${functionName}: there are no sources; give them to it, or to the sprint.`;
    throw new HarnessError("INVALID_OPTIONS", message);
  };
}

// Every use of a beta part of the API is here, because those change between the SDK's minor releases.
import type Anthropic from "@anthropic-ai/sdk";
import type { MessageStream } from "@anthropic-ai/sdk/lib/MessageStream";
import { HarnessError } from "../../core/errors.js";
import type { Counts } from "./usage.js";

/** Streams with the API's own compaction on. The beta stream and message are supersets of the stable ones. */
export function streamWithCompaction(
  client: object,
  params: Anthropic.MessageStreamParams,
  options: Anthropic.RequestOptions,
): MessageStream {
  const { beta } = client as Partial<Anthropic>;
  if (!beta?.messages)
    throw new HarnessError(
      "INVALID_OPTIONS",
      "compaction needs a client with beta.messages; pass one, or turn compaction off.",
    );
  const body = {
    ...params,
    betas: ["compact-2026-01-12"],
    context_management: { edits: [{ type: "compact_20260112" }] },
  };
  return beta.messages.stream(body as Parameters<typeof beta.messages.stream>[0], options) as unknown as MessageStream;
}

/** What compaction spent, which the message's own counts leave out. */
export function compactionCounts(usage: Counts): Counts[] {
  return (usage as Partial<Anthropic.Beta.BetaUsage>).iterations?.filter(({ type }) => type === "compaction") ?? [];
}

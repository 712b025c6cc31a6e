import type Anthropic from "@anthropic-ai/sdk";
import { fingerprintOf, sha256 } from "../../core/fingerprint.js";
import type { MockClaudeRequest } from "./types.js";

type Body = Anthropic.MessageCreateParams;
type Block = Anthropic.ContentBlockParam;

const CHARACTERS_PER_TOKEN = 4;
const TOKENS_PER_ATTACHMENT = 1500;
/** How many blocks before a breakpoint the API looks for a cached prefix. */
const CACHE_LOOKBACK = 20;

/** A request up to and including one tool or block, in the order that the API reads them. */
export interface Prefix {
  block: object;
  hash: string;
  tokens: number;
  marked: boolean;
}

export function blocksOf(content: unknown): Block[] {
  if (typeof content === "string") return [{ type: "text", text: content }];
  return Array.isArray(content) ? content : [];
}

export function textOf(content: unknown): string {
  return blocksOf(content)
    .flatMap((block) =>
      block.type === "text" ? [block.text] : block.type === "tool_result" ? [textOf(block.content)] : [],
    )
    .join("\n");
}

export function countTokens(value: unknown): number {
  let attachments = 0;
  const json = JSON.stringify(value, (_key, inner) => (inner?.type === "base64" ? void attachments++ : inner));
  return Math.ceil(json.length / CHARACTERS_PER_TOKEN) + attachments * TOKENS_PER_ATTACHMENT;
}

export function prefixesOf(body: Body): Prefix[] {
  const parts: [role: string, block: object][] = [
    ...(body.tools ?? []).map((tool): [string, object] => ["tool", tool]),
    ...[{ role: "system", content: body.system }, ...body.messages].flatMap(({ role, content }) =>
      blocksOf(content).map((block): [string, object] => [role, block]),
    ),
  ];
  let hash = "";
  let tokens = 0;
  return parts.map(([role, block], index) => {
    // The hash leaves out `cache_control`, since moving a breakpoint is not an edit.
    const { cache_control, ...content } = block as { cache_control?: unknown };
    hash = fingerprintOf([hash, role, content]);
    tokens += countTokens(content);
    const marked = Boolean(cache_control || (body.cache_control && index === parts.length - 1));
    return { block, hash, tokens, marked };
  });
}

export function signThinking(before: Prefix | undefined, thinking: string): string {
  return sha256(`${before?.hash}${thinking}`);
}

/** Reads the longest prefix that an earlier request marked, and stores those that this one marks. */
export function readAndWriteCache(cache: Set<string>, prefixes: Prefix[]): MockClaudeRequest["usage"] {
  const reachable = prefixes.flatMap(({ marked }, index) =>
    marked ? prefixes.slice(Math.max(0, index - CACHE_LOOKBACK), index + 1) : [],
  );
  const cacheReadTokens = Math.max(0, ...reachable.filter(({ hash }) => cache.has(hash)).map(({ tokens }) => tokens));
  const marked = prefixes.filter((prefix) => prefix.marked);
  for (const { hash } of marked) cache.add(hash);
  return {
    inputTokens: prefixes.at(-1)?.tokens ?? 0,
    cacheReadTokens,
    cacheWriteTokens: (marked.at(-1)?.tokens ?? 0) - cacheReadTokens,
  };
}

import { HarnessError } from "../core/errors.js";
import type { Model } from "../core/model.js";
import { localModel } from "./local/local-model.js";
import { ollamaModel } from "./ollama/ollama-model.js";
import { openaiModel } from "./openai/openai-model.js";

/**
 * The model for a name as the command takes it: `openai:NAME`, `ollama:NAME` or `local:PATH`. Undefined for a name with
 * none of those prefixes, which the command takes to be Claude's.
 */
export function modelFromName(name: string, { baseURL }: { baseURL?: string } = {}): Model | undefined {
  const [, provider, model = ""] = /^(openai|ollama|local):(.*)$/is.exec(name) ?? [];
  if (!provider) return undefined;
  if (model.trim() === "") {
    throw new HarnessError("INVALID_OPTIONS", `"${name}" names no model; put its name or path after the colon.`);
  }
  if (/local/i.test(provider)) return localModel({ model });
  return /ollama/i.test(provider) ? ollamaModel({ model, baseURL }) : openaiModel({ model, baseURL });
}

import { HarnessError } from "../core/errors.js";
import type { Model } from "../core/model.js";
import { localModel } from "./local/local-model.js";
import { openaiModel } from "./openai-model.js";

const OLLAMA = "http://127.0.0.1:11434/v1";

/**
 * The model for a name as the command takes it: `openai:NAME`, `ollama:NAME` or `local:PATH`. Undefined for a name with
 * none of those prefixes, which the command takes to be Claude's. Only `openai:` sends OPENAI_API_KEY.
 */
export function modelFromName(name: string, { baseURL }: { baseURL?: string } = {}): Model | undefined {
  const [, provider, model = ""] = /^(openai|ollama|local):(.*)$/is.exec(name) ?? [];
  if (provider && model.trim() === "") {
    throw new HarnessError("INVALID_OPTIONS", `"${name}" names no model; put its name or path after the colon.`);
  }
  switch (provider?.toLowerCase()) {
    case "openai":
      return openaiModel({ model, baseURL, apiKey: process.env.OPENAI_API_KEY });
    case "ollama":
      return openaiModel({ model, baseURL: baseURL ?? OLLAMA, prices: { [model]: { input: 0, output: 0 } } });
    case "local":
      return localModel({ model });
    default:
      return undefined;
  }
}

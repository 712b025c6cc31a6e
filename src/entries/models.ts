export { type AiSdkLanguageModel, type AiSdkModelOptions, aiSdkModel } from "../models/ai-sdk/ai-sdk-model.js";
export { type LocalModelOptions, localModel } from "../models/local/local-model.js";
export { modelFromName } from "../models/model-from-name.js";
export { type OllamaModelOptions, ollamaModel } from "../models/ollama/ollama-model.js";
export { type OpenaiModelOptions, openaiModel } from "../models/openai/openai-model.js";
export type { Price } from "../models/prices.js";

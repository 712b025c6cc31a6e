export { type AiSdkLanguageModel, type AiSdkModelOptions, aiSdkModel } from "./ai-sdk/ai-sdk-model.js";
export { type LocalModelOptions, localModel } from "./local/local-model.js";
export { modelFromName } from "./model-from-name.js";
export { type OpenaiModelOptions, openaiModel } from "./openai-model.js";
export type { Price } from "./prices.js";

// A route in the standard form, which Next.js, Hono, SvelteKit and others take as it is.
import { createHash } from "node:crypto";
import { type Model, route, type SprintStore, streamSprint } from "harness-kit";
import { text } from "harness-kit/evaluators";
import { modelGenerator } from "harness-kit/generators";

const criteria = [
  { id: "short", description: "It has at most 25 words." },
  { id: "plain", description: 'It does not use the words "perfect", "delicious", "amazing" or "experience".' },
  { id: "ending", description: 'It ends with "Order today."' },
];

const evaluator = route({
  short: text({ words: { max: 25 } }),
  plain: text({ mustNotContain: ["perfect", "delicious", "amazing", "experience"] }),
  ending: text({ endsWith: "Order today." }),
});

export function advertRoute(model: Model, store: SprintStore): (request: Request) => Response {
  return (request) => {
    const product = new URL(request.url).searchParams.get("product")?.trim();
    if (!product || product.length > 200)
      return new Response("Name a product, in up to 200 characters.", { status: 400 });
    return streamSprint({
      store,
      // The same product is the same sprint, so a reload or a second tab joins it. In an app, add the user's id.
      id: createHash("sha256").update(product).digest("hex"),
      contract: { objective: "Write a short advertisement for the product.", criteria },
      generator: modelGenerator({ model, sources: { product } }),
      evaluator,
      limits: { maxAttempts: 4 },
    }).toResponse({ lastEventId: request.headers.get("last-event-id") });
  };
}

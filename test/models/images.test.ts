import { claudeAgent, claudeJudge } from "harness-kit/claude";
import { runEvaluator } from "harness-kit/testing";
import { imageDimensionsFromData } from "image-dimensions";
import jpeg from "jpeg-js";
import { PNG } from "pngjs";
import { expect, it } from "vitest";
import { z } from "zod";
import { call, criteria, sprint, startClaude, verdict } from "../claude/support.js";

const pixels = (width, height) => ({ width, height, data: Buffer.alloc(width * height * 4, 200) });
const png = (width, height) => PNG.sync.write(Object.assign(new PNG(), pixels(width, height)));
/** A header alone, which claims 9,000 by 1 pixels. */
const WIDE_GIF = Buffer.from([...Buffer.from("GIF89a"), 0x28, 0x23, 1, 0, 0, 0, 0]);

const shot = (mediaType, data) => ({
  name: "shot",
  description: "",
  input: z.object({}),
  run: () => ({ text: "Taken", images: [{ mediaType, data }] }),
});

function imagesIn({ body }) {
  const blocks = body.messages.flatMap(({ content }) => content).flatMap((block) => block.content ?? block);
  return blocks.filter(({ type }) => type === "image").map(({ source }) => Buffer.from(source.data, "base64"));
}

it.each([
  ["image/png", png(40, 4000)],
  ["image/jpeg", jpeg.encode(pixels(40, 4000)).data],
])("a tool's tall %s is scaled, and the model is told", async (mediaType, data) => {
  const { client, requests } = await startClaude([call("shot"), "Done"]);
  await sprint({ generator: claudeAgent({ client, tools: [shot(mediaType, data)] }) });
  const [sent] = imagesIn(requests[1]);
  expect(imageDimensionsFromData(sent)).toMatchObject({ width: 20, height: 2000 });
  expect((mediaType === "image/png" ? PNG.sync.read(sent) : jpeg.decode(sent)).data[0]).toBeCloseTo(200, -1);
  expect(JSON.stringify(requests[1].body)).toContain("scaled down from 40 by 4000 pixels");
});

it("a judge with no tools gets a tall image as it is, up to the API's limit", async () => {
  const { client, requests } = await startClaude([verdict()]);
  await runEvaluator(claudeJudge({ client, files: ["."] }), {
    criteria,
    output: "",
    files: { a: png(9, 4000), b: png(9, 9000) },
  });
  expect(imagesIn(requests[0]).map((data) => imageDimensionsFromData(data).height)).toEqual([4000, 8000]);
});

it("an image that cannot be scaled supports no pass", async () => {
  const { client, requests } = await startClaude(({ toolResults }) =>
    toolResults.length > 0 ? verdict({ observations: [1] }) : call("shot"),
  );
  const looked = await runEvaluator(claudeJudge({ client, tools: [shot("image/gif", WIDE_GIF)] }), {
    criteria,
    output: "",
  });
  expect(requests[1].toolResults).toMatchObject([{ isError: true, text: expect.stringContaining("cannot be shown") }]);
  const shown = await runEvaluator(claudeJudge({ client, files: ["a"] }), {
    criteria,
    output: "",
    files: { a: WIDE_GIF },
  });
  expect([looked.items[0].status, shown.items[0].retry.code]).toEqual(["error", "input-too-large"]);
});

// A to-do list in eight features: what the scripted model plans, what it writes, and how Chromium checks each.
import type { Page } from "playwright";

export interface Script {
  description: string;
  steps: string[];
  /** The page's script for this feature, as public/NAME.js. */
  name: string;
  code: string;
  works: (page: Page) => Promise<boolean>;
}

async function add(page: Page, ...items: string[]): Promise<void> {
  for (const item of items) {
    await page.fill("#text", item);
    await page.click("#add");
  }
}

const items = (page: Page): Promise<number> => page.locator("li").count();

export const FEATURES: Script[] = [
  {
    description: "The page has a title",
    steps: ["Open the page", "The tab says To do"],
    name: "title",
    code: `document.title = "To do";`,
    works: async (page) => (await page.title()) === "To do",
  },
  {
    description: "An item can be added",
    steps: ["Type Milk, and press Add", "The list shows Milk"],
    name: "add",
    code: `add.onclick = () => list.append(Object.assign(document.createElement("li"), { textContent: text.value }));`,
    works: (page) => add(page, "Milk").then(async () => (await page.textContent("#list")) === "Milk"),
  },
  {
    description: "The items are counted",
    steps: ["Add two items", "The count says 2"],
    name: "count",
    code: `new MutationObserver(() => (count.value = list.children.length)).observe(list, { childList: true });`,
    works: (page) => add(page, "Milk", "Tea").then(async () => (await page.textContent("#count")) === "2"),
  },
  {
    description: "A blank item is refused",
    steps: ["Type only spaces, and press Add", "The list stays empty"],
    name: "blank",
    code: `addEventListener("click", (e) => e.target === add && !text.value.trim() && e.stopPropagation(), true);`,
    works: (page) => add(page, "  ").then(async () => (await items(page)) === 0),
  },
  {
    description: "The field is emptied after adding",
    steps: ["Add an item", "The field is empty"],
    name: "empty",
    code: `addEventListener("click", (e) => e.target === add && (text.value = ""));`,
    works: (page) => add(page, "Milk").then(async () => (await page.inputValue("#text")) === ""),
  },
  {
    description: "An item can be ticked off",
    steps: ["Add an item, and click it", "It is struck through"],
    name: "tick",
    code: `list.onclick = (e) => (e.target.style.textDecoration = "line-through");`,
    works: async (page) => {
      await add(page, "Milk");
      await page.click("li");
      return page.locator("li").evaluate((item) => item.style.textDecoration === "line-through");
    },
  },
  {
    description: "The list can be cleared",
    steps: ["Add an item, and press Clear", "The list is empty"],
    name: "clear",
    code: `wipe.onclick = () => list.replaceChildren();`,
    works: async (page) => {
      await add(page, "Milk");
      await page.click("#wipe");
      return (await items(page)) === 0;
    },
  },
  {
    description: "Enter adds an item",
    steps: ["Type Milk, and press Enter", "The list has one item"],
    name: "enter",
    code: `text.onkeydown = (e) => e.key === "Enter" && add.click();`,
    works: async (page) => {
      await page.fill("#text", "Milk");
      await page.press("#text", "Enter");
      return (await items(page)) === 1;
    },
  },
];

// It reads the scripts once, as it starts, so a review sees new code only because init.sh is run again.
export const SERVER = `import { readdirSync, readFileSync } from "node:fs";
import { createServer } from "node:http";

const scripts = readdirSync("public").map((name) => \`<script>\${readFileSync(\`public/\${name}\`)}</script>\`);
const page = \`<!doctype html><input id="text"><button id="add">Add</button><button id="wipe">Clear</button>
<output id="count">0</output><ul id="list"></ul>\${scripts.join("")}\`;
createServer((_, response) => response.setHeader("content-type", "text/html").end(page)).listen(process.env.PORT, "127.0.0.1");
`;

export const INIT_SCRIPT = "#!/bin/sh\nexec node server.mjs\n";

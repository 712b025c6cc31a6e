// These stay outside outputDir, so a generator that works there cannot pass by editing them.
import assert from "node:assert/strict";
import { test } from "node:test";
import { pathToFileURL } from "node:url";

const { slugify } = await import(pathToFileURL("slugify.mjs"));

test("joins words with hyphens", () => assert.equal(slugify("Hello World"), "hello-world"));
test("keeps digits", () => assert.equal(slugify("Top 10 tips"), "top-10-tips"));
test("drops punctuation at the ends", () => assert.equal(slugify("(Why not?)"), "why-not"));
test("takes accents off letters", () => assert.equal(slugify("Crème brûlée"), "creme-brulee"));

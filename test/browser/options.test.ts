import { writeFileSync } from "node:fs";
import { join } from "node:path";
import { browser, browserTools, contrast, flow, noOverflow } from "harness-kit/browser";
import { describe, expect, it } from "vitest";
import { tempDir } from "../support/temp.js";

const checks = { fits: noOverflow() };
const criterion = (id) => ({ id, description: id });

describe("browser options", () => {
  it.each([
    [() => browser({ checks }), "exactly one of static, start and url"],
    [() => browserTools({ static: true, url: "http://127.0.0.1" }), "exactly one"],
    [() => browser({ static: true }), "checks is missing"],
    [() => browser({ static: true, checks: {} }), "at least one check"],
    [() => browser({ static: true, checks: { fits: "noOverflow" } }), 'checks.fits is "noOverflow"'],
    [() => browser({ static: true, checks: { fits: noOverflow } }), "call it: noOverflow()"],
    [() => browser({ static: "../site", checks }), "inside outputDir"],
    [() => browser({ url: "localhost:3000", checks }), "http://"],
    [() => browser({ static: true, path: "//example.com", checks }), "a path in the app"],
    [() => browser({ static: true, allowOrigins: ["https://a.example/lib.js"], checks }), "no path"],
    [() => browser({ static: true, timeout: 5, checks }), "timeout is unknown"],
    [() => noOverflow({ widths: [] }), "at least one width"],
    [() => flow(), "journey is missing"],
  ])("refuses at once what cannot work (%#)", (make, message) => {
    expect(make).toThrow(
      expect.objectContaining({ code: "INVALID_OPTIONS", message: expect.stringContaining(message) }),
    );
  });

  it("covers only the criteria that get a check", () => {
    const covered = (options) =>
      ["fits", "ui-1", "constructor"].filter((id) => browser({ static: true, ...options }).covers(criterion(id)));
    expect(covered({ checks })).toEqual(["fits"]);
    expect(covered({ checks: ({ id }) => (id.startsWith("ui-") ? contrast() : undefined) })).toEqual(["ui-1"]);
    expect(covered({ check: contrast() })).toHaveLength(3);
  });

  it("changes its fingerprint with what decides a verdict, and not with limits or credentials", () => {
    const of = (options) => browser({ start: { command: "npm" }, checks, ...options }).fingerprint;
    expect(of({ timeoutMs: 5, start: { command: "npm", env: { KEY: "x" } } })).toBe(of({}));
    expect(of({ checks: { fits: noOverflow({ timeoutMs: 5 }) } })).toBe(of({}));
    expect(of({ checks: { fits: noOverflow({ widths: [320] }) } })).not.toBe(of({}));
    expect(of({ path: "/cart" })).not.toBe(of({}));
  });

  it("keeps its fingerprint when a local server moves to another port", () => {
    const of = (url) => browser({ url, checks }).fingerprint;
    expect(of("http://localhost:5173/a")).toBe(of("http://localhost:5174/a"));
    expect(of("http://localhost:5173/a")).not.toBe(of("http://localhost:5173/b"));
    expect(of("https://example.com:8443")).not.toBe(of("https://example.com"));
  });
});

it("has a version that follows its checks' code and options, and the script that starts the app", () => {
  const server = join(tempDir(), "server.js");
  const versionOf = (check, source = "one") => {
    writeFileSync(server, source);
    return browser({ start: ["node", server], checks: { a: check } }).version({ outputDir: tempDir() });
  };
  const journey = () => flow((page) => page.click("a"));
  expect(versionOf(journey())).toBe(versionOf(journey()));
  const others = [
    flow((page) => page.click("b")),
    noOverflow(),
    noOverflow({ widths: [400] }),
    () => true,
    () => false,
  ];
  const versions = [versionOf(journey()), versionOf(journey(), "two"), ...others.map((check) => versionOf(check))];
  expect(new Set(versions).size).toBe(versions.length);
});

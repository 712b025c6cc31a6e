// Each runner is the real one, behind a script, with no flag from the user.
import { mkdirSync, symlinkSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { describe, expect, test, vi } from "vitest";
import which from "which";
import { prerequisite } from "../support/prerequisite.js";
import { fixOn, git, read, repositoryWith, write } from "./support.js";

const INSTALLED = join(import.meta.dirname, "../../node_modules");

/** `old` passes before the fix, `offline` never does, and `two` is the regression test. */
function inJavaScript(script: string, header: string, { isModule = false, wrap = (body) => body } = {}) {
  const one = (name, body) => `test("${name}", (t) => { ${wrap(body)} });\n`;
  const needs = isModule
    ? 'import assert from "node:assert";\nimport { add } from "../add.js";\n'
    : 'const assert = require("node:assert");\nconst { add } = require("../add.js");\n';
  const forMocha = (text) => (/mocha|jest/.test(script) ? text.replaceAll("(t) =>", "() =>") : text);
  return {
    check: "npm test",
    files: {
      ".gitignore": "node_modules\n",
      "package.json": JSON.stringify({ scripts: { test: script }, ...(isModule && { type: "module" }) }),
      "add.js": `${isModule ? "export const add" : "exports.add"} = (a, b) => a - b;\n`,
      "test/add.test.js": forMocha(
        header + needs + one("old", "assert.equal(add(1, 0), 1);") + one("offline", "assert.fail();"),
      ),
    },
    source: "add.js",
    tests: "test/add.test.js",
    withTest: (text) => text + forMocha(one("two", "assert.equal(add(1, 1), 2);")),
  };
}

const NODE = 'const test = require("node:test");\n';
const PYTHON = {
  files: {
    Makefile: "test:\n\tpython3 -m pytest -q\n",
    "add.py": "def add(a, b):\n    return a - b\n",
    "test_add.py":
      "from add import add\n\ndef test_old():\n    assert add(1, 0) == 1\n\ndef test_offline():\n    assert False\n",
  },
  source: "add.py",
  tests: "test_add.py",
  withTest: (text) => `${text}\ndef test_two():\n    assert add(1, 1) == 2\n`,
};

const RUNNERS = {
  node: inJavaScript("node --test", NODE),
  "node, with its spec reporter": inJavaScript("node --test --test-reporter=spec", NODE),
  vitest: inJavaScript("vitest run", 'import { test } from "vitest";\n', { isModule: true }),
  jest: inJavaScript("NODE_OPTIONS=--no-warnings jest", ""),
  mocha: inJavaScript("mocha --bail --reporter dot", "const test = it;\n"),
  ava: inJavaScript("ava", 'import test from "ava";\n', { isModule: true, wrap: (body) => `${body} t.pass();` }),
  pytest: { ...PYTHON, check: "make test" },
  go: {
    check: "make test",
    files: {
      Makefile: "test:\n\tgo test -vet=off ./...\n",
      "go.mod": "module example.com/add\n\ngo 1.19\n",
      "add.go": "package add\n\nfunc Add(a, b int) int { return a - b }\n",
      "add_test.go":
        'package add\n\nimport "testing"\n\nfunc Test_old(t *testing.T) {}\n\nfunc Test_offline(t *testing.T) { t.Fail() }\n',
    },
    source: "add.go",
    tests: "add_test.go",
    withTest: (text) => `${text}\nfunc Test_two(t *testing.T) {\n\tif Add(1, 1) != 2 {\n\t\tt.Fail()\n\t}\n}\n`,
  },
  cargo: {
    check: "cargo test --offline -q",
    files: {
      ".gitignore": "Cargo.lock\n",
      "Cargo.toml": '[package]\nname = "add"\nversion = "0.1.0"\nedition = "2021"\n\n[lib]\ndoctest = false\n',
      "src/lib.rs":
        "pub fn add(a: i32, b: i32) -> i32 { a - b }\n\n#[cfg(test)]\nmod tests {\n    #[test]\n    fn old() {}\n    #[test]\n    fn offline() { panic!(); }\n}\n",
    },
    source: "src/lib.rs",
    tests: "src/lib.rs",
    withTest: (text) => text.replace(/\}\n$/, "    #[test]\n    fn two() { assert_eq!(super::add(1, 1), 2); }\n}\n"),
  },
};

describe.skipIf(process.platform === "win32")("a fix is proved by name, and an unrelated failure is reported", () => {
  for (const [name, { files, check, source, tests, withTest }] of Object.entries(RUNNERS)) {
    const needsProgram = ["pytest", "go", "cargo"].includes(name);
    const isThere =
      !needsProgram || prerequisite(name, which.sync(name, { nothrow: true }) !== null, `Install ${name}.`);
    test.skipIf(!isThere)(name, { timeout: 180_000 }, async () => {
      const dir = repositoryWith(files);
      if (["vitest", "jest", "mocha", "ava"].includes(name)) {
        mkdirSync(join(dir, "node_modules/.bin"), { recursive: true });
        for (const path of [name, `.bin/${name}`]) symlinkSync(join(INSTALLED, path), join(dir, "node_modules", path));
      }
      const solve = ({ outputDir }) => {
        write(outputDir, source, read(outputDir, source).replace("a - b", "a + b"));
        write(outputDir, tests, withTest(read(outputDir, tests)));
      };
      const { run, notices } = fixOn(dir, [solve], { checks: [check] });
      vi.stubEnv("GOCACHE", process.env.GOCACHE ?? join(homedir(), ".cache/go-build"));
      vi.stubEnv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1");
      const result = await run();
      expect(result, JSON.stringify(result.review)).toMatchObject({
        status: "passed",
        proved: true,
        provedBy: [expect.stringMatching(/two$/)],
        stillFailing: [expect.stringMatching(/offline$/)],
      });
      expect(git(dir, "show", `${result.branch}:${tests}`)).toContain("two");
      expect(git(dir, "log", "-1", "--format=%b", result.branch)).toMatch(
        /^Proved by.*\n- .*two\n\n.*still do:\n- .*offline\n/,
      );
      expect(notices.join()).not.toContain("could not be named");
    });
  }
});

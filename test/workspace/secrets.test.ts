import { hideSecrets, isSecret, runSprint } from "harness-kit";
import { claudeModel } from "harness-kit/claude";
import { command } from "harness-kit/evaluators";
import { openaiModel } from "harness-kit/models";
import { postgresStore } from "harness-kit/stores";
import { afterEach, expect, test, vi } from "vitest";
import { asTyped } from "../../src/cli/roles/shell-command.js";
import { secretFilesAmong } from "../../src/workspace/secret-files.js";
import { folderWith, repositoryWith, sprintOn, write } from "./support.js";

afterEach(() => void vi.unstubAllEnvs());

// All made up. They are put together here, so that no scanner takes this file for a leak.
const RANDOM = "q7Zk2Lw9Xv4Tn8Rb";
const KEY = `sk-${"proj"}-${RANDOM}${RANDOM}`;
const pem = (kind: string) => `-----BEGIN ${kind}-----\nMIIE${RANDOM}\n${RANDOM}==\n-----END ${kind}-----\n`;

test.each([
  ["connect redis://:pw@cache:6379 failed", "connect redis://:[redacted]@cache:6379 failed"],
  ["postgres://app:p@ss/w0rd@db/app", "postgres://app:[redacted]@db/app"],
  ["mongodb+srv://app:p@ss@db.invalid/app?to=me@x", "mongodb+srv://app:[redacted]@db.invalid/app?to=me@x"],
  ["amqp://app:a/b+c@queue", "amqp://app:[redacted]@queue"],
  ["Server=db;User Id=sa;Password=hunter2;Encrypt=true", "Server=db;User Id=sa;Password=[redacted];Encrypt=true"],
  ["Pwd=hunter2;Server=db", "Pwd=[redacted];Server=db"],
  ["host=db password='two words' user=app", "host=db password=[redacted] user=app"],
  ["jdbc:mysql://db/app?user=a&password=b", "jdbc:mysql://db/app?user=a&password=[redacted]"],
  [`Authorization: Bearer ${RANDOM}`, "Authorization: Bearer [redacted]"],
  [`agent --api-key ${RANDOM} go`, "agent --api-key [redacted] go"],
  [pem("RSA PRIVATE KEY"), "-----BEGIN RSA PRIVATE KEY-----\n[redacted]-----END RSA PRIVATE KEY-----\n"],
])("hides the secret in %s", (text, hidden) => {
  expect([hideSecrets(text), hideSecrets(hidden)]).toEqual([hidden, hidden]);
});

test.each([
  "GET http://localhost:5173/@vite/client and http://[::1]:80/@fs",
  "git@example.com:me/repo.git ssh://git@example.com:22/repo",
  "login(user=name, password=given)",
  "HOME=/home/me\nPWD=/home/me/work\nSHLVL=1",
  "SyntaxError: Unexpected token someLongIdentifier; const token = process.env.ACCESS_TOKEN",
  pem("CERTIFICATE"),
])("leaves %s as it is", (text) => {
  expect(hideSecrets(text)).toBe(text);
});

test("long text that nearly matches takes no time", () => {
  const began = performance.now();
  for (const unit of ["://a:", "password=", "-BEGIN PRIVATE KEY- ", "token:", "a", " ", "--secret-"])
    hideSecrets(unit.repeat(100_000));
  expect(performance.now() - began).toBeLessThan(10_000);
});

test("a shell line gets no variable that the library calls a secret, unless it is named", () => {
  const secrets = { REDIS_URL: "redis://:pw@cache", SQL: "Server=db;Password=pw", DEPLOY: KEY, SMTP_PASS: "pw" };
  const settings = { CACHE_URL: "redis://cache:6379", TOKENIZERS_PARALLELISM: "false", SSH_AUTH_SOCK: "/tmp/a" };
  for (const [name, value] of Object.entries({ ...secrets, ...settings })) vi.stubEnv(name, value);
  const passed = asTyped(["SQL"]).passEnv.filter((name) => name in secrets || name in settings);
  expect(passed).toEqual([...Object.keys(settings), "SQL"]);
  expect(Object.entries(secrets).every(([name, value]) => isSecret(name, value))).toBe(true);
});

test("a key that is given as an option is hidden, and so is a connection string's password in an error", () => {
  openaiModel({
    model: "m",
    baseURL: "http://127.0.0.1:1",
    apiKey: "given-one-1",
    headers: { "X-Auth": "given-two-2" },
  });
  claudeModel({ client: { apiKey: "given-three-3", messages: { stream: () => {} } } });
  expect(hideSecrets("given-one-1 given-two-2 given-three-3")).toBe("[redacted] [redacted] [redacted]");
  const url = `postgres://application:${"long-".repeat(12)}password@127.0.0.1:1/app`;
  expect(() => postgresStore(url)).toThrow('pool is "postgres://application:[redacted]@127.0.0.1:1/app"');
});

test.skipIf(process.platform === "win32")(
  "a sprint hides the values of its repository's .env files, and no plain setting",
  async () => {
    const dir = repositoryWith({
      ".gitignore": ".env*\n",
      ".env": `export MAILER="${RANDOM}one" # ours\nNODE_ENV=development\nSITE=http://localhost:3000\nDB_PASS=hunter22`,
      ".env.example": "MAIL_TOKEN=shown-in-the-example",
      "api/a.txt": "",
      "api/deep/.env.local": "SIGNING_KEY=the-second-one",
    });
    const values = `${RANDOM}one hunter22 the-second-one the-third-one development http://localhost:3000 shown-in-the-example`;
    write(dir, "api/print.sh", `echo ${values}; exit 1`);
    const step = (out: string) => write(out, ".env", "NEW_SECRET=the-third-one");
    const { review } = await runSprint({ ...sprintOn(`${dir}/api`, [step]), evaluator: command("sh", ["print.sh"]) });
    expect(review.items[0].evidence).toContain(
      `${"[redacted] ".repeat(4)}development http://localhost:3000 shown-in-the-example`,
    );
  },
);

test("a .env file that a generator writes above an empty outputDir is hidden too", async () => {
  const dir = repositoryWith({ "a.txt": "" });
  const step = () => write(dir, ".env", "DB_PASS=the-one-above");
  const evaluator = command(process.execPath, [
    "-e",
    "console.log(fs.readFileSync('../.env', 'utf8')); process.exit(1)",
  ]);
  const { review } = await runSprint({ ...sprintOn(`${dir}/out`, [step]), evaluator });
  expect(review.items[0].evidence).toContain("DB_PASS=[redacted]");
});

test("a file holds a secret by its name or its content, and ordinary files do not", () => {
  vi.stubEnv("PAYMENT_SECRET", "Hd82kLq0Zp41");
  const secret = {
    "prod.env": "A=1",
    "api/.env.production": "A=1",
    "credentials.json": "{}",
    "config/secrets.yml": "a: b",
    "certs/server.pem": pem("CERTIFICATE") + pem("PRIVATE KEY"),
    "config/master.key": "0123",
    "store.p12": "\0",
    deploy: pem("OPENSSH PRIVATE KEY"),
    ".npmrc": "//registry.invalid/:_authToken=abc",
    "account.json": JSON.stringify({ private_key: pem("PRIVATE KEY") }),
    "notes.md": `My key is ${KEY}`,
    ".env.sample": `OPENAI_API_KEY=${KEY}`,
    "src/client.ts": `const apiKey = "${RANDOM}";`,
    "src/pay.py": 'charge("Hd82kLq0Zp41")',
    "db.yaml": `password: ${RANDOM}`,
    "db.js": `connect("postgres://app:${RANDOM}@db.invalid/app")`,
    "appsettings.json": `{ "Db": "Server=db;Password=${RANDOM};" }`,
  };
  const ordinary = {
    ".env.example": `OPENAI_API_KEY=sk-${"proj"}-${"x".repeat(30)}\nPAYMENT_SECRET=Hd82kLq0Zp41`,
    ".env.d.ts": "",
    "src/env.ts": "export const password = process.env.DB_PASSWORD; const token = base64UrlEncode2Bytes(bytes);",
    "src/credentials.ts": 'const header = "-----BEGIN PRIVATE KEY-----"; const PASSWORD = "forgotPasswordScreen";',
    "locales/en/credentials.json": '{ "password": "Your password" }',
    "certs/ca.pem": pem("CERTIFICATE"),
    "public.key": pem("PUBLIC KEY"),
    "id_rsa.pub": `ssh-rsa ${RANDOM}`,
    // biome-ignore lint/suspicious/noTemplateCurlyInString: it is npm's own syntax
    "web/.npmrc": "save-exact=true\nalways-auth=true\n//registry.invalid/:_authToken=${NPM_TOKEN}",
    "compose.yml": `url: postgres://app:${RANDOM}@db:5432/app\npassword: local_dev_password`,
    "README.md": `Set sk-${"ant"}-your-key-here, and postgres://user:password@db.invalid/app`,
    "test/login.test.ts": `const password = "${RANDOM}"; const key = "sk-${"ant"}-test-0123456789";`,
    "package-lock.json": `{ "js-tokens": "^4.0.0", "integrity": "sha512-${RANDOM}" }`,
  };
  const files = { ...secret, ...ordinary };
  expect(secretFilesAmong(folderWith(files), Object.keys(files))).toEqual(Object.keys(secret));
});

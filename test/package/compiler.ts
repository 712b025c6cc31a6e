import { relative } from "node:path";
import { fileURLToPath } from "node:url";
import ts from "typescript";

export const root = fileURLToPath(new URL("../..", import.meta.url));

// A user's settings: no path mapping, so "harness-kit" is dist/, by way of the package's own exports.
const options = {
  strict: true,
  noEmit: true,
  skipLibCheck: true,
  target: ts.ScriptTarget.ES2023,
  module: ts.ModuleKind.NodeNext,
  moduleDetection: ts.ModuleDetectionKind.Force,
  types: ["node"],
};

export function programOf(files, unsaved = new Map()) {
  const host = ts.createCompilerHost(options, true);
  const { readFile, fileExists } = host;
  host.readFile = (path) => unsaved.get(path) ?? readFile(path);
  host.fileExists = (path) => unsaved.has(path) || fileExists(path);
  return ts.createProgram([...files, ...unsaved.keys()], options, host);
}

export function typeErrors(files, unsaved) {
  return ts.getPreEmitDiagnostics(programOf(files, unsaved)).map(({ file, start, messageText }) => {
    const place = file && `${relative(root, file.fileName)}:${file.getLineAndCharacterOfPosition(start).line + 1}`;
    return `${place}: ${ts.flattenDiagnosticMessageText(messageText, "\n")}`;
  });
}

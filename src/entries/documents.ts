export { type DocumentPart, type DocumentText, readDocument } from "../documents/read-document.js";

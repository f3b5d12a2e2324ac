/** Strict JSON read with care: errors give a line and column, and nesting is bounded before anything recurses. */
import { DEPTH_LIMIT, invalidJson, scanJson } from "./json-scanner.js";
import { refusal } from "./refusal.js";

export { DEPTH_LIMIT, invalidJson };

const UTF8 = new TextDecoder("utf-8", { fatal: true });

/** Decodes UTF-8, dropping a byte-order mark. Null if the bytes are not UTF-8. */
export function decodeText(bytes: Uint8Array): string | null {
  try {
    return UTF8.decode(bytes);
  } catch {
    return null;
  }
}

/** Like {@link decodeText}, for a file that must be JSON. */
export function decodeJson(path: string, bytes: Uint8Array): string {
  const text = decodeText(bytes);
  if (text !== null) return text;
  throw refusal("invalid-json", path, "is not UTF-8 text. Nothing was changed.");
}

/** Parses strict JSON. `path` names the text in errors. */
export function parseJson(path: string, text: string): unknown {
  scanJson(path, text);
  return JSON.parse(text);
}

/** How an update sees a file: as a JSON value, or as text. */
import { decodeText } from "../durable/json.js";
import { badInput, shown } from "../sys/errors.js";
import { formatDocument, parseDocument } from "./json-document.js";

export interface Opened {
  /** Undefined if there is no file. */
  readonly value: unknown;
  /** The bytes to write for what the update returned, or null if the file holds that already. */
  print(value: unknown): Uint8Array | null;
}

export interface Format {
  readonly name: string;
  open(path: string, bytes: Uint8Array | null): Opened;
}

function openJson(path: string, bytes: Uint8Array | null): Opened {
  const document = bytes && parseDocument(path, bytes);
  return { value: document?.value, print: (value) => formatDocument(path, value, document) };
}

const MARK = "\uFEFF";

/** The update does not see a byte-order mark, and the file keeps it. */
function openText(path: string, bytes: Uint8Array | null): Opened {
  const text = bytes ? decodeText(bytes) : undefined;
  if (text === null) throw badInput(`${path} is not UTF-8 text. Nothing was changed.`, path);
  const mark = bytes?.[0] === 0xef && bytes[1] === 0xbb && bytes[2] === 0xbf ? MARK : "";
  return {
    value: text,
    print(next) {
      if (typeof next !== "string") throw badInput(`the update of ${path} must return text, not ${shown(next)}`, path);
      if (next === text) return null;
      if (!(next as unknown as { isWellFormed(): boolean }).isWellFormed())
        throw badInput(`the update of ${path} gave half a character, which UTF-8 cannot hold`, path);
      return Buffer.from(mark + next);
    },
  };
}

export const asJson: Format = { name: "json", open: openJson };
export const asText: Format = { name: "text", open: openText };

/** `openAsBlob`. Node reads the file only when asked, and refuses if its size or time has changed by then. */
import { Failure } from "../../../spec/syscalls.js";
import type { DiskStat } from "../../disk/disk-call.js";
import { optionsOf, pathOf, refuse } from "./arguments.js";
import { readFile } from "./contents.js";
import { blocking, promised } from "./forms.js";
import { statOf, type FsWork } from "./system.js";

/** It holds the content of its opening too, for whatever reads a blob without its methods. */
class FileBlob extends Blob {
  readonly #read: () => Promise<Buffer>;

  constructor(content: Buffer, type: string, read: () => Promise<Buffer>) {
    super([content as never], { type });
    this.#read = read;
  }

  override async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    return new Uint8Array(await this.#read());
  }

  override async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer;
  }

  override async text(): Promise<string> {
    return new TextDecoder().decode(await this.#read());
  }

  override stream(): ReadableStream<Uint8Array<ArrayBuffer>> {
    const pull = async (controller: ReadableStreamDefaultController): Promise<void> => {
      controller.enqueue(await this.bytes());
      controller.close();
    };
    return new ReadableStream({ pull }, { highWaterMark: 0 });
  }
}

export function openAsBlobSync(given: unknown, options?: unknown): Blob {
  const path = pathOf(given);
  const opened = blocking(statOf(path, true));
  if (opened instanceof Failure) return refuse("ERR_INVALID_ARG_VALUE", "Unable to open file as blob");
  const isSame = (now: DiskStat | Failure): boolean =>
    !(now instanceof Failure) && now.size === opened.size && now.mtimeMs === opened.mtimeMs;
  function* read(): FsWork<Buffer> {
    if (!isSame(yield* statOf(path, true))) throw new DOMException("The blob could not be read", "NotReadableError");
    return (yield* readFile(path, undefined, "promise")) as Buffer;
  }
  const content = blocking(readFile(path, undefined, "sync")) as Buffer;
  return new FileBlob(content, String(optionsOf(options)["type"] ?? ""), () => promised(read));
}

export const openAsBlob = (path: unknown, options?: unknown): Promise<Blob> =>
  Promise.resolve(openAsBlobSync(path, options));

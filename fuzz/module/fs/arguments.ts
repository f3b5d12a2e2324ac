/** Reads the arguments of `node:fs` functions, and refuses what Node refuses, with Node's codes. */
import { constants } from "node:fs";
import { fileURLToPath } from "node:url";
import { inspect, types } from "node:util";

const { O_APPEND, O_CREAT, O_EXCL, O_RDONLY, O_RDWR, O_SYNC, O_TRUNC, O_WRONLY } = constants;

export interface Options {
  readonly encoding?: BufferEncoding | "buffer" | null | undefined;
  readonly signal?: AbortSignal | undefined;
  readonly [name: string]: unknown;
}

export function refuse(code: string, message: string, Kind: ErrorConstructor = TypeError): never {
  throw Object.assign(new Kind(message), { code });
}

export const wrongType = (name: string, wanted: string, value: unknown): never =>
  refuse("ERR_INVALID_ARG_TYPE", `The "${name}" argument must be ${wanted}. Received ${inspect(value)}`);

const wrongValue = (name: string, value: unknown): never =>
  refuse("ERR_INVALID_ARG_VALUE", `The argument '${name}' is invalid. Received ${inspect(value)}`);

export function pathOf(value: unknown, name = "path"): string {
  let path = value instanceof URL ? fileURLToPath(value) : value;
  if (types.isUint8Array(path)) path = Buffer.from(path).toString();
  if (typeof path !== "string") return wrongType(name, "of type string or an instance of Buffer or URL", value);
  return path.includes("\0") ? wrongValue(name, value) : path;
}

export function integerOf(value: unknown, name: string, least = 0, most = Number.MAX_SAFE_INTEGER): number {
  if (typeof value !== "number") return wrongType(name, "of type number", value);
  if (Number.isInteger(value) && value >= least && value <= most) return value;
  return refuse("ERR_OUT_OF_RANGE", `The value of "${name}" is out of range. Received ${value}`, RangeError);
}

export const fdOf = (value: unknown): number => integerOf(value, "fd", 0, 2 ** 31 - 1);
export const ownerOf = (value: unknown, name: string): number => integerOf(value, name, -1, 2 ** 32 - 1);

export function modeOf(value: unknown, usual?: number): number {
  const mode = value ?? usual;
  if (typeof mode !== "string") return integerOf(mode, "mode", 0, 2 ** 32 - 1) & 0o7777;
  return /^[0-7]+$/.test(mode) ? parseInt(mode, 8) & 0o7777 : wrongValue("mode", mode);
}

const FLAG_NAMES = /^(?:r|rs|sr|w|wx|xw|a|ax|xa|as|sa)\+?$/;

export function openFlagsOf(value: unknown, usual: string): number {
  const name = value ?? usual;
  if (typeof name === "number") return name;
  if (typeof name !== "string" || !FLAG_NAMES.test(name)) return wrongValue("flags", name);
  const access = name.includes("+") ? O_RDWR : name.includes("r") ? O_RDONLY : O_WRONLY;
  const letters = { w: O_CREAT | O_TRUNC, a: O_CREAT | O_APPEND, x: O_EXCL, s: O_SYNC };
  return Object.entries(letters).reduce((flags, [letter, bits]) => flags | (name.includes(letter) ? bits : 0), access);
}

export function optionsOf(value: unknown): Options {
  if (value === undefined || value === null || typeof value === "function") return {};
  if (typeof value !== "string" && typeof value !== "object") return wrongType("options", "a string or object", value);
  const options = (typeof value === "string" ? { encoding: value } : value) as Options;
  const { encoding } = options;
  return encoding && encoding !== "buffer" && !Buffer.isEncoding(encoding) ? wrongValue("encoding", encoding) : options;
}

export function requireLive({ signal }: Options): void {
  if (!signal?.aborted) return;
  const error = new Error("The operation was aborted", { cause: signal.reason });
  throw Object.assign(error, { name: "AbortError", code: "ABORT_ERR" });
}

/** The same memory, as a Buffer. */
export function viewOf(value: unknown, name = "buffer"): Buffer {
  if (ArrayBuffer.isView(value)) return Buffer.from(value.buffer, value.byteOffset, value.byteLength);
  return wrongType(name, "of type string or an instance of Buffer, TypedArray, or DataView", value);
}

export const bytesOf = (data: unknown, encoding: unknown): Buffer =>
  typeof data === "string" ? Buffer.from(data, (encoding || "utf8") as BufferEncoding) : viewOf(data, "data");

/** A name as `encoding` asks for it. */
export function encoded(name: string, { encoding }: Options): string | Buffer {
  return encoding === "buffer" ? Buffer.from(name) : encoding ? Buffer.from(name).toString(encoding) : name;
}

/** Numbers and numeric strings are seconds. */
export function timeOf(value: unknown, now: number): number {
  if (types.isDate(value)) return value.getTime();
  const seconds = typeof value === "string" ? Number(value) : value;
  if (typeof seconds !== "number" || !Number.isFinite(seconds)) return wrongType("time", "a Date or seconds", value);
  return typeof value === "number" && seconds < 0 ? now : Math.round(seconds * 1e6) / 1e3;
}

/** Undefined means the descriptor's own offset. */
export function positionOf(value: unknown): number | undefined {
  const position = typeof value === "bigint" ? Number(value) : value;
  return typeof position === "number" && position >= 0 ? position : undefined;
}

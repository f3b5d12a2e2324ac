/** What `node:crypto` and `crypto.subtle` do on the thread pool, or with chance that cannot be seeded. */
import crypto, { type KeyObject } from "node:crypto";
import { promisify, types } from "node:util";
import { remembered } from "../../base/remembered.js";
import { perGuest, running } from "../guest.js";
import { newPromise } from "../promises.js";
import { withOptionalCallback } from "./chance.js";
import type { Members } from "./sorting.js";
import { askThread } from "./thread.js";

type Compute = (...args: unknown[]) => unknown;

const real = { ...crypto } as unknown as Record<string, Compute | undefined>;
const { createHash } = crypto;
const { update, sign } = crypto.Sign.prototype as unknown as Record<"update" | "sign", Compute>;

const bytesOf = (data: ArrayBufferLike | ArrayBufferView): Buffer =>
  ArrayBuffer.isView(data) ? Buffer.from(data.buffer, data.byteOffset, data.byteLength) : Buffer.from(data);

/** Each was made by a call that is remembered, so the same key is the same object. */
const webKeys = new WeakMap<object, number>();
let webKeyCount = 0;

function keyText(key: KeyObject): Buffer {
  if (key.type === "secret") return key.export();
  return key.export({ format: "der", type: key.type === "public" ? "spki" : "pkcs8" });
}

function fingerprint(value: unknown): unknown {
  if (typeof value !== "object" || value === null) return `${typeof value} ${String(value)}`;
  if (types.isCryptoKey(value)) return remembered(webKeys, value, () => ++webKeyCount);
  if (types.isKeyObject(value)) return fingerprint(keyText(value));
  if (ArrayBuffer.isView(value) || types.isAnyArrayBuffer(value))
    return createHash("sha256").update(bytesOf(value)).digest("hex");
  return Object.entries(value).map(([name, part]) => [name, fingerprint(part)]);
}

/** Keys cannot be changed, and all else is copied. */
function fresh(value: unknown): unknown {
  if (typeof value !== "object" || value === null || types.isKeyObject(value) || types.isCryptoKey(value)) return value;
  if (Buffer.isBuffer(value)) return Buffer.from(value);
  if (types.isArrayBuffer(value) || Array.isArray(value)) return value.slice(0);
  return Object.fromEntries(Object.entries(value).map(([name, part]) => [name, fresh(part)]));
}

const results = new Map<string, unknown>();
const occasions = perGuest(() => new Map<string, number>());

/** OpenSSL draws its own chance. So each process's result is computed once, and every replay gets it again. */
function repeatable(name: string, args: readonly unknown[], compute: () => unknown): unknown {
  const guest = running();
  const call = `${guest.identity.seed} ${name} ${JSON.stringify(fingerprint(args))}`;
  const count = (occasions().get(call) ?? 0) + 1;
  occasions().set(call, count);
  return fresh(remembered(results, `${count} ${call}`, () => guest.aside(compute)));
}

const once =
  (name: string): Compute =>
  (...args) =>
    repeatable(name, args, () => real[name]?.(...args));

/** Its callback gets the two keys one by one, and `promisify` knows that. */
const generateKeyPair = Object.assign(
  (...args: unknown[]): void => {
    const callback = args.pop() as Compute;
    const done = (error: unknown, pair?: Members): unknown =>
      callback(error, pair?.["publicKey"], pair?.["privateKey"]);
    withOptionalCallback(once("generateKeyPairSync"))(...([...args, done] as never[]));
  },
  {
    [promisify.custom]: (...args: unknown[]) => inPromise(() => once("generateKeyPairSync")(...args)),
  },
);

/** Settles from the event loop, as work on a thread does. */
function inPromise(compute: () => unknown): Promise<unknown> {
  return newPromise((resolve, reject) => {
    const done = (error: unknown, value: unknown): void => (error ? reject(error) : resolve(value));
    withOptionalCallback(compute)(done as never);
  });
}

const inBothForms = (names: readonly string[], compute: (name: string) => Compute, suffix = ""): Members =>
  Object.fromEntries(names.map((name) => [name, withOptionalCallback(compute(name + suffix))]));
const atOnce = (name: string): Compute => real[name] as Compute;

export const CRYPTOGRAPHY: Members = {
  ...inBothForms(["pbkdf2", "scrypt", "hkdf", "argon2", "checkPrime"], atOnce, "Sync"),
  ...inBothForms(["verify", "diffieHellman", "decapsulate"], atOnce),
  ...inBothForms(["generateKey", "generatePrime"], once, "Sync"),
  ...inBothForms(
    ["sign", "encapsulate", "publicEncrypt", "generateKeySync", "generatePrimeSync", "generateKeyPairSync"],
    once,
  ),
  generateKeyPair,
};

const SUBTLE_NAMES = `encrypt decrypt sign verify digest generateKey deriveKey deriveBits importKey exportKey wrapKey unwrapKey
  getPublicKey encapsulateBits encapsulateKey decapsulateBits decapsulateKey`;

export const SUBTLE: Members = Object.fromEntries(
  SUBTLE_NAMES.split(/\s+/).map((name) => [
    name,
    (...args: unknown[]) =>
      inPromise(() => repeatable(`subtle.${name}`, args, () => askThread("subtle", name, ...args))),
  ]),
);

const signed = new WeakMap<object, unknown[]>();

/** Most kinds of signature have chance in them. */
const SIGN: Members = {
  update(this: object, ...args: unknown[]): unknown {
    remembered(signed, this, () => []).push(fingerprint(args));
    return update.apply(this, args);
  },
  sign(this: object, ...args: unknown[]): unknown {
    return repeatable("Sign", [signed.get(this), ...args], () => sign.apply(this, args));
  },
};

/** The key stays inside the object, where a replay cannot be given it. */
const EXCHANGE: Members = { generateKeys: () => running().unseen("draws a key for a Diffie-Hellman exchange") };

export const CRYPTOGRAPHY_METHODS: readonly (readonly [object, Members])[] = [
  [crypto.Sign.prototype, SIGN],
  ...[crypto.ECDH, crypto.DiffieHellman, crypto.DiffieHellmanGroup].map(
    ({ prototype }) => [prototype, EXCHANGE] as const,
  ),
];

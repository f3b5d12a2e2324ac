/** Koffi's loader and `node:crypto` together take almost half as long as Node takes to start. This goes around both. */
import fs from "node:fs";
import { dirname } from "node:path";
import { addon, isAddonLoaded, type Addon } from "../io/platform/addon.js";
import { quickStart } from "../io/platform/quick-start.js";

/** The version whose binary is known to have this place and this interface. */
const KNOWN_VERSION = /^3\./;

/** Null on another C library, or with another layout of `node_modules`. */
function prebuiltAddon(): Addon | null {
  const { platform, arch } = process;
  const binary = `node_modules/@koromix/koffi-${platform}-${arch}/${platform}_${arch}/koffi.node`;
  for (let folder = import.meta.dirname; folder !== dirname(folder); folder = dirname(folder)) {
    if (!fs.existsSync(`${folder}/${binary}`)) continue;
    const module = { exports: {} as Addon & { version?: string } };
    try {
      process.dlopen(module, `${folder}/${binary}`);
    } catch {
      return null;
    }
    return KNOWN_VERSION.test(module.exports.version ?? "") ? module.exports : null;
  }
  return null;
}

/** Calls the OpenSSL inside Node, which exports its functions for addons. Null if this runtime does not. */
function sha256ByAddon(bytes: Uint8Array): string | null {
  const koffi = isAddonLoaded() ? addon() : null;
  const digest = Buffer.alloc(32);
  try {
    const hash = koffi?.load(null).func("uintptr_t SHA256(const void *, size_t, void *)");
    return hash?.(bytes, bytes.length, digest) ? digest.toString("hex") : null;
  } catch {
    return null;
  }
}

export function startQuickly(): void {
  quickStart.addon = prebuiltAddon;
  quickStart.sha256 = sha256ByAddon;
}

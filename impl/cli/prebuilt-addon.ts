/** Koffi's own loader takes a good part of the time that Node takes to start. This loads its binary directly. */
import fs from "node:fs";
import { dirname } from "node:path";
import type { Addon } from "../sys/addon.js";

/** The version whose binary is known to have this place and this interface. */
const KNOWN_VERSION = /^3\./;

/** Null on another C library, or with another layout of `node_modules`. */
export function prebuiltAddon(): Addon | null {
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

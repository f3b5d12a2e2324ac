import { homedir } from "node:os";
import { ID_LIMIT_BYTES } from "../../spec/mailbox.js";
import { absolute, beside, inside } from "../files/names.js";
import { HoldfastError } from "../io/errors.js";

/** The paths of one mailbox. */
export interface Box {
  /** Shared by all ids of a home. Its descriptor is the lock. */
  readonly folder: string;
  readonly live: string;
  readonly claim: string;
  readonly staged: string;
  readonly receipts: string;
}

export const defaultHome = (): string => process.env["CAMUS_HOME"] || inside(homedir(), ".camus");

/** For an id that is known to hold no slash. */
export function layoutOf(home: string, id: string): Box {
  const folder = inside(absolute(home), "steer");
  const live = inside(folder, `${id}.json`);
  return {
    folder,
    live,
    claim: `${live}.consuming`,
    staged: beside(live, "post"),
    receipts: beside(live, "receipts-v1"),
  };
}

export function boxOf(home: string, id: string): Box {
  if (typeof id !== "string" || id === "" || id === "." || id === ".." || /[/\0]|\p{Cs}/u.test(id)) {
    throw new HoldfastError("bad-input", `the id ${JSON.stringify(id)} is not one path component`);
  }
  if (Buffer.byteLength(id) > ID_LIMIT_BYTES) {
    throw new HoldfastError("bad-input", `an id may have at most ${ID_LIMIT_BYTES} bytes`);
  }
  return layoutOf(home, id);
}

/** Finds a delivery that answers to another subject's name, without listing all deliveries where none can. */
import { basename, dirname } from "node:path";
import type { Op } from "../../../spec/syscalls.js";
import { inside } from "../../durable/names.js";
import { exists } from "../../durable/read.js";
import { otherSpellingOf } from "../../durable/spelling.js";

/** Such a name has no other spelling but in case. `K` has one, the Kelvin sign. */
const SIMPLE_NAME = /^[a-zA-JL-Z\d_.-]+$/;

/** GATE-6: like {@link otherSpellingOf}. A filesystem that ignores letter case would find `path` in another case too. */
export function* twinOf(path: string): Op<string | null> {
  const name = basename(path);
  const other = name === name.toUpperCase() ? name.toLowerCase() : name.toUpperCase();
  if (SIMPLE_NAME.test(name) && !(yield* exists(inside(dirname(path), other)))) return null;
  return yield* otherSpellingOf(path);
}

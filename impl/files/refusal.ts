import type { ErrorCode } from "../../spec/errors.js";
import { HoldfastError } from "../io/errors.js";

/** An error about `path`. `problem` goes on from there, as in "is too large". */
export const refusal = (code: ErrorCode, path: string, problem: string): HoldfastError =>
  new HoldfastError(code, `${path} ${problem}`, { path });

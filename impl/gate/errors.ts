import { HoldfastError } from "../sys/errors.js";
import type { VerifyResult } from "./advice.js";
import type { ShapeIssue } from "./delivery/shape.js";
import type { Holder } from "./join.js";
import { displayName, oneLine } from "./text.js";

const ISSUES_SHOWN = 20;

/** The shape tier refused the bundle, or your `check` refused the folder. Nothing was published. */
export class InvalidBundleShapeError extends HoldfastError<"RECONCILE_PREFLIGHT_INVALID_SHAPE"> {
  override name = "InvalidBundleShapeError";
  readonly issues: readonly ShapeIssue[];

  constructor(path: string, issues: readonly ShapeIssue[]) {
    const lines = issues
      .slice(0, ISSUES_SHOWN)
      .map(({ type, message }) => `\n  ${displayName(type)}: ${oneLine(message)}`);
    const more = issues.length > ISSUES_SHOWN ? `\n  and ${issues.length - ISSUES_SHOWN} more` : "";
    super("RECONCILE_PREFLIGHT_INVALID_SHAPE", `${path} was not published:${lines.join("")}${more}`, { path });
    this.issues = issues;
  }
}

/** The hold tier refused the caller. Nothing was published. */
export class NotFreshHolderError extends HoldfastError<"VERIFY_HOLD_NOT_FRESH_HOLDER"> {
  override name = "NotFreshHolderError";
  readonly effective_state: VerifyResult["effective_state"];
  readonly holder: Holder | undefined;
  readonly reason: string;
  readonly guidance: readonly string[];

  constructor({ effective_state, holder, reason, guidance }: VerifyResult) {
    super("VERIFY_HOLD_NOT_FRESH_HOLDER", [`not published: ${reason}.`, ...guidance].join(" "));
    this.effective_state = effective_state;
    this.holder = holder;
    this.reason = reason;
    this.guidance = guidance;
  }
}

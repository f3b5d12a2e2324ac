/**
 * The codes that all protocols share. Every code but `unconfirmed` means that the change was not applied.
 *
 * @see [Errors](../docs/errors.md)
 */
export type ErrorCode =
  | "bad-input"
  | "too-large"
  | "not-a-file"
  | "invalid-json"
  | "untrusted"
  | "busy"
  | "aborted"
  | "unsupported"
  | "io"
  | "unconfirmed";

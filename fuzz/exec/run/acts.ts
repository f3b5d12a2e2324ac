/** What a traced call does, in the vocabulary of reports. */
import { actionOfOpen, type Act, type Action } from "../../report/acts.js";
import type { SyscallEffect } from "../tracing/calls.js";
import type { Request } from "../tracing/request.js";

const ACTIONS: Readonly<Record<SyscallEffect, Action>> = {
  ...({ look: "look", list: "list", open: "open", read: "read", map: "read", lock: "lock" } as const),
  ...({ resize: "truncate", attributes: "attributes", write: "write", sync: "sync", syncAll: "sync" } as const),
  ...({ make: "mkdir", link: "link", rename: "rename", remove: "remove" } as const),
};

function actionOf({ effect, label, flags, lock, extent, targets }: Request): Action {
  if (effect === "open") return actionOfOpen(flags, targets[0]?.stats !== undefined);
  if (lock?.action === "unlock") return "close";
  if (label === "symlink" || label === "exchange") return label;
  return effect === "write" && extent?.appends ? "append" : ACTIONS[effect];
}

export function actOf(request: Request, refused: string): Act {
  const paths = request.targets.flatMap(({ path }) => path ?? []);
  // A copy names its source first.
  const from = request.effect === "write" ? -1 : 0;
  return { action: actionOf(request), paths: paths.slice(from), ...(refused && { refused }) };
}

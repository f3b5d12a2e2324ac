import { dirname } from "node:path";
import type { CleanUpWatch } from "../failed-syncs.js";
import { DELIVERY, STAGING } from "./files.js";

/**
 * A failed sync does not count while a publish removes what dead ones left, once its own commit is durable, or while
 * the index is written, which is only a cache.
 */
export function cleanUpWatch(): CleanUpWatch {
  let isCleaning = false;
  let syncsOwed = Infinity;
  return (call) => {
    if (call.name === "readdir" && call.path.endsWith(STAGING)) isCleaning = true;
    else if (call.name === "mkdir" && call.path.includes(`${STAGING}/`)) isCleaning = false;
    else if (call.name === "open" && call.path.includes(".index")) isCleaning = true;
    // A commit changes two folders.
    else if (!isCleaning && call.name === "rename" && call.to.includes(`/${dirname(DELIVERY)}/`)) syncsOwed = 2;
    return isCleaning || (call.name === "fsync" && syncsOwed-- <= 0);
  };
}

/** The calls that the gate's examples make, in a folder that is both the root and the repository. */
import * as gate from "../../../impl/gate/operations.js";
import type { ActorOptions, AnyPublishOptions } from "../../../impl/gate/options.js";
import type { Request } from "../../../impl/runtime/request.js";
import type { Op } from "../../../spec/syscalls.js";
import { DELIVERY, OLD, setFiles, STAGING, SUBJECT } from "../files.js";

export const as = (actor: string): ActorOptions => ({ actor, env: {}, host: "box" });
export const opOf = <T>({ op }: Request<T>): Op<T> => op as Op<T>;

/** A bundle that nobody holds, and the same with an older delivery. */
export const READY = setFiles(SUBJECT, "new");
export const DELIVERED = { ...READY, ...setFiles(DELIVERY, OLD), [`${STAGING}/`]: "" };

export const publish = (root: string, options: AnyPublishOptions = {}, subject = SUBJECT): Op<unknown> =>
  opOf(gate.publish(`${root}/${subject}`, { ...as("ann"), repo: root, ...options }));

export const readDelivery = (root: string, subject = SUBJECT): Op<gate.Delivery | null> =>
  opOf(gate.readDelivery(root, subject));

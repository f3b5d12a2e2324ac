/** The shape tier: whether a bundle's claims are backed in a way that CI could reproduce. It runs nothing. */
import { TRUST_BUNDLE } from "../../../spec/gate/schemas.js";
import type { IssueType } from "../../../spec/gate/terms.js";
import { fits, misfitIn } from "../../durable/schema.js";
import { displayName, displayText, hasText, isObject } from "../text.js";

export interface ShapeIssue {
  readonly type: IssueType;
  /** A sentence that is safe to show. It names the claim or the command. */
  readonly message: string;
}

export interface ShapeRules {
  /** The commands that CI runs. If it is given, a run of any other command is an issue. */
  readonly manifest?: readonly (string | { readonly id?: string; readonly command: string })[] | null | undefined;
  /** Each claim's status as derived from its evidence, by id. If it is given, a claim must agree with it. */
  readonly derived?: Readonly<Record<string, string | null>> | null | undefined;
}

type Fields = Record<string, unknown>;

/** For a command whose whitespace is collapsed. */
const MASKS_EXIT_CODE = /\|\||\| ?true\b|; ?(?:(?:true|exit ?0|\/bin\/true)\b|:(?![^ ;&|)]))/;

const fieldsOf = (value: unknown): Fields => (isObject(value) ? value : {});
const isPassing = (value: unknown): boolean => value === true || value === 1 || value === "true" || value === "pass";
const collapsed = (command: string): string => command.replace(/\s+/g, " ").trim();
const asserts = ({ value, status }: Fields): boolean =>
  isPassing(value) || status === "verified" || status === "assumed";
const fails = ({ status }: Fields): boolean => status === "disputed" || status === "rejected";
const waiverOf = ({ metadata }: Fields): unknown => fieldsOf(metadata)["waiver"];
const spelling = (value: unknown): string => (typeof value === "string" ? value : JSON.stringify(value ?? null));

const about = ({ id }: Fields, type: IssueType, problem: string): ShapeIssue => ({
  type,
  message: `claim ${displayName(spelling(id))} ${problem}`,
});

function commandOf({ passing, execution }: Fields): string | null {
  const { label } = fieldsOf(execution);
  return isPassing(passing) && hasText(label) ? collapsed(label) : null;
}

function commandIssues(command: string, listed: ReadonlySet<string> | null): ShapeIssue[] {
  const shown = `the command "${displayText(command)}"`;
  if (MASKS_EXIT_CODE.test(command)) return [{ type: "laundering", message: `${shown} masks its exit code` }];
  return listed && !listed.has(command) ? [{ type: "not-run", message: `${shown} is not in the manifest` }] : [];
}

function statusIssues(claim: Fields, derived: ShapeRules["derived"]): ShapeIssue[] {
  const { status } = claim;
  const shown = displayName(spelling(status));
  if (derived) {
    const id = spelling(claim["id"]);
    const found = Object.hasOwn(derived, id) ? derived[id] : null;
    if (!found) return [about(claim, "status-underivable", "has no derived status")];
    if (found !== status) return [about(claim, "status-misassertion", `says ${shown}, but is ${displayName(found)}`)];
  }
  if (fails(claim)) return [about(claim, "session-local-failed", `is ${shown}, which no waiver excuses`)];
  const { reason, approved_by } = fieldsOf(waiverOf(claim));
  if ((hasText(reason) && hasText(approved_by)) || status === "verified") return [];
  const type = status === "assumed" ? "unwaived-assumed" : "unwaived-session-local";
  return [about(claim, type, `has the status ${shown}, and no waiver with a reason and approved_by`)];
}

function malformation(bundle: unknown): string {
  if (!isObject(bundle)) return "the bundle is not a JSON object";
  const lacksClaims = misfitIn(TRUST_BUNDLE, bundle) === "claims";
  return lacksClaims ? "the bundle has no list of claims" : "the bundle's evidence is not a list";
}

export function shapeIssues(bundle: unknown, { manifest, derived }: ShapeRules): ShapeIssue[] {
  if (!fits(TRUST_BUNDLE, bundle)) return [{ type: "malformed-bundle", message: malformation(bundle) }];
  const claims = bundle.claims.filter(isObject).filter(({ id }) => id);
  const tests = (bundle.evidence ?? [])
    .filter(isObject)
    .filter((one) => (one["evidenceType"] || "test_output") === "test_output");
  const tested = new Set(tests.map(({ claimId }) => claimId));
  const ran = new Set(tests.filter(commandOf).map(({ claimId }) => claimId));
  const commands = new Set(tests.flatMap((one) => commandOf(one) ?? []));
  const listed = manifest
    ? new Set(manifest.map((one) => collapsed(typeof one === "string" ? one : one.command)))
    : null;

  const examined = new Map<unknown, Fields>();
  for (const claim of claims) {
    const { id, claimType, metadata } = claim;
    const retired = fieldsOf(metadata)["superseded_by"] && !tested.has(id);
    if (typeof claimType !== "string" || ran.has(id) || retired || examined.has(id)) continue;
    if (asserts(claim) || fails(claim)) examined.set(id, claim);
  }
  const lacksRun = (claim: Fields): boolean =>
    asserts(claim) && (tested.has(claim["id"]) || claim["claimType"] === "workflow.check.command");

  return [
    ...claims
      .filter((claim) => isObject(waiverOf(claim)) && tested.has(claim["id"]))
      .map((claim) => about(claim, "waiver-on-command-check", "has a waiver, although a command checks it")),
    ...[...examined.values()]
      .filter(lacksRun)
      .map((claim) => about(claim, "not-run", "asserts a check, but no passing run names a command")),
    ...[...commands].flatMap((command) => commandIssues(command, listed)),
    ...[...examined.values()].flatMap((claim) => (lacksRun(claim) ? [] : statusIssues(claim, derived))),
  ];
}

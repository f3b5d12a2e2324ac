/** A worked example has met something that it did not expect. */
export class Unexpected extends Error {}

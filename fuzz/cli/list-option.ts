/** The items of an option such as `--faults kill,error`. `none` is the empty list. */
export const itemsOf = (list: string): string[] =>
  list
    .split(",")
    .map((name) => name.trim())
    .filter((name) => name !== "" && name.toLowerCase() !== "none");

/** Text that would be markup in HTML, SVG or Markdown, and a catch that has it in every field. */
export const HOSTILE = `</text></svg><img src=x onerror="throw 1"><script>throw 2</script> a|b & \u001b[31m`;
export const SHOWN = "<script>throw 2</script>";

export const hostileCatch = {
  variant: HOSTILE,
  finding: HOSTILE,
  flaw: HOSTILE,
  invariant: "ODD-1",
  runs: 1,
  others: [],
  counterexample: {
    invariant: "ODD-1",
    sentence: HOSTILE,
    detail: HOSTILE,
    steps: 1,
    scenario: { start: `\`${HOSTILE}`, actors: [], closing: [] },
    rows: [
      { actor: "A", kind: "begin", text: HOSTILE },
      { actor: "B", kind: "call", text: "x".repeat(300) },
      { actor: "A", kind: "fault", text: "POWER CUT", lost: [HOSTILE] },
    ],
    files: { [HOSTILE]: HOSTILE },
  },
};

/** Tells a literal secret from a reference to one. */

const TOKENS: Readonly<Record<string, RegExp>> = {
  "an Anthropic key": /\bsk-ant-[\w-]{20,}/g,
  "an API key": /\bsk-(?!ant-)[\w-]{32,}/g,
  "a GitHub token": /\bgh[pousr]_[A-Za-z0-9]{30,}/g,
  "an AWS access key": /\bAKIA[0-9A-Z]{16,}/g,
  "a Slack token": /\bxox[baprs]-[\w-]{10,}/g,
  "a private key": /-----BEGIN [A-Z ]{0,40}PRIVATE KEY-----/g,
};

/** The kinds of known token in `text`. */
export const tokensIn = (text: string): string[] =>
  Object.entries(TOKENS).flatMap(([kind, pattern]) => (text.search(pattern) === -1 ? [] : [kind]));

export function isSecret(name: string, given: string): boolean {
  const value = given.trim().replace(/^(?:Bearer|Basic|Token)\s+/i, "");
  if (value.length < 20) return false;
  if (tokensIn(value).length > 0) return true;
  return (
    /KEY|TOKEN|SECRET|PASSWORD|CREDENTIAL|AUTHORIZATION|COOKIE/i.test(name) &&
    !/(?:_FILE|_PATH|_HELPER|_CMD|_COMMAND|_DIR|CREDENTIALS)$/i.test(name) &&
    !/^(?:\$[{\w]|<|xxx|your[-_ .]|changeme|example|[~/.]|[a-z]:[\\/])/i.test(value)
  );
}

/** A name and its value, as JSON, TOML, YAML and shells write them. */
const ASSIGNMENT =
  /(?<![\w.-])([\w.-]+)(["']?[ \t]*[:=][ \t]*)(?:"([^"\\\n]*(?:\\.[^"\\\n]*)*)"|'([^'\n]*)'|((?:Bearer |Basic )?[^\s"',{}[\]]+))/g;

/** A line of a file, fit for a terminal or a CI log. */
export function withoutSecrets(text: string): string {
  const named = text.replace(
    ASSIGNMENT,
    (whole, name: string, sign: string, double?: string, single?: string, bare?: string) => {
      const quote = bare === undefined ? whole.slice(-1) : "";
      return isSecret(name, double ?? single ?? bare ?? "") ? `${name}${sign}${quote}(hidden)${quote}` : whole;
    },
  );
  return Object.values(TOKENS).reduce((left, pattern) => left.replace(pattern, "(hidden)"), named);
}

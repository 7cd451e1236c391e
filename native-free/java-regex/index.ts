export interface JavaRegexOptions {
  /** Match the whole input, as `Matcher.matches` does, not any part of it. */
  readonly whole?: boolean;
}

/** The one door through which every regex setting is compiled. Throws a SyntaxError that names the cause. */
export function compileJavaRegex(pattern: string, { whole = false }: JavaRegexOptions = {}): RegExp {
  return new RegExp(whole ? `^(?:${pattern})$` : pattern);
}

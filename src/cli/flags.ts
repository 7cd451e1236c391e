import { type ParseArgsConfig, parseArgs } from 'node:util';

type Options = NonNullable<ParseArgsConfig['options']>;
type Parsed<O extends Options> = ReturnType<typeof parseArgs<{ options: O; allowPositionals: true }>>;

export const JVM_FLAG = /^-(X|agentlib:|agentpath:|javaagent:|verbose|server$|ea$)/;
/** Of these, Flume takes the first. Of the flags that its launcher script reads, it takes the last. */
const FIRST_COUNTS = ['name', 'host', 'port', 'rpcProps', 'filename', 'dirname', 'headerFile'];

/** Passes over the JVM's own flags. Where a flag that takes one value is given several, it says which counts. */
export function parseFlags<const O extends Options>(args: string[], options: O, allowPositionals = false): Parsed<O> {
  const own = args.filter((arg) => !JVM_FLAG.test(arg));
  const { values, positionals, tokens } = parseArgs({
    args: own,
    options: options as Options,
    allowPositionals,
    tokens: true,
  });
  for (const [name, { multiple }] of Object.entries(options)) {
    const given = tokens.flatMap((token) =>
      token.kind === 'option' && token.name === name ? (token.value ?? []) : [],
    );
    if (multiple || new Set(given).size < 2) continue;
    if (FIRST_COUNTS.includes(name)) values[name] = given[0];
    console.error(`--${name} is given ${given.length} times, and only ${values[name]} counts.`);
  }
  return { values, positionals } as Parsed<O>;
}

/** Flume's parser also takes these long flags with one dash, as in `-name a1`. */
export function withTwoDashes(args: readonly string[], names: readonly string[]): string[] {
  return args.map((arg) => (names.some((name) => arg.split('=')[0] === `-${name}`) ? `-${arg}` : arg));
}

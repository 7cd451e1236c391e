/** An error that the user caused and can mend, so it is shown without a stack trace. */
export class UserError extends Error {
  readonly code: string = 'ERR_MILLRACE_USER';
}

/** The code of an error that the operating system or zlib has reported. */
export const systemCodeOf = (error: unknown): string | undefined =>
  /^(E[A-Z]+|Z_\w+|ERR_(?!MILLRACE)\w+)$/.exec(codeOf(error) ?? '')?.[0];

/** An error on its way to another thread. Node's own cloning would drop its code. */
export interface SentError {
  readonly message: string;
  readonly code: string | undefined;
}

export const sentError = (error: unknown): SentError => ({ message: messageOf(error), code: codeOf(error) });
export const receivedError = ({ message, code }: SentError): Error => Object.assign(new Error(message), { code });

const pluginUrls = new Set<string>();

/** From now on, this thread's messages say where in that module a programming error arose. */
export function notePlugin(moduleUrl: string): void {
  pluginUrls.add(moduleUrl);
}

function placeInPlugin(error: Error): string {
  if (pluginUrls.size === 0 || !(error instanceof TypeError || error instanceof ReferenceError)) return '';
  const frames = [...(error.stack ?? '').matchAll(/(file:\S+):(\d+):\d+\)?$/gm)];
  const frame = frames.find(([, url]) => pluginUrls.has(url));
  return frame ? ` (${frame[1].split('/').at(-1)}:${frame[2]})` : '';
}

export function messageOf(error: unknown): string {
  if (error instanceof AggregateError && !error.message) return error.errors.map(messageOf).join('; ');
  if (!(error instanceof Error)) return String(error);
  return tlsReasonIn(error.message) ?? error.message + placeInPlugin(error);
}

/** Puts `lead` before the message of whatever `work` throws, to tell the user which of their inputs is at fault. */
export function explaining<T>(lead: string, work: () => T, Kind: new (message: string) => Error = UserError): T {
  try {
    return work();
  } catch (cause) {
    throw Object.assign(new Kind(`${lead} ${messageOf(cause)}`), { cause });
  }
}

/** Such as ENOENT, or ERR_MILLRACE_CHANNEL_FULL. Unlike a class or a message, it is the same on every thread. */
export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}

const TLS_HINTS: readonly (readonly [RegExp, string])[] = [
  [/wrong version number|packet length too long/, 'The other side does not seem to use TLS'],
  [/alert certificate required/, 'The server wants a certificate of this side, from a keystore'],
];

/** OpenSSL puts a thread's address and a place in its source around the reason. */
function tlsReasonIn(message: string): string | undefined {
  const reason = /^(?:write EPROTO )?[0-9A-F]+:error:[0-9A-F]{8}:SSL routines:[^:]*:([^:]+):/.exec(message)?.[1];
  const hint = reason && TLS_HINTS.find(([pattern]) => pattern.test(reason))?.[1];
  return reason && `TLS failed with "${reason}"${hint ? `. ${hint}` : ''}`;
}

// How dead letters are stored: one JSON object a line, in a directory for each agent and component.
import { isUtf8 } from 'node:buffer';
import { existsSync } from 'node:fs';
import { basename, join } from 'node:path';
import { crc32 } from 'node:zlib';
import { attempt } from '../../../native-free/checks/attempt.ts';
import { SEAL_BYTES, SealingKey } from '../../../native-free/codecs/sealing.ts';
import { isInDefaultHome } from '../../config/home.ts';
import { absoluteConfFile, type ChannelNode, confFilesOf, type Launch, type Topology } from '../../config/topology.ts';
import type { DeadLetter } from '../../contracts/context.ts';
import type { Event, EventInit } from '../../event/index.ts';

const DEAD_LETTER_VERSION = 1;
/** Holds a letter of version 1 in encrypted form. */
const SEALED_VERSION = 2;
const SEAL_LABEL = 'dead letter';
/** How each letter begins. Within a string its quotes would be escaped. */
export const LETTER_STARTS: readonly string[] = [DEAD_LETTER_VERSION, SEALED_VERSION].map(
  (version) => `{"version":${version},"time":`,
);
/** JSON can make text six times as long, and a string cannot exceed 512 MiB. */
const MAX_TEXT_BYTES = 64 << 20;

export type LetterOwner = Pick<Topology, 'launch' | 'settings'>;

export function agentLetterDirectory({ launch, settings }: LetterOwner): string {
  return join(settings.deadLetterDir, encodeURIComponent(launch.agentName));
}

/** Agents of one name share a directory. The path of their config files tells their letters apart. */
const configTag = (launch: Launch): string => crc32(String(confFilesOf(launch).map(absoluteConfFile))).toString(16);

/** Agents in containers can have the same process id, so the name has a random part instead. */
export function newLetterFileName(launch: Launch): string {
  // An embedded agent has no file.
  const tag = launch.configNode || existsSync(launch.confFile) ? `-conf${configTag(launch)}` : '';
  return `${Date.now()}-${Math.random().toString(36).slice(2, 10)}${tag}.jsonl`;
}

/** Whether another agent of the same name wrote this file. A `deadLetterDir` of the config's own is not shared. */
export function isOfOtherConfig(path: string, { launch, settings }: LetterOwner): boolean {
  const tag = /-conf([0-9a-f]+)\.jsonl/.exec(basename(path))?.[1];
  return isInDefaultHome(settings.deadLetterDir, launch) && tag !== undefined && tag !== configTag(launch);
}

/** The body stands as `body` if it is UTF-8, and else as `base64`. */
export function eventAsJson({ headers, body }: Event): object {
  const isText = body.length <= MAX_TEXT_BYTES && isUtf8(body);
  return isText ? { headers, body: body.toString() } : { headers, base64: body.toString('base64') };
}

/** The key for the letters of a component that uses these channels, if any of them is encrypted. */
export function letterKeyOf(channels: readonly ChannelNode[]): SealingKey | undefined {
  const secret = channels.map(({ place }) => place?.log?.encryption?.activeKey).find(Boolean);
  return secret && new SealingKey(secret);
}

/** All keys that an agent's letters may be encrypted with. */
export function letterSecretsOf({ channels }: Topology): Uint8Array[] {
  return channels.flatMap(({ place }) => [...(place?.log?.encryption?.keys.values() ?? [])]);
}

export function formatDeadLetter({ event, reason }: DeadLetter, time: string, key?: SealingKey): string {
  const letter = JSON.stringify({ version: DEAD_LETTER_VERSION, time, reason, ...eventAsJson(event) });
  if (!key) return `${letter}\n`;
  const sealed = Buffer.concat([Buffer.alloc(SEAL_BYTES), Buffer.from(letter)]);
  key.seal(sealed, SEAL_LABEL);
  return `${JSON.stringify({ version: SEALED_VERSION, time, key: key.id, sealed: sealed.toString('base64') })}\n`;
}

export type StoredLetter = EventInit & { readonly time?: string; readonly reason?: string };

/** Undefined for a line that is not a dead letter of these formats. `keyOf` may throw. */
export function parseDeadLetter(line: Buffer, keyOf: (id: string) => SealingKey | undefined): StoredLetter | undefined {
  // Damaged bytes would otherwise be replayed as U+FFFD.
  const fields = isUtf8(line) && attempt(() => JSON.parse(line.toString().trim()));
  const { version, time, reason, headers = {}, body, base64, key, sealed } = fields || {};
  const isText = (value: unknown): boolean => typeof value === 'string';
  if (version === SEALED_VERSION && isText(key) && isText(sealed)) {
    const opened = keyOf(key)?.open(Buffer.from(sealed, 'base64'), SEAL_LABEL);
    return opened && parseDeadLetter(opened, keyOf);
  }
  if (version !== DEAD_LETTER_VERSION || !isText(body ?? base64) || !headers || !Object.values(headers).every(isText))
    return undefined;
  return { time, reason, headers, body: body ?? Buffer.from(base64, 'base64') };
}

// What `flume-ng channel` and `flume-ng tool` do with a stopped channel. Each tool resolves to the exit status.
import { statSync } from 'node:fs';
import { MissingKeyError } from '../../native-free/codecs/sealing.ts';
import { DirectoryLocks } from '../../native-free/files/directory-lock.ts';
import { FORMAT_VERSION, SEALED_VERSION } from '../../native-free/segment-log/format.ts';
import { lengthOf } from '../../native-free/segment-log/range-set.ts';
import type { Absence, Damage } from '../../native-free/segment-log/reader.ts';
import { CUT_OVER_WRITER } from '../engines/file-store/cut-over.ts';
import { type LogPlace, StoppedChannel } from '../engines/file-store/stopped.ts';
import { messageOf, UserError } from '../errors.ts';
import { Batch } from '../event/index.ts';
import { eventAsJson } from '../runtime/shared/dead-letter-format.ts';
import { printAll } from './print.ts';

export interface ToolOptions {
  readonly json: boolean;
  readonly text: boolean;
  readonly limit: number;
}

function describe(loss: Damage | Absence): string {
  const events = `${lengthOf(loss.ranges)} queued event(s)`;
  if (loss.kind === 'absence') return `The segments of ${events} are missing.`;
  return `${loss.segment.path} is damaged at byte ${loss.start}, which costs ${events}.`;
}

/** Queued events that cannot be read. */
interface Loss {
  readonly events: number;
  readonly text: string;
}

/** All that is queued. */
function* everything(channel: StoppedChannel): Generator<Batch | Loss> {
  for (const item of channel.backlog())
    yield item instanceof Batch ? item : { events: lengthOf(item.ranges), text: describe(item) };
  for (const { batch, damaged } of channel.flumeBacklog()) {
    if (damaged > 0) yield { events: damaged, text: `${damaged} queued event(s) are damaged in Flume's files.` };
    yield batch;
  }
}

async function inspect(channel: StoppedChannel, { json }: ToolOptions): Promise<number> {
  const { found, recovered } = channel;
  let flumeEvents = 0;
  for (const { batch } of channel.flumeBacklog()) flumeEvents += batch.count;
  const sources = new Set(recovered.writerCursors.toArray().map(([writer]) => writer));
  sources.delete(CUT_OVER_WRITER);
  const facts = {
    format: found.segments.some(({ keyId }) => keyId) ? SEALED_VERSION : FORMAT_VERSION,
    directories: found.directories,
    segments: found.segments.length,
    bytes: found.segments.reduce((sum, { path }) => sum + statSync(path).size, 0),
    queuedEvents: channel.size,
    eventsEverPut: recovered.end.next,
    eventsInFlumeFiles: flumeEvents,
    sourcesWithCursors: [...sources],
    sinksWithCursors: [...recovered.readerCursors.keys()],
  };
  for (const warning of found.warnings) console.error(warning);
  const rows = Object.entries(facts).map(([name, value]) => {
    const label = name.replace(/[A-Z]/g, (letter) => ` ${letter.toLowerCase()}`).replace('flume', "Flume's");
    return `${label.padEnd(26)}${[value].flat().join(', ') || 'none'}`;
  });
  console.log(json ? JSON.stringify(facts, null, 2) : rows.join('\n'));
  return 0;
}

async function dump(channel: StoppedChannel, { text, limit }: ToolOptions): Promise<number> {
  let status = 0;
  function* chunks(): Generator<Buffer | string> {
    let left = limit;
    for (const item of everything(channel)) {
      if (!(item instanceof Batch)) {
        console.error(item.text);
        status = 1;
        continue;
      }
      const batch = item.slice(0, Math.min(left, item.count));
      if (text) yield Buffer.from(batch.lines());
      else yield Array.from(batch, (event) => `${JSON.stringify(eventAsJson(event))}\n`).join('');
      left -= batch.count;
      if (left === 0) return;
    }
  }
  await printAll(chunks());
  return status;
}

async function examine(channel: StoppedChannel) {
  const faults: string[] = [];
  let [soundEvents, lostEvents] = [0, 0];
  for (const item of everything(channel)) {
    if (item instanceof Batch) soundEvents += item.count;
    else {
      faults.push(item.text);
      lostEvents += item.events;
    }
  }
  for (const segment of channel.found.segments) {
    const bytes = await channel.damagedBytesIn(segment);
    if (bytes > 0) faults.push(`${segment.path} has ${bytes} damaged bytes.`);
  }
  faults.push(...channel.found.warnings);
  return { faults, soundEvents, lostEvents };
}

async function verify(channel: StoppedChannel, { json }: ToolOptions): Promise<number> {
  const { faults, soundEvents } = await examine(channel);
  const verdict = faults.length > 0 ? 'An agent will deliver these unaided.' : 'Nothing is damaged.';
  const lines = [...faults, `${soundEvents} queued event(s) are sound. ${verdict}`];
  console.log(json ? JSON.stringify({ soundEvents, faults }, null, 2) : lines.join('\n'));
  return faults.length > 0 ? 1 : 0;
}

/** Prints the summary of Flume's integrity tool. Like that tool it succeeds after damage, since an agent can start. */
export async function reportIntegrity(channel: StoppedChannel): Promise<number> {
  const { faults, soundEvents, lostEvents } = await examine(channel);
  for (const fault of faults) console.error(fault);
  if (lostEvents > 0) console.error('No repair is needed: an agent skips what is damaged and delivers the rest.');
  console.log(`---------- Summary --------------------
Number of Events in the Channel = ${soundEvents + lostEvents}
Number of Put Events Processed = ${soundEvents}
Number of Valid Put Events = ${soundEvents}
Number of Invalid Put Events = 0
Number of Put Events that threw Exception during validation = 0
Number of Corrupt Events = ${lostEvents}
---------------------------------------`);
  return 0;
}

/** Runs `tool` while the channel's directories are locked. */
export async function withStoppedChannel(
  place: LogPlace,
  tool: (channel: StoppedChannel) => Promise<number>,
): Promise<number> {
  const locks = new DirectoryLocks({ onlyWhereUsed: true });
  try {
    const channel = await StoppedChannel.open(place, locks).catch((error) => {
      throw new UserError(messageOf(error));
    });
    return await tool(channel);
  } catch (error) {
    throw error instanceof MissingKeyError
      ? new UserError(`${error.message}. Name that config with flume-ng channel -f.`)
      : error;
  } finally {
    locks.release();
  }
}

export const CHANNEL_TOOLS = new Map(Object.entries({ inspect, dump, verify }));

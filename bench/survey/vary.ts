// Rows that change one part of the tail workload.
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Expectation } from '../../src/workloads/digest.ts';
import { interceptors } from '../../src/workloads/intercepted.ts';
import {
  asTailed,
  convertInput,
  fileRoll,
  memoryChannel,
  oneFlow,
  taildir,
  taildirOf,
} from '../../src/workloads/parts.ts';
import type { AgentConfig, Setup } from '../../src/workloads/workload.ts';
import type { Cell, Row } from './cell.ts';
import { rowOf, type SurveyFlow } from './rates.ts';

export interface Variation extends Omit<SurveyFlow, 'agents'> {
  /** Added to the source's settings. */
  readonly source?: AgentConfig;
  /** These take the place of taildir, the memory channel and file_roll. */
  readonly newSource?: AgentConfig;
  readonly channel?: AgentConfig;
  readonly sink?: AgentConfig;
  /** Added to the agent's keys. */
  readonly rest?: AgentConfig;
}

export const example = (path: string): string => fileURLToPath(new URL(`../../../conf/${path}`, import.meta.url));

export const numberOf = (line: string): number => Number.parseInt(line, 10);

export function flowOf(cell: Cell, variation: Variation): SurveyFlow {
  const { newSource = taildir(cell), source, channel, sink, rest, ...checks } = variation;
  const flow = oneFlow({ ...newSource, ...source }, channel ?? memoryChannel(cell), sink ?? fileRoll(cell));
  return { agents: { a1: { ...flow, ...rest } }, expect: asTailed, ...checks };
}

export const vary = (variationOf: (cell: Cell) => Variation | Promise<Variation>): Row =>
  rowOf(async (cell) => flowOf(cell, await variationOf(cell)));

/** taildir on the input with each line changed. */
export const tailOf = async (setup: Setup, convert: (line: string) => string): Promise<AgentConfig> =>
  taildirOf(await convertInput(setup, convert), 'input', setup);

export const intercepted = (settings: AgentConfig, expect = asTailed, convert?: (line: string) => string): Row =>
  vary(async (cell) => ({
    newSource: convert && (await tailOf(cell, convert)),
    source: interceptors(settings),
    expect,
  }));

/** Each event has the header `byteoffset`. */
export const serialized = (settings: AgentConfig, expect: (line: string, offset: number) => string): Row =>
  vary((cell) => ({
    source: { byteOffsetHeader: true },
    sink: { ...fileRoll(cell), ...settings },
    expect: withOffsets(expect),
  }));

function withOffsets(expect: (line: string, offset: number) => string): Expectation {
  let end = 0;
  return (line) => {
    const offset = end;
    end += line.length + 1;
    return expect(line, offset);
  };
}

export const fileChannel = (setup: Setup, name = 'c1'): AgentConfig => ({
  ...memoryChannel(setup),
  type: 'file',
  checkpointDir: join(setup.dir, name, 'checkpoint'),
  dataDirs: join(setup.dir, name, 'data'),
});

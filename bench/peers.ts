// The other programs that `npm run bench` races, each set up as it runs fastest.
import { existsSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { writeConfig } from '../src/workloads/agent-process.ts';
import { fieldsLine } from '../src/workloads/fields.ts';
import type { Flow, Workload } from '../src/workloads/workload.ts';

export const RACES = ['tail', 'durable', 'filter', 'syslog', 'hop', 'fields', 'grok'] as const;
export type Race = (typeof RACES)[number];

export interface Track {
  readonly race: Race;
  readonly dir: string;
  readonly input: string;
  readonly outputDir: string;
  /** Millrace's own flow, which is a Flume config too. */
  readonly flow: Flow;
  /** Where the flow's first agent listens, if it does. */
  readonly port: number | undefined;
}

export interface Peer {
  readonly races: readonly Race[];
  /** The others are only run tuned. */
  readonly hasBatchSize?: boolean;
  /** The commands, in the order in which they start. */
  commands(program: string, track: Track): string[][];
}

/** In the race `fields`, a peer only parses the JSON and writes it again: it is spared the removal. */
export function jobOfPeers(race: Race, workload: Workload): Workload {
  if (race !== 'fields') return workload;
  return { ...workload, prepare: async (setup) => ({ ...(await workload.prepare(setup)), expect: fieldsLine }) };
}

const DROPPED = 'INFO|DEBUG';
/** Fluent Bit would otherwise drop the input from the page cache, which slows it and whoever runs next. */
const KEEP_CACHED = 'file_cache_advise off';

function written(dir: string, name: string, lines: readonly (string | false)[]): string {
  writeFileSync(join(dir, name), `${lines.filter(Boolean).join('\n')}\n`);
  return join(dir, name);
}

/** The arguments with which dd copies `input` into `dir`. */
function copyArguments(input: string, dir: string): string[] {
  return [`if=${input}`, `of=${join(dir, 'copy')}`, 'bs=1M', 'status=none'];
}

const copy: Peer = {
  races: ['tail'],
  commands: (program, { input, outputDir }) => [[program, ...copyArguments(input, outputDir)]],
};

/** From one input, with those parameters, through `rule` if there is one, into a file. */
export function rsyslogCommand(
  program: string,
  { dir, outputDir }: Pick<Track, 'dir' | 'outputDir'>,
  input: 'imfile' | 'imptcp' | 'imudp',
  parameters: string,
  rule: string | false = false,
): string[] {
  const config = written(dir, 'rsyslog.conf', [
    `global(workDirectory="${dir}" maxMessageSize="64k" parser.escapeControlCharactersOnReceive="off")`,
    `module(load="${input}")`,
    `template(name="body" type="string" string="${input === 'imfile' ? '%msg%' : '%syslogtag%%msg%'}\\n")`,
    'ruleset(name="flow" queue.type="FixedArray" queue.size="100000" queue.dequeueBatchSize="10000") {',
    rule,
    `action(type="omfile" file="${outputDir}/out" template="body" ioBufferSize="1m")`,
    '}',
    `input(type="${input}" ${parameters} ruleset="flow")`,
  ]);
  return [program, '-n', '-f', config, '-i', join(dir, 'pid')];
}

const rsyslog: Peer = {
  races: ['tail', 'filter', 'syslog'],
  commands(program, track) {
    const { race, input, port } = track;
    if (race === 'syslog') return [rsyslogCommand(program, track, 'imptcp', `address="127.0.0.1" port="${port}"`)];
    const rule = race === 'filter' && `if re_match($msg, "${DROPPED}") then stop`;
    return [rsyslogCommand(program, track, 'imfile', `file="${input}" tag="t"`, rule)];
  },
};

const fluentBit: Peer = {
  races: ['tail', 'durable', 'filter', 'syslog', 'fields', 'grok'],
  commands(program, { race, dir, input, outputDir, port, flow }) {
    const isJson = race === 'fields' || race === 'grok';
    const tailed = isJson ? flow.agents.a1['sources.r1.filegroups.g'] : input;
    const section = (name: string, ...settings: (string | false)[]): string =>
      [`[${name}]`, ...settings.filter(Boolean)].join('\n  ');
    const parsers = written(dir, 'parsers.conf', [
      section(
        'PARSER',
        'name bsd',
        'format regex',
        'regex ^<(?<pri>[0-9]+)>(?<time>.{15}) (?<host>[^ ]*) (?<log>.*)$',
        'time_key time',
        'time_format %b %d %H:%M:%S',
      ),
      section('PARSER', 'name fields', 'format json'),
      // The same fields, without grok's checks of their form.
      section(
        'PARSER',
        'name grok',
        'format regex',
        String.raw`regex ^(?<ts>[^ ]+) (?<level>[^ ]+) \[(?<thread>[^\]]*)\] (?<client>[^ ]+) (?<msg>.*)`,
      ),
    ]);
    const storage =
      race === 'durable' ? [`storage.path ${dir}/storage`, 'storage.sync full', 'storage.checksum on'] : [];
    const source =
      race === 'syslog'
        ? ['name syslog', 'mode tcp', 'listen 127.0.0.1', `port ${port}`, 'parser bsd']
        : ['name tail', `path ${tailed}`, 'read_from_head on', KEEP_CACHED, isJson && `parser ${race}`];
    const config = written(dir, 'fluent-bit.conf', [
      section('SERVICE', 'flush 0.05', 'log_level error', `parsers_file ${parsers}`, ...storage),
      section(
        'INPUT',
        ...source,
        'threaded on',
        'buffer_chunk_size 1M',
        'buffer_max_size 1M',
        race === 'durable' && 'storage.type filesystem',
      ),
      race === 'filter' && section('FILTER', 'name grep', 'match *', `exclude log ${DROPPED}`),
      section(
        'OUTPUT',
        'name file',
        'match *',
        `path ${outputDir}`,
        'file out',
        ...(isJson ? ['format plain'] : ['format template', 'template {log}']),
        'workers 1',
      ),
    ]);
    return [[program, '-c', config]];
  },
};

const flume: Peer = {
  races: ['tail', 'durable', 'filter', 'syslog', 'hop'],
  hasBatchSize: true,
  commands: (program, { dir, flow }) =>
    Object.entries(flow.agents).map(([name, config]) => {
      writeConfig(join(dir, `${name}.conf`), name, config);
      return [program, 'agent', '-n', name, '-f', join(dir, `${name}.conf`)];
    }),
};

const DEBIAN_RSYSLOG = '/usr/sbin/rsyslogd';

export const PEER_OPTIONS = {
  'fluent-bit': { type: 'string' },
  flume: { type: 'string' },
  rsyslog: { type: 'string', default: existsSync(DEBIAN_RSYSLOG) ? DEBIAN_RSYSLOG : '' },
} as const;

export const PEER_USAGE = `  --fluent-bit PROGRAM   race Fluent Bit too
  --flume LAUNCHER       race Flume too
  --rsyslog PROGRAM      where rsyslogd is (${DEBIAN_RSYSLOG}, if installed); empty leaves it out`;

export interface Entrant {
  readonly name: string;
  readonly race: Race;
  readonly peer: Peer;
  readonly program: string;
}

/** The peers whose programs are at hand and can do the job. */
export function entrantsOf(race: Race, programs: Partial<Record<keyof typeof PEER_OPTIONS, string>>): Entrant[] {
  return [
    { name: 'plain copy', peer: copy, program: 'dd' },
    { name: 'Fluent Bit', peer: fluentBit, program: programs['fluent-bit'] },
    { name: 'rsyslog', peer: rsyslog, program: programs.rsyslog },
    { name: 'Flume', peer: flume, program: programs.flume },
  ].flatMap(({ name, peer, program }) => (program && peer.races.includes(race) ? { name, race, peer, program } : []));
}

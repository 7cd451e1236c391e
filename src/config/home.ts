// Resolves the defaults that start with ~/.flume. Flume takes ~ from Java's user.home: the -D flag, or else the
// account's home. Millrace takes it from that flag or else from HOME, and release 0.2.0 always took HOME. Where the two
// homes differ, state may lie in either, so both are looked at.

import {
  accessSync,
  constants,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  writeFileSync,
} from 'node:fs';
import { basename, dirname, join, sep } from 'node:path';
import { attempt } from '../../native-free/checks/attempt.ts';
import { codeOf } from '../errors.ts';
import type { Reading, Scope } from './scope.ts';
import type { Homes, Launch } from './topology.ts';

/** One entry of ~/.flume. Each function is given its path in one of the homes. */
interface Store {
  /** Whether an agent of this program has used it. */
  isOurs(path: string, agent: string, component: string): boolean;
  /** Whether Flume has. Only such places can be shared by agents, and so are claimed. */
  isFlumes?(path: string): boolean;
  /** Whether what Flume has left in `flumes` makes ours useless. */
  isOutdated?(ours: string, flumes: string): boolean;
}

function hasName(directory: string, pattern: RegExp): boolean {
  return attempt(() => readdirSync(directory).some((name) => pattern.test(name))) ?? false;
}

const modifiedMs = (path: string): number => (existsSync(path) ? statSync(path).mtimeMs : 0);

const STORES: Readonly<Record<string, Store | undefined>> = {
  'file-channel': {
    isOurs: (path) => hasName(join(path, 'data'), /^millrace/),
    isFlumes: (path) => hasName(join(path, 'data'), /^log-\d+$/),
  },
  'taildir_position.json': {
    isOurs: (path) => hasName(dirname(path), /^taildir_position\.json.*\.journal$/),
    isFlumes: existsSync,
    isOutdated: (ours, flumes) => modifiedMs(flumes) > modifiedMs(ours),
  },
  'jdbc-channel': {
    isOurs: (path, agent, channel) => existsSync(join(path, 'db-sqlite', `${agent}.${channel}.db`)),
    isFlumes: (path) => existsSync(join(path, 'db', 'service.properties')),
  },
  'dead-letter': { isOurs: (path, agent) => existsSync(join(path, encodeURIComponent(agent))) },
  'open-files': { isOurs: (path, agent, sink) => existsSync(join(path, encodeURIComponent(`${agent}.${sink}`))) },
};

// The first agent to use a place notes its homes beside it. An agent with other homes then does not take that state
// for one that it has left there itself.
const claimFileOf = (path: string): string => join(dirname(path), 'users', basename(path));
const claimText = ({ java, variable }: Homes): string => `user.home=${java}\nHOME=${variable}\n`;
const claimsToWrite = new WeakMap<Reading, string[]>();

function claimOn(path: string, homes: Homes): 'none' | 'own' | 'other' {
  const text = attempt(() => readFileSync(claimFileOf(path), 'utf8')) ?? '';
  return text === claimText(homes) ? 'own' : /^user\.home=.*\nHOME=.*\n$/.test(text) ? 'other' : 'none';
}

/**
 * As after `sudo -u flume`, which may keep the caller's HOME. The nearest directory that exists counts, as a container
 * may have a volume there and nothing writable above it.
 */
function isDenied(path: string): boolean {
  try {
    accessSync(`${path}/`, constants.W_OK);
    return false;
  } catch (error) {
    return codeOf(error) === 'EACCES' || (path !== dirname(path) && isDenied(dirname(path)));
  }
}

export interface DefaultPlace {
  readonly path: string;
  /** The same place in HOME, if this agent's state is still there and `path` has none. */
  readonly former?: string;
}

/** `typed` starts with `~/`. */
export function defaultPlaces(typed: string, scope: Scope): DefaultPlace {
  const { home, homes, agentName } = scope.reading.launch;
  const [, folder, name, ...rest] = typed.split('/');
  const store = folder === '.flume' ? STORES[name] : undefined;
  if (!homes || !store) return { path: join(home, typed.slice(2)) };

  const [inJava, inVariable] = [homes.java, homes.variable].map((each) => join(each, folder, name));
  const isOurs = (path: string): boolean => store.isOurs(path, agentName, scope.name);
  const isVariableDenied = isDenied(join(inVariable, ...rest));
  const followsJava = (): boolean => {
    if (home === homes.java || isVariableDenied) return true;
    const claim = claimOn(inJava, homes);
    return claim === 'own' || (claim === 'none' && Boolean(store.isFlumes?.(inJava)) && !isOurs(inJava));
  };
  const path = followsJava() ? inJava : inVariable;
  const hasFormer =
    !isOurs(path) &&
    !isVariableDenied &&
    isOurs(inVariable) &&
    claimOn(inVariable, homes) !== 'other' &&
    !store.isOutdated?.(inVariable, path);
  const used = store.isFlumes ? [path, ...(hasFormer ? [inVariable] : [])] : [];
  claimsToWrite.set(scope.reading, [...(claimsToWrite.get(scope.reading) ?? []), ...used]);
  return { path: join(path, ...rest), former: hasFormer ? join(inVariable, ...rest) : undefined };
}

/** For state that cannot be in two places: it stays where it is. */
export function defaultPlace(typed: string, scope: Scope): string {
  const { path, former } = defaultPlaces(typed, scope);
  return former ?? path;
}

/** For an agent that is about to use the default places that its config has asked for. */
export function claimDefaultPlaces(reading: Reading): void {
  const { launch } = reading;
  for (const path of claimsToWrite.get(reading) ?? []) {
    try {
      if (!launch.homes || claimOn(path, launch.homes) !== 'none') continue;
      mkdirSync(dirname(claimFileOf(path)), { recursive: true });
      writeFileSync(claimFileOf(path), claimText(launch.homes));
    } catch {
      // A claim only matters among agents with different homes, and the place itself may well be writable.
    }
  }
}

export function defaultHome({ home }: Launch): string {
  return join(home, '.flume');
}

export function isInDefaultHome(path: string, launch: Launch): boolean {
  return path.startsWith(defaultHome(launch) + sep);
}

// Hadoop's core-site.xml and hdfs-site.xml.
import { existsSync, readFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import type { Launch } from '../../config/topology.ts';
import { messageOf, UserError } from '../../errors.ts';

const SITE_FILES = ['core-site.xml', 'hdfs-site.xml'];
/** Hadoop's own limit for variables; it serves for includes too. */
const MAX_DEPTH = 20;
const SIZE_SUFFIXES = ' kmgtp';

interface SiteXml {
  readonly property?: readonly { readonly name?: string; readonly value?: string }[];
  readonly include?: readonly { readonly href: string; readonly fallback?: unknown }[];
}

/** The agent's own directory comes first, as on Flume's class path. */
function directoriesOf({ confDir, env }: Launch): string[] {
  const homes = [env.HADOOP_HOME, env.HADOOP_PREFIX].flatMap((home) =>
    home ? [`${home}/etc/hadoop`, `${home}/conf`] : [],
  );
  return [confDir, env.HADOOP_CONF_DIR, ...homes].filter((directory): directory is string => Boolean(directory));
}

async function readSiteFile(path: string, values: Map<string, string>, depth = 0): Promise<void> {
  const { XMLParser } = await import('fast-xml-parser');
  const parser = new XMLParser({
    parseTagValue: false,
    removeNSPrefix: true,
    ignoreAttributes: (name) => !['href', 'name', 'value'].includes(name),
    attributeNamePrefix: '',
    isArray: (name) => name === 'property' || name === 'include',
  });
  let site: SiteXml;
  try {
    if (depth > MAX_DEPTH) throw new Error('it includes itself');
    const document = parser.parse(readFileSync(path, 'utf8').trim(), true);
    site = document.configuration ?? document;
  } catch (error) {
    throw new UserError(`${path} cannot be read: ${messageOf(error)}`);
  }
  for (const { href, fallback } of site.include ?? []) {
    const included = resolve(dirname(path), href.replace(/^file:/, ''));
    if (fallback === undefined || existsSync(included)) await readSiteFile(included, values, depth + 1);
  }
  for (const { name, value } of site.property ?? []) if (name && value) values.set(name, value);
}

export class HadoopConfig {
  /** The files that were found. */
  readonly files: readonly string[];
  readonly #values: ReadonlyMap<string, string>;
  readonly #launch: Launch;

  static async load(launch: Launch, overrides: ReadonlyMap<string, string>): Promise<HadoopConfig> {
    const directories = directoriesOf(launch);
    const files = SITE_FILES.flatMap((name) => directories.map((at) => join(at, name)).find(existsSync) ?? []);
    const values = new Map<string, string>();
    for (const file of files) await readSiteFile(file, values);
    return new HadoopConfig(files, new Map([...values, ...overrides]), launch);
  }

  private constructor(files: readonly string[], values: ReadonlyMap<string, string>, launch: Launch) {
    this.files = files;
    this.#values = values;
    this.#launch = launch;
  }

  /** With `${key}`, `${env.NAME}` and `${env.NAME:-default}` filled in. */
  get(key: string, depth = 0): string | undefined {
    if (depth > MAX_DEPTH) throw new UserError(`The Hadoop setting ${key} refers to itself.`);
    const { env, properties } = this.#launch;
    return this.#values.get(key)?.replace(/\$\{([^}$ ]+)\}/g, (whole, name: string) => {
      const [, variable, fallback] = /^env\.(\w+)(?::?-(.*))?$/.exec(name) ?? [];
      return (variable ? env[variable] || fallback : (properties[name] ?? this.get(name, depth + 1))) ?? whole;
    });
  }

  flag(key: string): boolean | undefined {
    const text = this.get(key);
    return text === undefined ? undefined : text.toLowerCase() === 'true';
  }

  /** A positive whole number, with a suffix such as `m` if it is a size. */
  number(key: string): number | undefined {
    const text = this.get(key);
    if (text === undefined) return undefined;
    const [, digits, suffix] = /^(\d+)([kmgtp]?)$/.exec(text.toLowerCase()) ?? [];
    if (!(Number(digits) > 0))
      throw new UserError(`The Hadoop setting ${key} must be a positive number, not "${text}".`);
    return Number(digits) * 1024 ** SIZE_SUFFIXES.indexOf(suffix);
  }
}

// Where the database is, from Flume's keys.

import { existsSync, readFileSync } from 'node:fs';
import { join, resolve } from 'node:path';
import { unescape as decodePercents } from 'node:querystring';
import { Properties } from '../../../../native-free/text/java-properties.ts';
import { defaultPlace } from '../../../config/home.ts';
import type { Scope, Setting, Values } from '../../../config/scope.ts';
import { setting } from '../../../config/settings.ts';
import type { Location, PostgresLocation } from './database.ts';

export const OLD_PREFIX = 'org.apache.flume.channel.jdbc.';
const SSL_MODES = ['disable', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;

const text = (key: string, doc: string, secret?: true) =>
  setting.string(key, { optional: true, aliases: [OLD_PREFIX + key], doc, secret });

const KEYS = {
  url: text(
    'driver.url',
    '`jdbc:postgresql://HOST/DATABASE` or `jdbc:sqlite:FILE`. Unless set, SQLite in `~/.flume/jdbc-channel`.',
  ),
  type: text('db.type', 'Needed only to say that the database is not the default, which the URL says too.'),
  user: text('db.username', 'For PostgreSQL.'),
  password: text('db.password', 'For PostgreSQL.', true),
  propertiesFile: text('connection.properties.file', 'A file with more parameters, as in the URL.'),
  home: text('sysprop.user.home', 'Stands for `~` in the default place.'),
};

function postgresAt(address: string, values: Values<typeof KEYS>, scope: Scope): PostgresLocation {
  const rest = address.startsWith('//') ? address : `//localhost/${address.replace(/^\//, '')}`;
  const url = URL.canParse(`postgresql:${rest}`) ? new URL(`postgresql:${rest}`) : undefined;
  if (!url || url.hostname.includes(',') || url.username) {
    scope.error(
      'driver.url',
      'must be jdbc:postgresql://HOST:PORT/DATABASE with one host, and may end in ?PARAMETERS.',
    );
  }
  const file = values.propertiesFile;
  const isThere = file !== undefined && existsSync(file);
  if (file && !isThere) scope.error('connection.properties.file', `names ${file}, which does not exist.`);
  const parameters = {
    ...(isThere ? new Properties(readFileSync(file, 'utf8')).toObject() : {}),
    ...Object.fromEntries(url?.searchParams ?? []),
  };
  const { user, password, currentSchema, ssl = 'false', sslmode, sslrootcert, ...others } = parameters;
  if (password) scope.hideFromLogs(password);
  for (const name of Object.keys(others)) {
    if (/^(ssl|gss|kerberos|channelBinding)/.test(name))
      scope.error('driver.url', `has ${name}, which cannot be honoured.`);
    else scope.warn('driver.url', `has the parameter ${name}, which has no effect.`);
  }
  const wanted = sslmode === 'allow' ? 'prefer' : (sslmode ?? (ssl === 'false' ? 'prefer' : 'verify-full'));
  const sslMode = SSL_MODES.find((mode) => mode === wanted.toLowerCase());
  if (!sslMode) scope.error('driver.url', `has sslmode=${sslmode}, which is not one of ${SSL_MODES.join(', ')}.`);
  const usual = join(scope.reading.launch.home, '.postgresql', 'root.crt');
  const rootCertificate = sslrootcert ?? (sslMode?.startsWith('verify') && existsSync(usual) ? usual : undefined);
  return {
    kind: 'postgres',
    host: url?.hostname.replace(/^\[|\]$/g, '') || 'localhost',
    port: Number(url?.port || 5432),
    database: decodePercents(url?.pathname.slice(1) ?? '') || undefined,
    user: values.user ?? user,
    password: values.password ?? password,
    schema: currentSchema,
    sslMode: sslMode ?? 'verify-full',
    rootCertificate: rootCertificate && resolve(rootCertificate),
  };
}

/** Without a database or a schema, the server chooses them by the user's name. */
export function addressOf(location: Location): string {
  if (location.kind === 'sqlite') return location.file;
  const { host, port, user = '', database = user, schema } = location;
  return `postgresql://${host}:${port}/${database}${schema ? `?currentSchema=${schema}` : `?user=${user}`}`;
}

const group = setting.group(KEYS);

export const locationSetting: Setting<Location | undefined> = {
  docs: group.docs,
  async read(scope) {
    const values = await group.read(scope);
    const { agentName } = scope.reading.launch;
    const standard = (): string =>
      values.home ? join(values.home, '.flume', 'jdbc-channel', 'db') : defaultPlace('~/.flume/jdbc-channel/db', scope);
    const [, driver, address] = /^jdbc:(\w+):(.+)$/.exec(values.url ?? `jdbc:derby:${standard()}`) ?? [];
    if (!values.url && values.type && !/^(derby|sqlite)$/i.test(values.type)) {
      return void scope.error('driver.url', `is required when db.type is ${values.type}.`);
    }
    if (driver === 'postgresql') return postgresAt(address, values, scope);
    if (driver === 'sqlite' && !/^(file)?:|\?/.test(address)) return { kind: 'sqlite', file: resolve(address) };
    if (driver === 'derby' && !/^(\/\/|memory:)/.test(address)) {
      const derby = resolve(address.replace(/^directory:|;.*/g, ''));
      if (existsSync(join(derby, 'service.properties'))) {
        scope.warn('type', `cannot read Flume's Derby database in ${derby}. Let Flume drain it first.`);
      }
      return { kind: 'sqlite', file: join(`${derby}-sqlite`, `${agentName}.${scope.prefix.split('.').at(-2)}.db`) };
    }
    return void scope.error(
      'driver.url',
      'must be jdbc:postgresql://HOST/DATABASE, jdbc:sqlite:FILE or an embedded Derby URL.',
    );
  },
};

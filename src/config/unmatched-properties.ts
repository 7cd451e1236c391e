// System properties that would change what one of Flume's components does, and that ours cannot follow.
// A property that changes nothing for the components of a config is no concern.
import { isAbsolute, resolve } from 'node:path';
import type { Scope } from './scope.ts';
import type { Kind } from './spec.ts';
import type { Launch } from './topology.ts';

type Properties = Launch['properties'];

/** One key of a component. `component` is as in `sink hdfs`. */
interface Use {
  readonly component: string;
  readonly key: string;
  readonly value: string;
}

/** Continues "KEY ..." if the property makes a difference for that key. */
type Rule = (use: Use, properties: Properties) => string | undefined;

/** A pattern of `SimpleDateFormat` for what a value makes Flume print or read in the JVM's locale. */
function datePatternOf({ component, key, value }: Use): string {
  if (/^(serializers\..*\.pattern|indexNameBuilder\.dateFormat)$/.test(key)) return value;
  if (!component.startsWith('sink') || !/^(hdfs\.(path|filePrefix)|(kafka\.)?topic|indexName)$/.test(key)) return '';
  const escapes = value.replaceAll('%%', '').match(/%[a-zA-Z]/g) ?? [];
  return escapes.map(([, letter]) => ('aAbBcp'.includes(letter) ? 'E' : 'st'.includes(letter) ? '' : 'y')).join('');
}

/** Languages in which Java writes other digits or, in Thailand, other years. */
const OTHER_NUMBERS = /^(th_TH|(ar|fa|bn|mr|my|ne)_.*)$/;

/** Also for `${date:...}`. Java's versions do not agree on the names, so none can be chosen for the user. */
export function localeObjection(pattern: string, properties: Properties): string | undefined {
  const letters = pattern.replace(/'[^']*'/g, '');
  const part = (name: string): string => properties[`user.${name}.format`] || properties[`user.${name}`] || '';
  const [language, country] = [part('language') || 'en', part('region') || part('country')];
  const isEnglish = /^en(_|$)/i.test(language);
  const differs =
    (!isEnglish && /MMM|LLL|[EaG]/.test(letters)) ||
    (!/^(US|CA|CN|JP|KR|IN|BR|)$/i.test(country) && /[wW]/.test(letters)) ||
    (OTHER_NUMBERS.test(`${language}_${country}`) && letters !== '');
  if (!differs) return undefined;
  const flags = `-Duser.language=${language}${country && ` -Duser.country=${country}`}`;
  return `has a date that Flume would spell for ${flags}, and here only US English is known. Remove the flag, or use numbers.`;
}

const locale: Rule = (use, properties) => localeObjection(datePatternOf(use), properties);

/** -Dfile.encoding, unless UTF-8 will do in its place. With ASCII, Java only damages what it cannot decode. */
export function fileEncoding({ 'file.encoding': name }: Properties): string | undefined {
  return !name || /^(utf-?8|(us-)?ascii|ANSI_X3\.4-1968|COMPAT)$/i.test(name) ? undefined : name;
}

const encoding: Rule = ({ component, key, value }, properties) => {
  const charset = fileEncoding(properties);
  if (!charset) return undefined;
  const matters =
    component === 'interceptor regex_filter'
      ? key === 'regex' && /[^\0-\x7f]|\\[upPx]/.test(value)
      : (key === 'type' && /^(source scribe|sink irc)$/.test(component)) ||
        (/^(sink\.)?serializer$/.test(key) && /header_?and_?(body)?text/i.test(value));
  return matters
    ? `would make Flume convert text with -Dfile.encoding=${charset}, and here it is UTF-8. Remove the flag if that will do.`
    : undefined;
};

const PATH_KEY =
  /^(spoolDir|positionFile|filegroups\.[^.]+|checkpointDir|dataDirs|sink\.directory|morphlineFile|keystore|truststore|passwordFile)$/;

/** Java resolves some of its calls against user.dir and others against the real working directory. */
const workingDirectory: Rule = ({ key, value }, { 'user.dir': directory }) => {
  if (!directory || !PATH_KEY.test(key) || resolve(directory) === process.cwd()) return undefined;
  const paths = key === 'dataDirs' ? value.split(',') : [value];
  return paths.every((path) => isAbsolute(path.trim() || '/'))
    ? undefined
    : `is relative, and Flume's working directory (-Duser.dir, or a cd in flume-env.sh) would be ${directory}. Write an absolute path, or start the agent there.`;
};

/** Where the component connects with Java's own HTTP client or sockets, which follow the proxy properties. */
function destinationOf({ component, key, value }: Use, isSocks: boolean): [scheme: string, host: string] | undefined {
  const [, scheme = '', host = ''] = /^(\w+):\/\/(?:[^/]*@)?(\[.*?\]|[^/:?]*)/.exec(value) ?? [];
  if (component === 'sink http' && key === 'endpoint') return [scheme.toLowerCase(), host];
  if (component === 'source twitter' && key === 'type') return ['https', 'api.x.com'];
  if (key === 'hdfs.path' && scheme === 's3a') return ['https', `${host}.s3.amazonaws.com`];
  return isSocks && /^sink (thrift|irc)$/.test(component) && key === 'hostname' ? ['socket', value] : undefined;
}

/** Unless the list is set to nothing, Java adds this machine to it. */
function isExempt(host: string, list: string | undefined): boolean {
  const patterns = list === '' ? [] : `${list ?? ''}|localhost|127.*|[::1]|0.0.0.0`.toLowerCase().split('|');
  const name = host.toLowerCase();
  return patterns.some(
    (pattern) =>
      pattern === name ||
      (pattern.startsWith('*') && name.endsWith(pattern.slice(1))) ||
      (pattern.endsWith('*') && name.startsWith(pattern.slice(0, -1))),
  );
}

const proxy: Rule = (use, properties) => {
  const [scheme, host] = destinationOf(use, Boolean(properties.socksProxyHost)) ?? [];
  if (host === undefined) return undefined;
  const isHttp = scheme !== 'socket';
  const flag = [...(isHttp ? [`${scheme}.proxyHost`, 'proxyHost'] : []), 'socksProxyHost'].find(
    (name) => properties[name],
  );
  const exemptions = isHttp ? 'http.nonProxyHosts' : 'socksNonProxyHosts';
  if (!flag || isExempt(host, properties[exemptions])) return undefined;
  return `would make Flume reach ${host} through -D${flag}, and proxies are not supported. To connect directly, add the host to -D${exemptions}.`;
};

const addressFamily: Rule = ({ component, key, value }, properties) => {
  if (properties['java.net.preferIPv6Addresses'] !== 'true' || properties['java.net.preferIPv4Stack'] === 'true')
    return undefined;
  const bindsName = component.startsWith('source') && /^(bind|host)$/.test(key) && !/^[\d.]+$|:/.test(value);
  const namesOwnAddress = (component === 'interceptor host' && key === 'type') || /%\[ip\]/i.test(value);
  return bindsName || namesOwnAddress
    ? 'would give Flume an IPv6 address under -Djava.net.preferIPv6Addresses, and here an IPv4 one. Write the address, or remove the flag.'
    : undefined;
};

const RULES = [locale, encoding, workingDirectory, proxy, addressFamily];

/** `scope` is that of a component whose settings have been read. */
export function refuseUnmatchedProperties(kind: Kind, type: string, scope: Scope): void {
  const { properties, env, inspectsOnly } = scope.reading.launch;
  for (const entry of inspectsOnly ? [] : scope.entries()) {
    if (!entry.isRead || !entry.value) continue;
    const use = { component: `${kind} ${type}`, key: entry.key.slice(scope.prefix.length), value: entry.value };
    for (const objection of RULES.flatMap((rule) => rule(use, properties) ?? [])) scope.error(use.key, objection);
    // Java follows these variables only if that locale is installed, which is not known here.
    const [, language, country] = /^([a-z]{2,3})_([A-Z]{2})/.exec(env.LC_ALL || env.LC_CTYPE || env.LANG || '') ?? [];
    if (!properties['user.language'] && locale(use, { 'user.language': language, 'user.country': country }))
      scope.warn(use.key, `has a date in US English, where Flume may have followed the locale ${language}_${country}.`);
  }
}

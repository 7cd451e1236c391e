// Recognises credentials that no setting declares: by the name they go under, or by their place in a command or a URL.

const SECRET_NAME =
  /(pass(word|wd|phrase)|(^|[._-]|ssh)pass|[._-]pwd|secret|token|credentials?|(api|access|secret|private)[._-]?key|(^|[._-])(authorization|sig(nature)?|cookie))$/i;

/** For a key, a variable, an option or a parameter: `db.password`, `PGPASSWORD`, `--api-key`, `access_token`. */
export const isSecretName = (name: string): boolean => SECRET_NAME.test(name) || /^[pP]wd$/.test(name);

const VALUE = String.raw`"[^"]*"|'[^']*'|[^\s"'&;|]+`;
/** The value is only looked at, since it may hold another pair. */
const NAMED_VALUE = new RegExp(
  String.raw`(?<![\w.-])(?:([\w.-]+)(?:=|\\?["']?: *\\?(?:(?<=: *)(?:Basic|Bearer|Token|ApiKey) +)?)|(--?[\w-]+) +(?!-))(?=(${VALUE}))`,
  'gi',
);

const optionOf = (programs: string, option: string): RegExp =>
  new RegExp(String.raw`\b(?:${programs})\b[^|;&]*?\s${option}(${VALUE})`, 'g');

/** Each has the secret as its group. */
const PLACES: readonly RegExp[] = [
  /:\/\/[^\s/:@]*:([^\s/]+)@/g,
  /https?:\/\/([^\s/:@]{16,})@/g,
  /\b(?:Bearer|Basic) +([^\s"']+)/g,
  optionOf(String.raw`mysql\w*|mariadb[\w-]*`, '-p'),
  optionOf(String.raw`sshpass|mongo\w*|beeline|cqlsh|login`, '-p *'),
  optionOf('redis-cli', '-a +'),
  optionOf(String.raw`sqlcmd|mosquitto_\w+|ipmitool`, '-P *'),
  optionOf(String.raw`ldap\w+`, '-w *'),
  optionOf('curl', String.raw`(?:-[a-zA-Z]*[uU] *|--(?:proxy-)?user[ =])["']?[^\s:"']*:`),
  /\bsqlplus\b[^|;&]*?\s\w+\/([^\s@]+)/g,
];

/** The passwords and tokens in a command line or an address. */
export function credentialsIn(text: string): string[] {
  const named = [...text.matchAll(NAMED_VALUE)].flatMap(([, name, option, value]) =>
    isSecretName(name ?? option) ? value : [],
  );
  const placed = PLACES.flatMap((place) => [...text.matchAll(place)].map(([, value]) => value));
  return [...named, ...placed].map((value) => value.replace(/^["']|\\?["']$/g, '')).filter(Boolean);
}

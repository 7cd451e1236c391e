// Finds the secrets of a config that has been read, and the placeholders that leave one without its value.
import { credentialsIn, isSecretName } from './credentials.ts';
import type { Entry, UnsetPlaceholder } from './properties.ts';
import type { Reading, Scope } from './scope.ts';

/** A selector's keys end in a header's value, which says nothing about theirs. */
const isSecretKey = (key: string): boolean => isSecretName(key) && !key.includes('.selector.');

/** Patterns are left alone: one that looks for `password=` holds none. */
function credentialsOf({ key, value }: Entry): string[] {
  if (isSecretKey(key)) return [value];
  return /\.(command|shell|jaas\.config)$/.test(key) || /^\S+:\/\/|^jdbc:/.test(value) ? credentialsIn(value) : [];
}

/** What a shell will put in place of the variables in `text`. */
function variablesIn(text: string, { launch }: Reading, isWanted: (name: string) => boolean): string[] {
  return [...text.matchAll(/\$\{?(\w+)/g)].flatMap(([, name]) => (isWanted(name) && launch.env[name]) || []);
}

export function hideCredentials(agent: Scope): void {
  const { reading } = agent;
  const properties = Object.entries(reading.launch.properties);
  const secrets = agent
    .entries()
    .flatMap((entry) => [
      ...credentialsOf(entry).flatMap((secret) => [secret, ...variablesIn(secret, reading, () => true)]),
      ...variablesIn(entry.value, reading, isSecretName),
    ]);
  const defined = properties.flatMap(([name, value]) => (isSecretName(name) && value) || []);
  // As in `useToken = true`.
  const isSwitch = (value: string): boolean => /^(true|false)$/i.test(value);
  for (const secret of [...secrets, ...defined]) if (!isSwitch(secret)) agent.hideFromLogs(secret);
}

function isInSecret(entry: Entry, { text }: UnsetPlaceholder, { secrets }: Reading): boolean {
  if (isSecretKey(entry.key)) return true;
  // Where the placeholder was emptied, only the text as it was typed shows its place.
  if (text === '') return credentialsOf({ ...entry, value: entry.typed ?? '' }).some((each) => each.includes('${'));
  return [...secrets].some((secret) => secret.includes(text) && entry.value.includes(secret));
}

/** The messages name a placeholder without its braces, since with them it may be a secret's whole text. */
export function reportUnsetPlaceholders(agent: Scope): void {
  const { problems, launch } = agent.reading;
  for (const entry of agent.entries()) {
    for (const placeholder of entry.unset ?? []) {
      const { reference, text, isLookup } = placeholder;
      const isFile = isLookup && !/^(env|sys):/i.test(reference);
      const lead = `${entry.key} refers to ${reference}, which ${isFile ? 'does not exist' : 'is not set'}`;
      const isSecret = !isFile && isInSecret(entry, placeholder, agent.reading);
      if (entry.isRead && !launch.inspectsOnly && (isSecret || (isLookup && !launch.checkOnly)))
        problems.add('error', entry, `${lead}.`);
      else if (isLookup) problems.add('warning', entry, `${lead} on this machine.`);
      else problems.add('warning', entry, `${lead} and ${text ? 'is left as it stands' : 'counts as empty'}.`);
    }
  }
}

// One Solr core or collection: its schema, and its JSON update handler.
import { isCausedByInput } from '../../../engines/batched-request/java-exceptions.ts';
import { Refusal } from '../../../engines/batched-request/outbox.ts';
import { quote, type RestService, retryLater } from '../../../engines/batched-request/rest-service.ts';
import { scalarJson, textOf } from '../../../engines/morphline/json.ts';
import { type MorphlineRecord, valuesOf } from '../../../engines/morphline/record.ts';
import { DELETE_BY_ID, DELETE_BY_QUERY } from '../../../engines/morphline/solr.ts';

/** How soon a field that is added to the schema stops being removed. */
const SCHEMA_MS = 60_000;
/** Up to version 7, Solr blames the document with status 400 when its index has closed, as it does on a full disk. */
const INDEX_FAULT = /AlreadyClosedException$|^java\.n?io\.|^org\.apache\.lucene\.(store|index)\.|Error$/;

const RANDOM_UUID = /^[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[\da-f]{4}-[\da-f]{12}$/;
const ADD = '"add":{"doc":{';

/** Long numbers go as text: Solr refuses text that is too large for its field, but lets such a number overflow in silence. */
function valueJson(value: unknown): string {
  const json = scalarJson(value);
  return typeof value !== 'string' && /^-?\d{10,}$/.test(json) ? `"${json}"` : json;
}

const isLong = (text: string): boolean => /^-?\d{1,19}$/.test(text) && BigInt.asIntN(64, BigInt(text)) === BigInt(text);

function blamesDocument(status: number, error: { metadata?: string[]; trace?: string } | undefined): boolean {
  // An exception that nothing caught begins its own trace.
  if (status === 500) return isCausedByInput(/^[\w.]*/.exec(error?.trace ?? '')?.[0] ?? '');
  if (!error || (status !== 400 && status !== 409)) return status === 413;
  const { metadata = [] } = error;
  return !INDEX_FAULT.test(metadata.find((_, at) => metadata[at - 1] === 'root-error-class') ?? '');
}

export const deletion = (by: string, value: string): string => `"delete":{"${by}":${JSON.stringify(value)}}`;

/** The members of an update message that a record stands for. No value is an object, which Solr would obey. */
export function updatesOf(record: MorphlineRecord): string {
  if (record.has(DELETE_BY_ID) || record.has(DELETE_BY_QUERY)) {
    const deletions = (field: string, by: string): string[] =>
      valuesOf(record, field).map((value) => deletion(by, textOf(value)));
    return [...deletions(DELETE_BY_ID, 'id'), ...deletions(DELETE_BY_QUERY, 'query')].join(',');
  }
  // Solr answers any other `_version_` with status 500, which would be tried again for ever.
  const version = record.get('_version_')?.map(textOf).join();
  if (version !== undefined && !isLong(version)) throw new Error('_version_ must be one whole number.');
  let fields = '';
  for (const [name, values] of record) {
    const json = values.length === 1 ? valueJson(values[0]) : `[${values.map(valueJson).join(',')}]`;
    fields += `${fields && ','}${JSON.stringify(name)}:${json}`;
  }
  return `${ADD}${fields}}}`;
}

export const isAddition = (update: string): boolean => update.startsWith(ADD);

export function withKey(addition: string, key: string, uuid: string): string {
  const rest = addition.slice(ADD.length);
  return `${ADD}${JSON.stringify(key)}:"${uuid}"${rest.startsWith('}') ? '' : ','}${rest}`;
}

export class Core {
  needsSchema = false;
  /** Whether Solr gives a random key to a document without one. Unknown until it has taken such a document. */
  makesRandomKeys: boolean | undefined;
  #fields = new Set<string>();
  /** Each starts or ends with `*`. */
  #patterns: string[] = [];
  #readAtMs = 0;
  #key: { name: string | undefined } | undefined;

  constructor(readonly service: RestService) {}

  isField(name: string): boolean {
    const fits = (pattern: string): boolean =>
      pattern.startsWith('*') ? name.endsWith(pattern.slice(1)) : name.startsWith(pattern.slice(0, -1));
    return this.#fields.has(name) || this.#patterns.some(fits);
  }

  async refreshSchema(): Promise<void> {
    if (!this.needsSchema || Date.now() - this.#readAtMs < SCHEMA_MS) return;
    const response = await this.service.send('GET', '/schema?wt=json');
    if (response.status !== 200) throw new Error(`Solr answered the request for its schema with ${quote(response)}`);
    const { fields, dynamicFields = [] }: Record<string, { name: string }[]> = JSON.parse(`${response.body}`).schema;
    this.#fields = new Set(fields.map(({ name }) => name));
    this.#patterns = dynamicFields.map(({ name }) => name);
    this.#readAtMs = Date.now();
  }

  /** Undefined if the schema has none, or this user may not read it. */
  async uniqueKey(): Promise<string | undefined> {
    if (!this.#key) {
      const response = await this.service.send('GET', '/schema?wt=json');
      const isAnswer = response.status === 200 || response.status === 403;
      if (!isAnswer) return undefined;
      this.#key = { name: response.status === 200 ? JSON.parse(`${response.body}`).schema.uniqueKey : undefined };
    }
    return this.#key.name;
  }

  /** Sends one document without a key. Returns the key that it has got, if that is random. */
  async probe(addition: string): Promise<string | undefined> {
    const { adds } = await this.update([addition], '&versions=true');
    this.makesRandomKeys = RANDOM_UUID.test(adds?.[0] ?? '');
    return this.makesRandomKeys ? adds?.[0] : undefined;
  }

  async update(updates: readonly string[], query = ''): Promise<{ adds?: [string, ...unknown[]] }> {
    const response = await this.service.send('POST', `/update?wt=json${query}`, `{${updates.join(',')}}`);
    const { status } = response;
    const text = response.body.toString();
    const answer = text.startsWith('{') ? JSON.parse(text) : {};
    // A tolerant update chain answers 200 and lists what it left out.
    const skipped = answer.responseHeader?.errors?.[0]?.message;
    if (answer.responseHeader?.status === 0 && status === 200 && !skipped) return answer;
    const cause = skipped ?? (answer.error?.msg ? `${status} ${answer.error.msg}` : quote(response));
    const isAboutDocuments = skipped || blamesDocument(status, answer.error);
    throw isAboutDocuments
      ? new Refusal(`Solr refused the document: ${cause}`)
      : retryLater(`Solr answered ${cause}`, response);
  }
}
